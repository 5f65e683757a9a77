//! Deciding about a task's work: its checks, and merging, pushing or discarding it.

mod checks;
mod marks;
mod merge;
mod notices;

pub use checks::{checks, command_mark, command_name};
use icondata_lu as lu;
use leptos::prelude::*;
pub use marks::{line_counts, short, size_line, work_mark};
use muster_model::{Id, Pushed, Review, TaskDetail, TaskStatus};
pub use notices::notices;

use crate::{
    api,
    shell::{Shell, shell},
    ui::{Submission, icon, menu_action, menu_rule, part},
};

/// What the parts of a task's page share about its review.
#[derive(Clone, Copy)]
pub struct Reviewing {
    pub id: Id,
    pub detail: Memo<TaskDetail>,
    pub review: Memo<Review>,
    /// The commit that the Changes tab last showed.
    pub seen: RwSignal<Option<String>>,
    push: Submission,
    pushed: RwSignal<Option<Pushed>>,
    shell: Shell,
}

impl Reviewing {
    pub fn new(detail: Memo<TaskDetail>) -> Self {
        Self {
            id: detail.read_untracked().task.id,
            detail,
            review: part(detail, |detail| detail.task.review.clone()),
            seen: RwSignal::new(None),
            push: Submission::new("push"),
            pushed: RwSignal::new(None),
            shell: shell(),
        }
    }

    /// What a decision is about: the commit that was read, or else the one that the page describes.
    pub fn seen_commit(self) -> Option<String> {
        self.seen.get_untracked().or(self.review.get_untracked().commit)
    }

    /// The time tells this task from one with the same id in an earlier data folder.
    pub fn draft_key(self, kind: &str) -> String {
        format!("muster.{kind}.{}.{}", self.id, self.detail.read_untracked().task.created_at.0)
    }

    pub fn base_branch(self) -> String {
        self.detail.read().task.workspace.as_ref().map(|workspace| workspace.base_branch.clone()).unwrap_or_default()
    }

    fn tab_href(self, tab: &str) -> String {
        format!("{}?tab={tab}", self.shell.task_href(self.id))
    }

    /// Neither an agent, a command nor a merge is at work.
    fn is_idle(self) -> bool {
        !self.detail.read().task.status.can_cancel() && !self.review.read().merging
    }

    fn has_worktree(self) -> bool {
        self.detail.read().task.workspace.as_ref().is_some_and(|workspace| !workspace.removed)
    }

    fn can_check(self) -> bool {
        let TaskDetail { task, project, .. } = &*self.detail.read();
        let in_folder = task.in_folder && project.check_command.is_some() && task.has_started();
        self.is_idle() && (in_folder || self.has_worktree() && task.review.merged_commit.is_none())
    }

    fn check(self) {
        self.shell.act(api::check_task(self.id));
    }

    /// The header's button, and its dialog.
    pub fn merge_button(self) -> AnyView {
        let open = RwSignal::new(false);
        let ready = move || self.detail.read().task.status == TaskStatus::Review && self.is_idle();
        view! {
            <Show when=move || ready() && self.review.read().conflicts.is_empty()>
                <button type="button" class="btn btn-primary" on:click=move |_| open.set(true)>
                    {icon(lu::LuGitMerge)}
                    "Merge"
                </button>
            </Show>
            {move || open.get().then(|| untrack(|| merge::dialog(self, open)))}
        }
        .into_any()
    }

    pub fn menu_items(self) -> AnyView {
        let unmerged = self.has_worktree() && self.review.read().has_unmerged_work();
        let push = move || {
            self.pushed.set(None);
            self.push.send(api::push_task(self.id), move |pushed| self.pushed.set(Some(pushed)));
        };
        let discard = move || {
            let consequence = "Its worktree and branch are deleted for good, with all that is not merged. \
                               The transcript stays.";
            let Self { shell, id, .. } = self;
            shell.confirmations.ask("Discard", "these changes", consequence, move || shell.act(api::discard_task(id)));
        };
        let items = [
            self.can_check().then(|| menu_action(lu::LuListChecks, "Check again", move || self.check())),
            unmerged.then(|| menu_action(lu::LuUpload, "Push branch", push)),
            (unmerged && self.is_idle()).then(|| menu_action(lu::LuArchiveX, "Discard changes", discard)),
        ];
        let rule = items.iter().any(Option::is_some).then(menu_rule);
        (Vec::from(items), rule).into_any()
    }
}
