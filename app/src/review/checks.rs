//! The Checks tab: each run of the project's commands, and the log of one.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Id, Run, RunCause, RunStatus};

use super::{Reviewing, short};
use crate::{
    task::run_mark,
    transcript::Transcript,
    ui::{Clock, Empty, Mark, format, part, recreate, rows},
};

pub fn command_name(run: &Run) -> &'static str {
    if run.cause == RunCause::Setup { "Setup" } else { "Check" }
}

pub fn command_mark(run: &Run) -> Mark {
    let mark = run_mark(run.status);
    let passed = run.cause == RunCause::Check && run.status == RunStatus::Succeeded;
    if passed { Mark { text: "Passed".to_owned(), ..mark } } else { mark }
}

pub fn checks(reviewing: Reviewing) -> AnyView {
    let (Reviewing { detail, review, shell, .. }, clock) = (reviewing, Clock::current());
    let runs = part(detail, |detail| {
        detail.task.runs.iter().rev().filter(|run| run.cause.is_command()).cloned().collect::<Vec<_>>()
    });
    let chosen = Memo::new(move |_| {
        let (wanted, runs) = (shell.query::<Id>("run"), runs.read());
        runs.iter().find(|run| Some(run.id) == wanted).or(runs.first()).map(|run| run.id)
    });
    let row = move |run: Memo<Run>| {
        let id = run.read_untracked().id;
        let facts = move || {
            let run = run.read();
            let took = run.started_at.zip(run.finished_at).map(|(start, end)| end.since(start));
            let took = took.filter(|took| took.as_secs() > 0).map(format::rough);
            let when: Vec<_> = took.into_iter().chain([clock.relative(run.created_at)]).collect();
            let latest = run.commit.is_some() && run.commit == review.read().commit;
            view! {
                <span class="w-24 shrink-0">{command_mark(&run).line()}</span>
                <span>{command_name(&run)}</span>
                <code>{run.commit.as_deref().map(short)}</code>
                {latest.then(|| view! { <span class="tag">"latest"</span> })}
                <span class="ml-auto truncate text-muted">{when.join(" · ")}</span>
            }
        };
        view! {
            <a
                href=format!("{}&run={id}", reviewing.tab_href("checks"))
                class="item shrink-0 whitespace-nowrap text-xs"
                aria-current=move || (chosen.get() == Some(id)).then_some("page")
            >
                {facts}
            </a>
        }
        .into_any()
    };
    let log = move |chosen: Option<Id>| match chosen {
        Some(id) => view! {
            <Transcript
                runs=part(runs, move |runs| runs.iter().filter(|run| run.id == id).cloned().collect())
                messages=Memo::new(|_| Vec::new())
                asking=Memo::new(|_| false)
                log=true
            >
                <Show when=move || reviewing.can_check()>
                    <button type="button" class="btn btn-small w-fit" on:click=move |_| reviewing.check()>
                        "Check again"
                    </button>
                </Show>
            </Transcript>
        }
        .into_any(),
        None => {
            let project = &detail.read_untracked().project;
            let (title, action) = match project.check_command {
                Some(_) => ("No check has run yet", "Edit the check command"),
                None => ("This project has no check", "Add a check command"),
            };
            let href = shell.href(format_args!("/projects/{}", project.id));
            view! {
                <Empty
                    glyph=lu::LuListChecks
                    title
                    about="Muster runs the project's check when the agent has finished, and hands a failure back to it."
                >
                    <a href=href class="btn">
                        {action}
                    </a>
                </Empty>
            }
            .into_any()
        }
    };
    view! {
        <Show when=move || chosen.get().is_some()>
            <nav aria-label="Checks" class="max-h-44 shrink-0 overflow-y-auto border-b border-line p-2 md:px-3">
                {rows(runs, |run| run.id, row)}
            </nav>
        </Show>
        {recreate(chosen, log)}
    }
    .into_any()
}
