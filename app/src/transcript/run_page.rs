//! One run by itself: its transcript, its raw events, or the whole of one event. An agent's test is watched here.

use leptos::prelude::*;
use muster_model::{Error, Event, Id, Paging, Run, text};

use super::Transcript;
use crate::{
    api,
    inbox::request_cards,
    shell::{Header, Pager, for_parameter, load, load_once, problem_page, shell},
    task::run_mark,
    ui::{Fold, Form, Input, Mark, Submission, Tab, Tabs, number, part, recreate},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum View {
    Transcript,
    Raw,
    Whole(i64),
}

#[component]
pub fn RunPage() -> impl IntoView {
    for_parameter("id", |id| match id.parse() {
        Ok(id) => load(move || fetch(id), page),
        Err(_) => problem_page(Error::not_found("run")),
    })
}

async fn fetch(id: Id) -> api::Reply<(Run, Vec<muster_model::Request>)> {
    let (run, inbox) = futures::try_join!(api::run(id), api::inbox())?;
    Ok((run, inbox.requests.into_iter().filter(|request| request.run_id == id).collect()))
}

fn page(data: Memo<(Run, Vec<muster_model::Request>)>) -> AnyView {
    let shell = shell();
    let Run { id, task_id, cause, .. } = data.get_untracked().0;
    let requests = part(data, |(_, requests)| requests.clone());
    let shown = Memo::new(move |_| match (shell.query("event"), shell.query::<String>("tab").as_deref()) {
        (Some(seq), _) => View::Whole(seq),
        (_, Some("raw")) => View::Raw,
        _ => View::Transcript,
    });
    let body = move |view| match view {
        View::Transcript => view! {
            <Transcript
                runs=part(data, |(run, _)| vec![run.clone()])
                log=cause.is_command()
                messages=Memo::new(|_| Vec::new())
                asking=part(requests, |requests| !requests.is_empty())
            >
                {request_cards(requests, |_| ().into_any())}
            </Transcript>
        }
        .into_any(),
        View::Raw => column(raw_events(id)),
        View::Whole(seq) => column(load_once(move || api::event(id, seq), whole_event)),
    };
    let (title, parent, parent_href) = match task_id {
        Some(task) => ("Run", format!("Task #{task}"), shell.task_href(task)),
        None => ("Agent test", "Agents".to_owned(), shell.href("/agents")),
    };
    let href = shell.href(format_args!("/runs/{id}"));
    let (raw_href, reading) = (format!("{href}?tab=raw"), Signal::derive(move || shown.get() == View::Transcript));
    view! {
        <Header title>
            <a href=parent_href class="text-muted hover:text-ink">
                {parent}
            </a>
            <span class="text-muted">"/"</span>
            <h1 class="text-[15px] font-semibold">{title}</h1>
            <span role="status" aria-label="Status" class="flex">
                {move || run_mark(data.read().0.status).badge()}
            </span>
        </Header>
        <Tabs>
            <Tab href current=reading>
                "Transcript"
            </Tab>
            <Tab href=raw_href current=Signal::derive(move || !reading.get())>
                "Raw events"
            </Tab>
        </Tabs>
        {recreate(shown, body)}
    }
    .into_any()
}

fn column(content: AnyView) -> AnyView {
    view! {
        <div class="relative min-h-0 flex-1 overflow-y-auto" data-scroller="" tabindex="0">
            <div class="mx-auto flex max-w-[1000px] flex-col gap-4 p-3 md:p-5">{content}</div>
        </div>
    }
    .into_any()
}

fn raw_events(run_id: Id) -> AnyView {
    let shell = shell();
    let line = move |event: &Event| {
        let (seq, cut) = (event.seq, event.cut);
        let start = text::headline(&serde_json::to_string(&event.body).unwrap_or_default(), 200);
        let summary = view! {
            <code class="w-12 shrink-0 text-right text-ink">{seq}</code>
            <code class="truncate">{start}</code>
        };
        let json = serde_json::to_string_pretty(event).unwrap_or_default();
        let href = shell.href(format_args!("/runs/{run_id}?event={seq}"));
        view! {
            <Fold summary=summary.into_any()>
                <pre class="well">{json.clone()}</pre>
                {cut
                    .then(|| {
                        view! {
                            <a href=href.clone() class="link text-xs">
                                "See all of it"
                            </a>
                        }
                    })}
            </Fold>
        }
    };
    let fetch = move || api::events(run_id, Paging { after: shell.query("after"), limit: None });
    load(fetch, move |page| {
        let (submission, wanted) = (Submission::new("raw"), RwSignal::new(String::new()));
        let jump = move || match number("seq", &wanted.read_untracked()) {
            Ok(seq) => shell.go(untrack(|| shell.here_with(&[("after", Some(seq.saturating_sub(1).to_string()))]))),
            Err(error) => submission.refuse(error.into()),
        };
        view! {
            <div class="max-w-56">
                <Form submission on_submit=jump>
                    <Input name="seq" label="Go to event number" value=wanted>
                        <button type="submit" class="btn">
                            "Go"
                        </button>
                    </Input>
                </Form>
            </div>
            <div>{move || page.read().items.iter().map(line).collect_view()}</div>
            <Pager next=part(page, |page| page.next) />
        }
        .into_any()
    })
}

fn whole_event(event: api::Reply<Event>) -> AnyView {
    match event {
        Ok(mut event) => {
            let texts = event.body.texts_mut().into_iter().filter(|text| !text.is_empty());
            texts.map(|text| view! { <pre class="well">{std::mem::take(text)}</pre> }).collect_view().into_any()
        }
        Err(fault) => Mark::problem(fault.message).note(),
    }
}
