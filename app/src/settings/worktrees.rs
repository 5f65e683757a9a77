//! The worktrees on disk. Measuring them is slow, so that is done once the page shows, and again only after a removal.

use leptos::{prelude::*, task::spawn_local};
use muster_model::{Page, Paging, TaskStatus, WorkspaceUse};

use crate::{
    api,
    shell::shell,
    ui::{Mark, format},
};

pub fn view() -> AnyView {
    let (shell, measured) = (shell(), RwSignal::new(None));
    let measure = move || spawn_local(async move { drop(measured.try_set(Some(api::workspaces(Paging::MAX).await))) });
    Effect::new(measure);
    let row = move |WorkspaceUse { task_id, title, status, path, bytes, kept_because }| {
        let why = kept_because.unwrap_or_else(|| match status {
            TaskStatus::Review => "Its work waits for review.".to_owned(),
            _ if status.can_cancel() => "Its task is not finished.".to_owned(),
            _ => "Kept for follow-ups until its time is up.".to_owned(),
        });
        let what = format!("the worktree of task #{task_id}");
        let label = format!("Remove {what}");
        let remove = move |_| {
            let consequence = "The folder and its branch are deleted for good, with any work that is not merged.";
            shell.confirmations.ask("Remove", &what, consequence, move || {
                shell.act_then(api::discard_task(task_id), move |_| measure());
            });
        };
        view! {
            <li class="flex items-center gap-3 px-4 py-3">
                <div class="min-w-0 flex-1 wrap-anywhere">
                    <a href=shell.task_href(task_id) class="font-medium hover:underline">
                        {format!("#{task_id} {title}")}
                    </a>
                    <code class="block text-muted">{path}</code>
                    <p class="text-xs text-muted">{why}</p>
                </div>
                <span class="shrink-0">{format::bytes(bytes)}</span>
                <button
                    type="button"
                    class="btn btn-small"
                    aria-label=label
                    disabled=status.can_cancel()
                    on:click=remove
                >
                    "Remove"
                </button>
            </li>
        }
    };
    let list = move |Page { items, next }: Page<WorkspaceUse>| {
        let (count, bytes) =
            (format::counted(items.len() as i64, "worktree"), items.iter().map(|item| item.bytes).sum());
        let total = match (items.is_empty(), next) {
            (true, _) => "There are none on disk.".to_owned(),
            (_, None) => format!("{count}, {} in all", format::bytes(bytes)),
            (_, Some(_)) => format!("The oldest {count} take {}. There are more.", format::bytes(bytes)),
        };
        view! {
            <ul class="panel list">
                <li class="px-4 py-3 text-muted">{total}</li>
                {items.into_iter().map(row).collect_view()}
            </ul>
        }
        .into_any()
    };
    (move || match measured.get() {
        None => view! { <p class="panel px-4 py-3">{Mark::working("Measuring…").line()}</p> }.into_any(),
        Some(Ok(page)) => list(page),
        Some(Err(fault)) => Mark::problem(fault.message).note(),
    })
    .into_any()
}
