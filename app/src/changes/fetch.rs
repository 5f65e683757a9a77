//! Reading a task's changes a page at a time, so that a page's size never depends on how many files there are.

use leptos::{prelude::*, server_fn::codec::Json};
use muster_model::{ChangedFile, Changes, DiffQuery, Id, LineKind, Side};
use serde::{Deserialize, Serialize};

use crate::{api::Fault, transcript::Span};

pub const PAGE_FILES: usize = 50;
/// A file with more changed lines than this shows them only on request.
const LONG_DIFF: u64 = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub since_review: bool,
    /// A part of the path, in any letter case.
    pub filter: String,
    pub skip: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// With only this page's files.
    pub changes: Changes,
    pub skipped: usize,
    pub matching: usize,
    /// Files past the limit of what is listed at all.
    pub unlisted: u64,
    /// The diffs of the first files, without syntax colours.
    pub first: Vec<Stretch>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    pub lines: Vec<Line>,
    pub next: Option<u64>,
    pub too_large: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub kind: LineKind,
    /// In the old file if the line was removed.
    pub number: Option<u32>,
    pub spans: Vec<Span>,
}

impl Line {
    pub fn side(&self) -> Side {
        if self.kind == LineKind::Removed { Side::Old } else { Side::New }
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|(_, text)| text.as_str()).collect()
    }
}

pub fn is_long(file: &ChangedFile) -> bool {
    file.added + file.removed > LONG_DIFF
}

pub fn diff_query(changes: &Changes, file: &ChangedFile, after: Option<u64>) -> DiffQuery {
    let (from, to) = (changes.from.clone(), changes.to.clone());
    DiffQuery { from, to, path: file.path.clone(), old_path: file.old_path.clone(), after }
}

/// `with_first` adds about a screenful of diffs.
#[server(prefix = "/fn", input = Json)]
pub async fn read_listing(id: Id, selection: Selection, with_first: bool) -> Result<Listing, Fault> {
    const SCREEN_LINES: u64 = 60;
    /// What a file's heading and context take up, in lines.
    const FRAME_LINES: u64 = 10;

    let (engine, caller) = crate::api::session();
    let mut changes = engine.changes(&caller, id, selection.since_review).await?;
    let (unlisted, filter) = (changes.size.files - changes.files.len() as u64, selection.filter.trim().to_lowercase());
    changes.files.retain(|file| file.path.to_lowercase().contains(&filter));
    let matching = changes.files.len();
    let skipped = selection.skip.min(matching.saturating_sub(1) / PAGE_FILES * PAGE_FILES);
    changes.files = changes.files.into_iter().skip(skipped).take(PAGE_FILES).collect();

    let mut room = if with_first { SCREEN_LINES } else { 0 };
    let on_screen = changes.files.iter().take_while(|file| {
        let fits = room > 0 && !is_long(file);
        room = room.saturating_sub(file.added + file.removed + FRAME_LINES);
        fits
    });
    let reads: Vec<_> = on_screen.map(|file| engine.file_diff(&caller, id, diff_query(&changes, file, None))).collect();
    // A grammar's first use takes too long for the first screen, so colours follow.
    let first =
        futures::future::try_join_all(reads).await?.into_iter().map(|diff| super::paint::stretch(diff, None)).collect();
    Ok(Listing { changes, skipped, matching, unlisted, first })
}

#[server(prefix = "/fn", input = Json)]
pub async fn read_stretch(id: Id, query: DiffQuery) -> Result<Stretch, Fault> {
    let (engine, caller) = crate::api::session();
    let language = query.path.rsplit(['/', '.']).next().map(str::to_owned);
    let diff = engine.file_diff(&caller, id, query).await?;
    let painted = tokio::task::spawn_blocking(move || super::paint::stretch(diff, language.as_deref())).await;
    Ok(painted.map_err(|cause| muster_model::Error::new(muster_model::ErrorCode::Internal, cause.to_string()))?)
}
