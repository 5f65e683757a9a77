//! A task's runs, newest first.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Failure, FailureKind, Run, RunCause, RunStatus, text};

use crate::{
    shell::shell,
    ui::{Clock, Empty, Mark, Tone, format},
};

pub fn history(runs: Memo<Vec<Run>>) -> AnyView {
    let (shell, clock) = (shell(), Clock::current());
    let row = move |(index, run): (usize, &Run)| {
        let cause = match run.cause {
            RunCause::Prompt => "The prompt",
            RunCause::FollowUp => "Follow-up",
            RunCause::Retry => "Retry",
            RunCause::Recap => "New conversation from a recap",
            RunCause::Test => "Test",
            RunCause::Fix => "Fix for a failed check",
            RunCause::Resolve => "Conflict resolution",
            RunCause::Setup => "Setup",
            RunCause::Check => "Check",
        };
        let took =
            run.started_at.zip(run.finished_at).map(|(start, end)| format!("took {}", format::rough(end.since(start))));
        let usage =
            run.started_at.and(run.finished_at).filter(|_| !run.cause.is_command()).map(|_| format::usage(run.usage));
        let facts: Vec<_> =
            [clock.moment(run.started_at.unwrap_or(run.created_at))].into_iter().chain(took).chain(usage).collect();
        view! {
            <li class="flex flex-col gap-1.5 p-3.5">
                <div class="flex flex-wrap items-center gap-2">
                    <a href=shell.href(format_args!("/runs/{}", run.id)) class="font-semibold hover:underline">
                        {format!("Run {}", index + 1)}
                    </a>
                    <span class="flex-1 text-muted">{cause}</span>
                    {run_mark(run.status).badge()}
                </div>
                <p class="flex flex-wrap justify-between gap-x-3 text-xs text-muted">
                    {facts.join(" · ")} <a href=shell.href(format_args!("/runs/{}?tab=raw", run.id)) class="link">
                        {format::counted(run.last_seq, "raw event")}
                    </a>
                </p>
                {run.failure.as_ref().map(failure_note)}
            </li>
        }
    };
    let none = || {
        view! {
            <Empty
                glyph=lu::LuCircleDashed
                title="No runs yet"
                about="Each turn of the agent is a run, and is listed here."
            />
        }
    };
    view! {
        <div class="min-h-0 flex-1 overflow-y-auto p-3 md:p-5">
            <Show when=move || !runs.read().is_empty() fallback=none>
                <ol class="panel list mx-auto max-w-[760px]">
                    {move || runs.read().iter().enumerate().rev().map(row).collect_view()}
                </ol>
            </Show>
        </div>
    }
    .into_any()
}

/// A command's message goes on with the end of its output, which its log has too.
pub fn failure_note(Failure { kind, message, .. }: &Failure) -> AnyView {
    Mark::problem(if *kind == FailureKind::Command { text::headline(message, 200) } else { message.clone() }).note()
}

pub fn run_mark(status: RunStatus) -> Mark {
    match status {
        RunStatus::Queued => Mark::new(Tone::Muted, lu::LuClock, "Queued"),
        RunStatus::Running => Mark::working("Running"),
        RunStatus::Succeeded => Mark::new(Tone::Good, lu::LuCircleCheck, "Succeeded"),
        RunStatus::Failed => Mark::problem("Failed"),
        RunStatus::Cancelled => Mark::new(Tone::Muted, lu::LuBan, "Stopped"),
        RunStatus::Interrupted => Mark::problem("Interrupted"),
    }
}
