//! All that needs a person, each answerable in place.

mod questions;
mod request;

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Card, Request};
pub use request::{ask_detail, ask_summary, quick_answer, request_cards};

use crate::{
    api,
    board::card_row,
    projects::{held_projects, held_task},
    shell::{Page, load, load_once, shell},
    ui::{Clock, Empty, Section, icon, part, rows},
};

#[component]
pub fn InboxPage() -> impl IntoView {
    load(api::inbox, |inbox| {
        let requests = part(inbox, |inbox| inbox.requests.clone());
        let failures = part(inbox, |inbox| inbox.failures.clone());
        let reviews = part(inbox, |inbox| inbox.reviews.clone());
        let held = part(inbox, |inbox| inbox.held.clone());
        let overview = shell().overview;
        let any_held = move || overview.read().projects.iter().any(|project| !project.changed_config.is_empty());
        let is_empty =
            move || requests.read().is_empty() && [failures, reviews, held].iter().all(|cards| cards.read().is_empty());
        view! {
            <Page title="Inbox">
                {held_projects(None)} {rows(held, |card| card.id, hold)} <Show when=move || !requests.read().is_empty()>
                    <Section title="Waiting for you">{request_cards(requests, origin)}</Section>
                </Show> <Show when=move || !reviews.read().is_empty()>
                    <Section title="Ready for review">{rows(reviews, |card| card.id, review)}</Section>
                </Show> <Show when=move || !failures.read().is_empty()>
                    <Section title="Failed">{rows(failures, |card| card.id, failure)}</Section>
                </Show> <Show when=move || is_empty() && !any_held()>
                    <Empty
                        glyph=lu::LuInbox
                        title="Nothing needs you"
                        about="Permission requests, questions, reviews and failed tasks gather here. The tab's title shows how many."
                    >
                        <a href=shell().href("/") class="btn">
                            "Go to the board"
                        </a>
                    </Empty>
                </Show>
            </Page>
        }
        .into_any()
    })
}

fn origin(request: &Request) -> AnyView {
    let (shell, clock, at) = (shell(), Clock::current(), request.created_at);
    let (href, title) = match request.task_id {
        Some(id) => (shell.task_href(id), format!("#{id} {}", request.task_title.as_deref().unwrap_or_default())),
        None => (shell.href(format_args!("/runs/{}", request.run_id)), "Agent test".to_owned()),
    };
    view! {
        <p class="flex justify-between gap-3">
            <a href=href class="truncate font-medium hover:underline">
                {title}
            </a>
            <span class="shrink-0 text-xs text-muted">{move || clock.relative(at)}</span>
        </p>
    }
    .into_any()
}

fn hold(card: Memo<Card>) -> AnyView {
    let id = card.read_untracked().id;
    load_once(move || api::task(id), move |task| task.ok().and_then(|task| held_task(id, task.workspace?)).into_any())
}

fn review(card: Memo<Card>) -> AnyView {
    let href = shell().task_href(card.read_untracked().id) + "?tab=changes";
    let link = move || {
        view! {
            <a href=href.clone() class="btn btn-small relative w-fit">
                {icon(lu::LuFileDiff)}
                "Review changes"
            </a>
        }
    };
    (move || card_row(&card.read(), link().into_any())).into_any()
}

fn failure(card: Memo<Card>) -> AnyView {
    let (shell, id) = (shell(), card.read_untracked().id);
    let buttons = move || {
        view! {
            <div class="relative flex w-fit gap-2">
                <button type="button" class="btn btn-small" on:click=move |_| shell.act(api::retry_task(id))>
                    {icon(lu::LuRotateCcw)}
                    "Retry"
                </button>
                <button type="button" class="btn btn-small" on:click=move |_| shell.act(api::dismiss_failure(id))>
                    "Dismiss"
                </button>
            </div>
        }
    };
    (move || card_row(&card.read(), buttons().into_any())).into_any()
}
