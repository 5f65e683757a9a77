//! What can be done to a task, offered alike on its card and its page.

use icondata_core::Icon as Glyph;
use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Id, TaskStatus, Waiting};

use crate::{
    api,
    shell::Shell,
    ui::{icon, menu_action, menu_link, menu_rule, single_click},
};

type Action = (Glyph, &'static str, fn(Shell, Id));

/// The actions that change the task's status, likeliest first.
fn status_actions(status: TaskStatus, waiting: Option<Waiting>) -> impl Iterator<Item = Action> {
    let held = status == TaskStatus::Backlog || waiting.is_some_and(|waiting| waiting.until.is_some());
    let stop = if status == TaskStatus::Running { (lu::LuSquare, "Stop") } else { (lu::LuBan, "Cancel task") };
    let actions: [(bool, Action); 3] = [
        (held, (lu::LuPlay, "Run now", |shell, id| shell.act(api::start_task(id)))),
        (status.can_retry(), (lu::LuRotateCcw, "Retry", |shell, id| shell.act(api::retry_task(id)))),
        (status.can_cancel(), (stop.0, stop.1, |shell, id| shell.act(api::cancel_task(id)))),
    ];
    actions.into_iter().filter_map(|(offered, action)| offered.then_some(action))
}

pub fn main_button(shell: Shell, id: Id, status: TaskStatus, waiting: Option<Waiting>) -> Option<AnyView> {
    let (glyph, label, act) = status_actions(status, waiting).next()?;
    Some(
        view! {
            <button type="button" class="btn" on:click=single_click(move || act(shell, id))>
                {icon(glyph)}
                {label}
            </button>
        }
        .into_any(),
    )
}

pub fn menu_items(shell: Shell, id: Id, status: TaskStatus, waiting: Option<Waiting>) -> AnyView {
    let changes =
        status_actions(status, waiting).map(|(glyph, label, act)| menu_action(glyph, label, move || act(shell, id)));
    let delete = move || {
        let consequence = "Its runs are stopped and its transcript is lost for good. Unmerged work stays on its branch, \
                           and files written in the project's folder stay there.";
        shell.confirmations.ask("Delete", &format!("task #{id}"), consequence, move || {
            if untrack(|| shell.path()) == format!("/tasks/{id}") {
                shell.replace(shell.href("/"));
            }
            shell.act(api::delete_task(id));
        });
    };
    (
        changes.collect_view(),
        menu_link(lu::LuPencil, "Edit", shell.here_with(&[("edit", Some(id.to_string()))])),
        menu_link(
            lu::LuGitFork,
            "Fork",
            shell.here_with(&[("new", Some(String::new())), ("fork", Some(id.to_string()))]),
        ),
        menu_rule(),
        menu_action(lu::LuTrash2, "Delete", delete),
    )
        .into_any()
}
