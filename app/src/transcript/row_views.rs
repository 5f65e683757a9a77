//! How each kind of row looks.

use icondata_core::Icon as Glyph;
use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Answer, Ask, Decision, Id, Message, Run, RunCause, RunStatus, ToolKind, text};

use super::{
    Surroundings, commands,
    diff::{diff_counts, diff_lines},
    markdown,
    rows::{Body, Row, Tool},
    window::DIFF_LINES,
};
use crate::{
    inbox::{ask_detail, ask_summary},
    review::line_counts,
    shell::shell,
    task::failure_note,
    ui::{Fold, Mark, Tone, format, icon, part, recreate, spinner, with_code},
};

/// A longer prompt or follow-up starts folded.
const BUBBLE_BYTES: usize = 2000;

pub(super) fn view(around: Surroundings, row: Memo<Row>) -> AnyView {
    let Row { run_id, body, .. } = row.get_untracked();
    let messages = move |wanted: fn(&Message, Id) -> bool, id: Id| {
        let found = part(around.messages, move |all| {
            all.iter().filter(|message| wanted(message, id)).cloned().collect::<Vec<_>>()
        });
        move || found.read().iter().map(|message| bubble(&message.text, &message.attachment_ids)).collect_view()
    };
    let working = move || around.runs.read().iter().any(|run| run.id == run_id && run.status == RunStatus::Running);
    match body {
        Body::Opening => {
            // A run may turn into its task's setup as it starts.
            let cause = part(around.runs, move |runs| runs.iter().find(|run| run.id == run_id).map(|run| run.cause));
            let opening = recreate(cause, move |_| opening(around, run_id).into_any());
            (opening, messages(|message, id| message.run_id == Some(id) && !message.steered, run_id)).into_any()
        }
        Body::Steered(id) => messages(|message, id| message.id == id, id).into_any(),
        Body::Ending => ending(around, run_id),
        Body::Text(_) => (markdown(part(row, text_of).into()), whole_links(row)).into_any(),
        Body::Output(_) if !around.log => ().into_any(),
        Body::Output(_) => view! {
            <pre class="log">{move || row.with(text_of)}</pre>
            {whole_links(row)}
        }
        .into_any(),
        Body::Thinking { .. } => {
            let label = move || match row.read().body {
                Body::Thinking { from, until: Some(until), .. } if until.since(from).as_secs() > 0 => {
                    format!("Thought for {}", format::rough(until.since(from)))
                }
                Body::Thinking { until: None, .. } if working() => "Thinking…".to_owned(),
                _ => "Thought".to_owned(),
            };
            view! {
                <Fold summary=(icon(lu::LuBrain), label).into_any()>
                    <p class="whitespace-pre-wrap text-muted wrap-anywhere">{move || row.with(text_of)}</p>
                    {whole_links(row)}
                </Fold>
            }
            .into_any()
        }
        Body::Tool(tool) => tool_call(row, tool, move || working() && !around.asking.get()),
        Body::Edit { path, diff } => edit(row, path, diff),
        Body::Answered { .. } => (move || match row.get().body {
            Body::Answered { ask, answer } => answered(ask, answer),
            _ => ().into_any(),
        })
        .into_any(),
        Body::Notice(text) => view! {
            <p class="status text-xs text-muted wrap-anywhere">{icon(lu::LuInfo)} {text}</p>
            {whole_links(row)}
        }
        .into_any(),
        Body::Error(text) => (Mark::problem(text).note(), whole_links(row)).into_any(),
        Body::Unknown(line) => view! {
            <Fold summary=summary(
                lu::LuBraces,
                "Other output",
                text::headline(&line, 200),
                ().into_any(),
            )>{output(line.clone())} {whole_links(row)}</Fold>
        }
        .into_any(),
    }
}

fn text_of(row: &Row) -> String {
    match &row.body {
        Body::Text(text) | Body::Output(text) | Body::Thinking { text, .. } => text.clone(),
        _ => String::new(),
    }
}

/// What a person wrote. It stays as typed, so it is not read as Markdown.
pub fn bubble(text: &str, images: &[Id]) -> AnyView {
    let body = if text.len() > BUBBLE_BYTES {
        let (open, whole) = (RwSignal::new(false), text.to_owned());
        view! {
            {move || if open.get() { whole.clone() } else { format!("{}… ", text::head(&whole, BUBBLE_BYTES / 2)) }}
            <button type="button" class="link block text-xs" on:click=move |_| open.update(|open| *open = !*open)>
                {move || if open.get() { "Show less" } else { "Show all" }}
            </button>
        }
        .into_any()
    } else {
        with_code(text)
    };
    let images = (!images.is_empty())
        .then(|| view! { <div class="mt-2 flex flex-wrap gap-2">{images.iter().copied().map(thumbnail).collect_view()}</div> });
    view! { <div class="bubble">{body} {images}</div> }.into_any()
}

pub fn thumbnail(id: Id) -> AnyView {
    let href = shell().href(format_args!("/api/v1/attachments/{id}"));
    view! {
        <a href=href.clone() target="_blank" class="block">
            <img src=href.clone() alt="Attached image" class="h-16 w-16 rounded-lg border border-line object-cover" />
        </a>
    }
    .into_any()
}

fn opening(around: Surroundings, run_id: Id) -> Option<AnyView> {
    let run = around.runs.read_untracked().iter().find(|run| run.id == run_id)?.clone();
    let told = |glyph, name| {
        let instruction = run.instruction.clone().unwrap_or_default();
        let summary = summary(glyph, name, String::new(), ().into_any());
        Some(view! { <Fold summary>{output(instruction.clone())}</Fold> }.into_any())
    };
    let label = match run.cause {
        RunCause::Retry => "Another try",
        RunCause::Recap => "A new conversation starts from a recap",
        RunCause::Fix => return told(lu::LuWrench, "Asked to fix the check"),
        RunCause::Resolve => return told(lu::LuGitMerge, "Asked to resolve the conflict"),
        RunCause::Setup | RunCause::Check if around.log => return output(format!("$ {}", run.instruction?)),
        RunCause::Setup | RunCause::Check => return Some(commands::row(around.runs, run)),
        RunCause::Prompt | RunCause::FollowUp | RunCause::Test => return None,
    };
    let rule = || view! { <span class="flex-1 border-t border-line"></span> };
    Some(view! { <p class="my-2 flex items-center gap-3 text-xs text-muted">{rule()} {label} {rule()}</p> }.into_any())
}

fn ending(around: Surroundings, run_id: Id) -> AnyView {
    // A command's row has its outcome, but a failed setup is also why the task ended.
    let has_ending = move |run: &&Run| {
        around.log || !run.cause.is_command() || run.cause == RunCause::Setup && run.failure.is_some()
    };
    let state = part(around.runs, move |runs| {
        runs.iter().find(|run| run.id == run_id).filter(has_ending).map(|run| (run.status, run.failure.clone()))
    });
    let quiet = |mark: Mark| view! { <p class="py-1 text-xs">{mark.line()}</p> }.into_any();
    (move || match state.get() {
        Some((_, Some(failure))) => failure_note(&failure),
        Some((RunStatus::Cancelled, _)) => quiet(Mark::new(Tone::Muted, lu::LuBan, "Stopped")),
        Some((RunStatus::Queued, _)) => quiet(Mark::new(Tone::Muted, lu::LuClock, "Waiting to start")),
        Some((RunStatus::Running, _)) if !around.asking.get() => quiet(Mark::working("Working…")),
        _ => ().into_any(),
    })
    .into_any()
}

pub(super) fn summary(glyph: Glyph, name: &str, subject: String, outcome: AnyView) -> AnyView {
    view! {
        {icon(glyph)}
        <span class="max-w-[60%] shrink-0 truncate font-medium text-ink">{name.to_owned()}</span>
        <code class="flex-1 truncate">{subject}</code>
        {outcome}
    }
    .into_any()
}

pub(super) fn output(text: String) -> Option<AnyView> {
    (!text.is_empty()).then(|| {
        view! {
            <pre class="well max-h-96 overflow-y-auto" tabindex="0">
                {text}
            </pre>
        }
        .into_any()
    })
}

fn tool_call(row: Memo<Row>, tool: Tool, working: impl Fn() -> bool + Send + 'static) -> AnyView {
    let Tool { kind, name, summary: subject, input, at, .. } = tool;
    let (glyph, name) = match kind {
        ToolKind::Command => (lu::LuTerminal, "Run"),
        ToolKind::Read => (lu::LuFileText, "Read"),
        ToolKind::Search => (lu::LuSearch, "Search"),
        ToolKind::Edit => (lu::LuPencil, "Edit"),
        ToolKind::Web => (lu::LuGlobe, &*name),
        ToolKind::Agent => (lu::LuBot, &*name),
        ToolKind::Other => (lu::LuWrench, &*name),
    };
    let result = part(row, |row| if let Body::Tool(tool) = &row.body { tool.result.clone() } else { None });
    let answered = part(row, |row| if let Body::Tool(tool) = &row.body { tool.answered } else { None });
    let outcome = move || match &*result.read() {
        Some(result) if result.failed && answered.get().is_some_and(|(_, denied)| denied) => {
            view! { <span class="shrink-0">"not run"</span> }.into_any()
        }
        None => working().then(spinner).into_any(),
        Some(result) => {
            let verdict =
                result.exit_code.map(|code| format!("exit {code}")).or(result.failed.then(|| "failed".to_owned()));
            let tone = if result.failed { Tone::Bad } else { Tone::Good };
            let began = answered.get().map_or(at, |(allowed_at, _)| allowed_at);
            let took = Some(result.at.since(began)).filter(|took| took.as_secs() > 0).map(format::rough);
            view! {
                {verdict
                    .map(|verdict| {
                        view! {
                            <span class="shrink-0" data-tone=tone.name()>
                                {verdict}
                            </span>
                        }
                    })}
                {took.map(|took| view! { <span class="shrink-0">{took}</span> })}
            }
            .into_any()
        }
    };
    let input = if input.is_empty() { subject.clone() } else { input };
    view! {
        <Fold summary=summary(
            glyph,
            name,
            text::headline(&subject, 200),
            outcome.into_any(),
        )>
            {output(input.clone())} {move || result.get().and_then(|result| output(result.output))} {whole_links(row)}
        </Fold>
    }
    .into_any()
}

fn edit(row: Memo<Row>, path: String, diff: String) -> AnyView {
    let (added, removed) = diff_counts(&diff);
    view! {
        <div class="panel my-1 overflow-hidden">
            <p class="flex items-center gap-2 px-3 py-2 text-xs">
                {icon(lu::LuPencil)} <span class="font-semibold">"Edit"</span>
                <code class="min-w-0 flex-1 text-muted wrap-anywhere">{path}</code>
                {line_counts(added as u64, removed as u64)}
            </p>
            <div class="border-t border-line">{diff_lines(diff, DIFF_LINES)}</div>
        </div>
        {whole_links(row)}
    }
    .into_any()
}

fn answered(ask: Option<Ask>, answer: Option<Answer>) -> AnyView {
    let (glyph, verdict) = match answer.as_ref().map(|answer| answer.decision) {
        None => (lu::LuBan, "Withdrawn"),
        Some(None) => (lu::LuCheck, "Answered"),
        Some(Some(Decision::Allow)) => (lu::LuCheck, "Allowed"),
        Some(Some(Decision::AllowForTask)) => (lu::LuCheck, "Allowed for this task"),
        Some(Some(Decision::AllowAlways)) => (lu::LuCheck, "Always allowed"),
        Some(Some(Decision::Deny)) => (lu::LuX, "Denied"),
    };
    let said = answer
        .map(|answer| answer.answers.iter().map(|picked| picked.join(", ")).chain(answer.message).collect::<Vec<_>>());
    let said = said.filter(|said| !said.is_empty()).map(|said| bubble(&said.join("\n"), &[]));
    let subject = ask.as_ref().map(ask_summary).unwrap_or_default();
    view! {
        <Fold summary=summary(glyph, verdict, subject, ().into_any())>{ask.as_ref().map(ask_detail)}</Fold>
        {said}
    }
    .into_any()
}

/// Links to the whole of each event that was sent cut short.
fn whole_links(row: Memo<Row>) -> AnyView {
    let shell = shell();
    let link = move |run_id: Id, seq: i64| {
        let href = shell.href(format_args!("/runs/{run_id}?event={seq}"));
        view! {
            <a href=href class="link w-fit text-xs">
                "This was cut short. See all of it"
            </a>
        }
    };
    (move || row.with(|row| row.cut.iter().map(|seq| link(row.run_id, *seq)).collect_view())).into_any()
}
