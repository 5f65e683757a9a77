//! One lane of the board. On a phone the lanes stack, with running work and reviews first.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Column, Lane, TaskMove};

use super::{BoardState, card};
use crate::{
    shell::shell,
    ui::{Tone, format, icon, part, rows},
};

/// Beyond this many cards, the lane's own page takes over.
const MOST_CARDS: u64 = 4 * Lane::PAGE;

pub(super) fn view(state: BoardState, column: Memo<Column>) -> AnyView {
    let shell = shell();
    let lane = column.read_untracked().lane;
    let (glyph, tone, purpose) = match lane {
        Lane::Backlog => (lu::LuCircleDashed, Tone::Muted, "Tasks saved for later"),
        Lane::Queued => (lu::LuClock, Tone::Muted, "Tasks waiting for their turn"),
        Lane::Running => (lu::LuLoaderCircle, Tone::Busy, "No agent is working right now"),
        Lane::Review => (lu::LuGitPullRequest, Tone::Ask, "Work to look over"),
        Lane::Done => (lu::LuCircleCheck, Tone::Good, "Results arrive here"),
    };
    let cards = part(column, |column| column.cards.clone());
    let counts = part(column, |column| (column.cards.len() as u64, column.total));
    let footer = move || match counts.get() {
        (_, 0) => view! {
            <p class="rounded-[10px] border border-dashed border-line p-3 text-center text-xs text-muted md:py-6">
                {purpose}
            </p>
        }
        .into_any(),
        (shown, total) if shown >= total as u64 => ().into_any(),
        (..MOST_CARDS, _) => {
            let more = move |_| state.per_lane.update(|per_lane| per_lane[lane as usize] += Lane::PAGE);
            view! {
                <button type="button" class="btn btn-quiet w-full" on:click=more>
                    "Show more"
                </button>
            }
            .into_any()
        }
        (_, total) => {
            let href = shell.href(format_args!("/lanes/{lane}{}", shell.query_with(&[])));
            view! {
                <a href=href class="btn btn-quiet w-full">
                    {format!("See all {}", format::count(total))}
                </a>
            }
            .into_any()
        }
    };
    view! {
        <section
            aria-label=lane.label()
            data-lane=lane.to_string()
            class="flex shrink-0 flex-col md:min-w-[190px] md:max-w-[420px] md:flex-1"
            class=("max-md:order-first", matches!(lane, Lane::Running | Lane::Review))
        >
            <h2 class="flex h-10 shrink-0 items-center gap-2 px-2">
                <span data-tone=tone.name()>{icon(glyph)}</span>
                <span class="font-semibold">{lane.label()}</span>
                <span class="text-muted">{move || format::count(counts.get().1)}</span>
            </h2>
            <div
                class="relative flex min-h-0 flex-1 flex-col gap-2 px-1.5 pt-1.5 md:-mt-1.5 md:overflow-y-auto md:pb-4"
                data-cards=""
            >
                {rows(cards, |card| card.id, move |card| card::view(state, card))}
                <div data-drop=move || state.drag.aims_at(&TaskMove { lane, before: None })>{footer}</div>
            </div>
        </section>
    }
    .into_any()
}
