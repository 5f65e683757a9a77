//! The side panel: who works where, at what cost, to what plan.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{PlanStep, StepStatus, TaskDetail, TaskStatus};

use crate::{
    review::short,
    ui::{Clock, CopyButton, Mark, Tone, avatar, format, part, tags},
};

pub fn view(detail: Memo<TaskDetail>) -> AnyView {
    let clock = Clock::current();
    let facts = move || {
        let TaskDetail { task, project, agent, permissions, model, .. } = &*detail.read();
        let who = view! {
            <span class="flex flex-wrap items-center gap-x-1.5">
                {avatar(agent.id, &agent.handle)} {agent.handle.clone()}
                <span class="text-muted">{if agent.deleted { "deleted" } else { agent.backend.label() }}</span>
            </span>
        };
        let started = task.runs.iter().find_map(|run| run.started_at);
        let finished = task.runs.last().and_then(|run| run.finished_at);
        let planned = task.start_at.filter(|_| started.is_none());
        let time = |at| clock.moment(at).into_any();
        // A CLI may report its usage only as a turn ends.
        let usage =
            (task.usage.is_some() || started.and(finished).is_some()).then(|| format::usage(task.usage).into_any());
        let code = |text: String| view! { <code>{text}</code> }.into_any();
        let long = |text: String| {
            view! {
                <code class="block select-all truncate" title=text.clone()>
                    {text.clone()}
                </code>
            }
            .into_any()
        };
        let worktree = task.workspace.as_ref().filter(|workspace| !workspace.removed);
        let facts = [
            ("Agent", Some(who.into_any())),
            ("Model", model.clone().map(IntoAny::into_any)),
            ("Permissions", Some(permissions.label().into_any())),
            ("Branch", worktree.map(|worktree| long(worktree.branch.clone()))),
            ("Base", task.workspace.as_ref().map(|workspace| code(workspace.base_branch.clone()))),
            ("Merged as", task.review.merged_commit.as_deref().map(|commit| code(short(commit)))),
            (
                "Folder",
                Some(worktree.map_or_else(|| code(project.path.clone()), |worktree| long(worktree.path.clone()))),
            ),
            ("Port", worktree.map(|worktree| code(worktree.port.to_string()))),
            ("Created", started.is_none().then(|| time(task.created_at))),
            ("Starts", planned.map(time)),
            ("Started", started.map(time)),
            ("Finished", finished.map(time)),
            ("Usage", usage),
            ("Tags", (!task.tags.is_empty()).then(|| tags(task.tags.clone()))),
        ];
        let fact = |(name, value): (&'static str, Option<AnyView>)| {
            value.map(|value| {
                view! {
                    <dt class="text-muted">{name}</dt>
                    <dd class="min-w-0 wrap-anywhere">{value}</dd>
                }
            })
        };
        facts.into_iter().map(fact).collect_view()
    };
    let plan = move || {
        let detail = detail.read();
        let step = |PlanStep { text, status }: &PlanStep| match status {
            StepStatus::Done => Mark::new(Tone::Good, lu::LuCircleCheck, text),
            StepStatus::Active if detail.task.status == TaskStatus::Running => Mark::working(text),
            StepStatus::Active | StepStatus::Pending => Mark::new(Tone::Muted, lu::LuCircle, text),
        };
        (!detail.plan.is_empty()).then(|| {
            view! {
                <h2 class="mb-3 mt-7 font-semibold">"Agent's plan"</h2>
                <ol class="flex flex-col gap-2.5 text-xs">
                    {detail.plan.iter().map(|each| view! { <li>{step(each).line()}</li> }).collect_view()}
                </ol>
            }
        })
    };
    let command = part(detail, |detail| detail.terminal_command.clone());
    let terminal = move || {
        command.get().map(|command| {
            view! {
                <h2 class="mb-2 mt-7 font-semibold">"Continue in a terminal"</h2>
                <div class="flex items-center gap-1">
                    <code class="well min-w-0 flex-1 select-all truncate">{command.clone()}</code>
                    <CopyButton text=command label="Copy the command that continues this conversation" />
                </div>
            }
        })
    };
    view! {
        <dl class="grid grid-cols-[80px_minmax(0,1fr)] items-baseline gap-x-2.5 gap-y-3">{facts}</dl>
        {plan}
        {terminal}
    }
    .into_any()
}
