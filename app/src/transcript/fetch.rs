//! Reading a stretch of a conversation, across its runs.

use leptos::{prelude::*, server_fn::codec::Json};
#[cfg(feature = "ssr")]
use muster_model::Paging;
use muster_model::{Id, Run};

#[cfg(feature = "ssr")]
use super::window::{BUDGET, Entry};
use super::window::{Position, Window};
use crate::api::Fault;

/// Events for each read of the log.
#[cfg(feature = "ssr")]
const BATCH: u64 = 200;
/// A step through the log leaves most of what was on screen there.
#[cfg(feature = "ssr")]
const STEP: usize = BUDGET * 2 / 5;

/// A run, and whether its events are read. A conversation has one row for a command, however much it prints.
pub type Source = (Id, bool);

pub fn sources(runs: &[Run], log: bool) -> Vec<Source> {
    runs.iter().map(|run| (run.id, log || !run.cause.is_command())).collect()
}

/// What comes just before `before`, or a screenful from the end. The runs ascend.
#[server(prefix = "/fn", input = Json)]
pub async fn read_before(runs: Vec<Source>, before: Option<Position>) -> Result<Window, Fault> {
    let (engine, caller) = crate::api::session();
    let budget = if before.is_some() { STEP } else { BUDGET };
    let mut window = Window::default();
    for (run_id, read) in runs.into_iter().rev().filter(|(id, _)| before.is_none_or(|(last, _)| *id <= last)) {
        let mut cursor = before.filter(|(id, _)| *id == run_id).map(|(_, seq)| seq);
        while cursor != Some(0) {
            let events = if read { engine.events_before(&caller, run_id, cursor, BATCH).await? } else { Vec::new() };
            let opening = events.first().is_none_or(|event| event.seq == 1).then(|| Entry::opening(run_id));
            window.prepend(opening.into_iter().chain(events.into_iter().map(|event| Entry::of(run_id, event))));
            cursor = window.first().map(|(_, seq)| seq);
            if window.weight() > budget {
                window.keep_end(budget);
                return Ok(window);
            }
        }
    }
    Ok(window)
}

/// What comes just after `after`, or from the start, and whether that reaches the end.
#[server(prefix = "/fn", input = Json)]
pub async fn read_after(runs: Vec<Source>, after: Option<Position>) -> Result<(Window, bool), Fault> {
    let (engine, caller) = crate::api::session();
    let mut window = Window::default();
    for (run_id, read) in runs.into_iter().filter(|(id, _)| after.is_none_or(|(first, _)| *id >= first)) {
        let resumed = after.filter(|(id, _)| *id == run_id).map(|(_, seq)| seq);
        window.append(resumed.is_none().then(|| Entry::opening(run_id)));
        let mut cursor = read.then_some(resumed.unwrap_or(0));
        while cursor.is_some() {
            let page = engine.events(&caller, run_id, Paging { after: cursor, limit: Some(BATCH) }).await?;
            window.append(page.items.into_iter().map(|event| Entry::of(run_id, event)));
            cursor = page.next;
            if window.keep_start(STEP) {
                return Ok((window, false));
            }
        }
    }
    Ok((window, true))
}
