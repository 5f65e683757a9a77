//! This page's files by folder, under a filter that searches all of them.

use icondata_lu as lu;
use leptos::{html, prelude::*};
use muster_model::{ChangedFile, FileStatus};

use super::fetch::Listing;
use crate::{
    shell::shell,
    ui::{Mark, Tone, find_all, format, icon, part},
};

pub fn status_mark(status: FileStatus) -> Mark {
    match status {
        FileStatus::Added => Mark::new(Tone::Good, lu::LuFilePlus, "Added"),
        FileStatus::Modified => Mark::new(Tone::Muted, lu::LuFilePen, "Modified"),
        FileStatus::Deleted => Mark::new(Tone::Bad, lu::LuFileMinus, "Deleted"),
        FileStatus::Renamed => Mark::new(Tone::Busy, lu::LuFileSymlink, "Renamed"),
    }
}

pub fn view(listing: Memo<Listing>) -> AnyView {
    let (shell, input) = (shell(), NodeRef::<html::Input>::new());
    let files = part(listing, |listing| listing.changes.files.clone());
    let filter = move || shell.query::<String>("path").unwrap_or_default();
    // The address lags behind fast typing, so it must not overwrite the field meanwhile.
    Effect::new(move || {
        let (wanted, input) = (filter(), input.get());
        input
            .filter(|input| !input.matches(":focus").unwrap_or(false))
            .iter()
            .for_each(|input| input.set_value(&wanted));
    });
    let typed = move |event| {
        let path = Some(event_target_value(&event)).filter(|path| !path.is_empty());
        shell.replace(untrack(|| shell.here_with(&[("path", path), ("after", None)])));
    };
    let rest = move || {
        let listing = listing.read();
        let rest = listing.matching - listing.changes.files.len();
        (rest > 0).then(|| format!("{} on other pages", format::counted(rest as i64, "file")))
    };
    view! {
        <nav aria-label="Changed files" class="flex shrink-0 flex-col border-line md:w-[250px] md:border-r">
            <div class="px-3 pt-3 md:pb-2 md:pt-4">
                <input
                    node_ref=input
                    type="search"
                    class="control"
                    aria-label="Filter files"
                    placeholder="Filter files"
                    value=untrack(filter)
                    on:input=typed
                />
            </div>
            <div class="relative min-h-0 overflow-y-auto px-2 pb-3 text-xs max-md:hidden" data-scroller="">
                {move || files.with(|files| branch(&files.iter().enumerate().collect::<Vec<_>>(), 0))}
                <p class="p-2 text-muted empty:hidden">{rest}</p>
            </div>
        </nav>
    }
    .into_any()
}

/// Files in order of path, each with its place on the page, that share their first `shared` bytes.
fn branch(files: &[(usize, &ChangedFile)], shared: usize) -> AnyView {
    fn folder(file: &ChangedFile, from: usize) -> Option<&str> {
        file.path[from..].split_once('/').map(|(folder, _)| folder)
    }
    let groups = files.chunk_by(|(_, a), (_, b)| folder(a, shared).is_some() && folder(a, shared) == folder(b, shared));
    let entry = |group: &[(usize, &ChangedFile)]| {
        let (index, first) = group[0];
        // Folders with nothing else in them share a row.
        let mut end = shared;
        while let Some(name) =
            folder(first, end).filter(|name| group.iter().all(|(_, file)| folder(file, end) == Some(name)))
        {
            end += name.len() + 1;
        }
        if end == shared {
            return leaf(index, first, shared);
        }
        view! {
            <details class="fold" open>
                <summary class="pl-1.5">
                    <span class="truncate">{first.path[shared..end - 1].to_owned()}</span>
                </summary>
                <div class="ml-2.5 border-l border-line pl-1">{branch(group, end)}</div>
            </details>
        }
        .into_any()
    };
    groups.map(entry).collect_view().into_any()
}

fn leaf(index: usize, file: &ChangedFile, shared: usize) -> AnyView {
    let Mark { tone, glyph, .. } = status_mark(file.status);
    let show = move |_| {
        if let Some(panel) = find_all("[data-file]").get(index) {
            panel.scroll_into_view();
            let _ = panel.focus();
        }
    };
    view! {
        <button type="button" class="item min-h-[26px] gap-1.5 px-1.5" title=file.path.clone() on:click=show>
            <span data-tone=tone.name()>{icon(glyph)}</span>
            <span class="flex-1 truncate" class=("text-ask", file.flag.is_some())>
                {file.path[shared..].to_owned()}
            </span>
            {file.flag.map(|_| view! { <span class="text-ask">{icon(lu::LuTriangleAlert)}</span> })}
        </button>
    }
    .into_any()
}
