//! A task in brief: what is happening now, or why nothing is, and what it cost.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Card, Id, Lane, TaskMove, TaskStatus, WaitReason, Waiting};

use super::BoardState;
use crate::{
    api,
    inbox::quick_answer,
    review::{size_line, work_mark},
    shell::{Shell, shell},
    task,
    ui::{Clock, Mark, Menu, Tone, avatar, format, icon, menu_action, menu_rule, part, recreate, tags},
};

const TAGS_SHOWN: usize = 4;

pub(super) fn view(state: BoardState, card: Memo<Card>) -> AnyView {
    let (shell, clock) = (shell(), Clock::current());
    // A card that changes lanes is built again, so its lane is fixed here.
    let (id, lane, movable) = card.with_untracked(|card| (card.id, card.status.lane(), card.status.can_move()));
    let request = part(card, |card| card.request.clone());
    // New buttons for each request, so that a key held on Allow does not answer the next one too.
    let answering = move |_| request.get_untracked().map(|request| quick_answer(&request)).into_any();
    let menu_id = format!("card-menu-{id}");
    let grip = movable.then(|| {
        view! {
            <span class="btn btn-quiet btn-small btn-square cursor-grab touch-none" data-grip="">
                {icon(lu::LuGripVertical)}
            </span>
        }
    });
    let grab = move |event| {
        if movable {
            state.drag.press(&event, id, card.read_untracked().title.clone());
        }
    };
    view! {
        <article
            class="panel card"
            class=("select-none", movable)
            data-card=id
            data-asking=move || request.read().is_some()
            data-dragged=move || state.drag.holds(id)
            data-drop=move || state.drag.aims_at(&TaskMove { lane, before: Some(id) })
            on:pointerdown=grab
        >
            <a href=shell.task_href(id) class="card-title" draggable="false">
                {move || card.read().title.clone()}
            </a>
            {move || {
                card.with(|card| (card_mark(shell, card, clock).map(Mark::line), card_size(card), card_tags(card)))
            }}
            {recreate(part(request, |request| request.as_ref().map(|request| request.id)), answering)}
            {move || card.with(|card| byline(card, clock))}
            <div class="card-tools">
                {grip}
                <button
                    type="button"
                    class="btn btn-quiet btn-small btn-square"
                    popovertarget=menu_id.clone()
                    aria-haspopup="menu"
                    aria-label=format!("Actions for #{id}")
                >
                    {icon(lu::LuEllipsis)}
                </button>
            </div>
            <Menu id=menu_id>
                {movable.then(|| moves(shell, state, id, lane))}
                {card.with_untracked(|card| task::menu_items(shell, id, card.status, card.waiting))}
            </Menu>
        </article>
    }
    .into_any()
}

/// What dragging does, for the keyboard.
fn moves(shell: Shell, state: BoardState, id: Id, lane: Lane) -> AnyView {
    let order: Vec<Id> = state.board.read_untracked().columns[lane as usize].cards.iter().map(|card| card.id).collect();
    let at = order.iter().position(|card| *card == id).unwrap_or_default();
    let item = move |glyph, label, task: Id, lane, before| {
        menu_action(glyph, label, move || {
            state.moved.set_value(Some(id));
            shell.act(api::move_task(task, TaskMove { lane, before }));
        })
    };
    (
        (at > 1).then(|| item(lu::LuArrowUpToLine, "Move to top", id, lane, Some(order[0]))),
        (at > 0).then(|| item(lu::LuArrowUp, "Move up", id, lane, Some(order[at - 1]))),
        order.get(at + 1).map(|next| item(lu::LuArrowDown, "Move down", *next, lane, Some(id))),
        match lane {
            Lane::Backlog => item(lu::LuClock, "Move to Queued", id, Lane::Queued, None),
            _ => item(lu::LuCircleDashed, "Move to Backlog", id, Lane::Backlog, None),
        },
        menu_rule(),
    )
        .into_any()
}

/// A card as a row of a list, with `more` under its title.
pub fn card_row(card: &Card, more: AnyView) -> AnyView {
    let clock = Clock::current();
    let mark = card_mark(shell(), card, clock).unwrap_or_else(|| status_mark(card.status, card.waiting, clock));
    view! {
        <article class="panel card">
            <a href=shell().task_href(card.id) class="card-title">
                {card.title.clone()}
            </a>
            {mark.line()}
            {card_size(card)}
            {more}
            {card_tags(card)}
            {byline(card, clock)}
        </article>
    }
    .into_any()
}

pub fn status_mark(status: TaskStatus, waiting: Option<Waiting>, clock: Clock) -> Mark {
    match (waiting, status) {
        (_, TaskStatus::Review) => Mark::new(Tone::Ask, lu::LuGitPullRequest, "In review"),
        (Some(Waiting { reason: reason @ (WaitReason::Person | WaitReason::Configuration), .. }), _) => {
            Mark::new(Tone::Ask, lu::LuHand, reason.label())
        }
        (Some(Waiting { reason, until: Some(until) }), _) => {
            Mark::new(Tone::Muted, lu::LuClock, format!("{} {}", reason.label(), clock.wait(until)))
        }
        (Some(Waiting { reason, .. }), _) => Mark::new(Tone::Muted, lu::LuHourglass, reason.label()),
        (None, TaskStatus::Backlog) => Mark::new(Tone::Muted, lu::LuCircleDashed, "Backlog"),
        (None, TaskStatus::Queued) => Mark::new(Tone::Muted, lu::LuClock, "Queued"),
        (None, TaskStatus::Running) => Mark::working("Running"),
        (None, TaskStatus::Done) => Mark::new(Tone::Good, lu::LuCircleCheck, "Done"),
        (None, TaskStatus::Failed) => Mark::problem("Failed"),
        (None, TaskStatus::Cancelled) => Mark::new(Tone::Muted, lu::LuBan, "Cancelled"),
    }
}

/// What the card's lane does not already say.
fn card_mark(shell: Shell, card: &Card, clock: Clock) -> Option<Mark> {
    let base_branch = shell.project(card.project_id).and_then(|project| project.base_branch);
    if let Some(mark) = work_mark(card.status, &card.review, base_branch.as_deref().unwrap_or("its base branch")) {
        return Some(mark);
    }
    let mark = status_mark(card.status, card.waiting, clock);
    let text = match (&card.request, card.status) {
        (Some(request), _) => {
            let (first, rest) = request.ask.headline().split_at(1);
            return Some(Mark::new(Tone::Ask, lu::LuHand, first.to_uppercase() + rest));
        }
        _ if card.waiting.is_some() => None,
        (_, TaskStatus::Running) => card.activity.as_deref().map(|text| muster_model::text::headline(text, 80)),
        (_, TaskStatus::Failed) => card.error.clone(),
        (_, TaskStatus::Cancelled) => None,
        _ => return None,
    };
    Some(Mark { text: text.unwrap_or(mark.text), ..mark })
}

fn card_size(card: &Card) -> Option<AnyView> {
    let flagged = Mark::new(Tone::Ask, lu::LuTriangleAlert, "Changes agent or CI configuration");
    let flagged = (!card.review.flagged.is_empty()).then(|| flagged.line());
    card.review.has_unmerged_work().then(|| (flagged, size_line(card.review.size)).into_any())
}

fn card_tags(card: &Card) -> Option<AnyView> {
    let hidden =
        card.tags.len().checked_sub(TAGS_SHOWN).filter(|hidden| *hidden > 0).map(|hidden| format!("+{hidden}"));
    (!card.tags.is_empty()).then(|| tags(card.tags.iter().take(TAGS_SHOWN).cloned().chain(hidden)))
}

fn byline(card: &Card, clock: Clock) -> AnyView {
    let age = (!card.status.can_move()).then(|| clock.age(card.since));
    let cost = card.usage.and_then(|usage| usage.cost_micros).map(format::cost);
    let aside = cost.into_iter().chain(age).collect::<Vec<_>>().join(" · ");
    view! {
        <p class="flex items-center gap-1.5 text-muted">
            {avatar(card.agent.id, &card.agent.handle)} <span class="truncate">{card.agent.handle.clone()}</span>
            <span class="shrink-0">{format!("#{}", card.id)}</span> <span class="ml-auto shrink-0">{aside}</span>
        </p>
    }
    .into_any()
}
