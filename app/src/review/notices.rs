//! What stands between a task's work and its base branch, each with the next step.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Pushed, TaskStatus};

use super::Reviewing;
use crate::{
    api,
    changes::file_href,
    ui::{Mark, Tone, forget, part, single_click},
};

/// Files that are named before "and N more".
const NAMED: usize = 8;

/// `on_changes`: the diff is what the page shows.
pub fn notices(reviewing: Reviewing, on_changes: Signal<bool>) -> AnyView {
    let Reviewing { id, detail, review, shell, push, pushed, .. } = reviewing;
    let (status, workspace) =
        (part(detail, |detail| detail.task.status), part(detail, |detail| detail.task.workspace.clone()));
    let base_branch = Memo::new(move |_| reviewing.base_branch());
    Effect::new(move || {
        if review.read().merged_commit.is_some() {
            forget(&reviewing.draft_key("merge"));
        }
    });
    let obstacle = move || {
        let (review, base, in_review) = (review.read(), base_branch.get(), status.get() == TaskStatus::Review);
        Some(if review.merging {
            let mark = Mark::working(format!("In the queue to merge into {base}."));
            notice(mark, ().into_any(), button("Cancel merge", move || shell.act(api::cancel_merge(id))))
        } else if in_review && !review.conflicts.is_empty() {
            let text = match review.merge_error {
                Some(_) => format!("This conflicts with {base} in "),
                None => {
                    "The conflict is not resolved yet. Try again, or edit the worktree and check again: ".to_owned()
                }
            };
            let mark = Mark::new(Tone::Ask, lu::LuTriangleAlert, text);
            let resolve = button("Have the agent resolve it", move || shell.act(api::resolve_conflicts(id)));
            notice(mark, file_links(reviewing, &review.conflicts), resolve)
        } else if let Some(error) = review.merge_error.as_ref().filter(|_| in_review) {
            notice(Mark::problem(format!("Nothing was merged. {error}")), ().into_any(), ().into_any())
        } else if status.get().can_retry() && review.has_unmerged_work() {
            let mark = Mark::new(Tone::Muted, lu::LuGitBranch, "The work so far is on the task's branch.");
            notice(mark, ().into_any(), button("Check and review it", move || reviewing.check()))
        } else {
            return None;
        })
    };
    let pushing = move || match (push.pending.get(), push.fault.get(), pushed.get()) {
        (true, ..) => Some(Mark::working("Pushing…").note()),
        (_, Some(fault), _) => {
            Some(notice(Mark::problem(fault.message), ().into_any(), button("Dismiss", move || push.fault.set(None))))
        }
        (.., pushed) => {
            pushed.filter(|_| review.read().has_unmerged_work()).map(|Pushed { remote, branch, compare_url }| {
                let link = compare_url.map(|url| {
                    view! {
                        <a href=url target="_blank" rel="noreferrer" class="btn btn-small text-ink">
                            "Open a pull request"
                        </a>
                    }
                });
                let mark = Mark::new(Tone::Good, lu::LuUpload, format!("Pushed {branch} to {remote}."));
                notice(mark, ().into_any(), link.into_any())
            })
        }
    };
    // These may be ignored files, which no diff shows, so they are named in full and not linked.
    let held = move || {
        let files = workspace.get().map(|workspace| workspace.changed_config).filter(|files| !files.is_empty())?;
        let text = "No agent starts here until you have read these, which can make a CLI run commands unasked: ";
        let trust = button("Trust these changes", move || shell.act(api::trust_task(id)));
        Some(notice(
            Mark::new(Tone::Ask, lu::LuHand, text),
            view! { <code>{files.join(", ")}</code> }.into_any(),
            trust,
        ))
    };
    let flags = move || {
        let review = review.read();
        flagged(reviewing, &review.flagged).filter(|_| on_changes.get() && review.has_unmerged_work())
    };
    view! {
        <div class="notices" aria-live="polite">
            {obstacle}
            {pushing}
            {flags}
            {held}
        </div>
    }
    .into_any()
}

pub fn flagged(reviewing: Reviewing, paths: &[String]) -> Option<AnyView> {
    let mark = Mark::new(Tone::Ask, lu::LuTriangleAlert, "Agent, CI or git configuration changed. Read with care: ");
    (!paths.is_empty()).then(|| notice(mark, file_links(reviewing, paths), ().into_any()))
}

fn file_links(reviewing: Reviewing, paths: &[String]) -> AnyView {
    let link = |path: &String| {
        view! {
            <a href=file_href(reviewing.shell, reviewing.id, path) class="mono mr-2 underline">
                {path.clone()}
            </a>
        }
    };
    let more = (paths.len() > NAMED).then(|| format!("and {} more", paths.len() - NAMED));
    (paths.iter().take(NAMED).map(link).collect_view(), more).into_any()
}

fn notice(mark: Mark, more: AnyView, action: AnyView) -> AnyView {
    view! {
        <div class="note flex-wrap items-center" data-tone=mark.tone.name()>
            <p class="status min-w-[60%] flex-1">
                {mark.icon()} <span class="min-w-0 whitespace-pre-wrap">{mark.text.clone()} {more}</span>
            </p>
            {action}
        </div>
    }
    .into_any()
}

fn button(label: &'static str, press: impl Fn() + 'static) -> AnyView {
    view! {
        <button type="button" class="btn btn-small text-ink" on:click=single_click(press)>
            {label}
        </button>
    }
    .into_any()
}
