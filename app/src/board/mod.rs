//! The board: every task, in the lane of its status.

mod card;
mod column;
mod drag;
mod filter;
mod guide;
mod lane_page;

pub use card::{card_row, status_mark};
pub use lane_page::LanePage;
use leptos::prelude::*;
use muster_model::{Board, Id, Lane};
use strum::VariantArray;

use crate::{
    api,
    shell::{Header, NewTaskButton, SearchButton, load, shell},
    ui::{focus_soon, part, rows},
};

/// What the columns and cards share.
#[derive(Clone, Copy)]
struct BoardState {
    board: Memo<Board>,
    /// How many cards each lane shows.
    per_lane: RwSignal<[u64; 5]>,
    drag: drag::Drag,
    /// A card that was moved from its menu, and gets the focus back when it has arrived.
    moved: StoredValue<Option<Id>>,
}

#[component]
pub fn BoardPage() -> impl IntoView {
    let shell = shell();
    let filter = Memo::new(move |_| filter::current(shell));
    let per_lane = RwSignal::new([Lane::PAGE; Lane::VARIANTS.len()]);
    let fetch = move || {
        shell.live.activity.track();
        api::board(filter.get(), per_lane.get())
    };
    load(fetch, move |board| {
        let state = BoardState { board, per_lane, drag: drag::Drag::new(shell), moved: StoredValue::new(None) };
        Effect::new(move || {
            board.track();
            if let Some(id) = state.moved.write_value().take() {
                focus_soon(format!("[popovertarget=card-menu-{id}]"));
            }
        });
        let columns = part(board, move |board| {
            let any_git = shell.overview.read().projects.iter().any(|project| project.base_branch.is_some());
            board
                .columns
                .iter()
                .filter(|column| column.lane != Lane::Review || any_git || column.total > 0)
                .cloned()
                .collect()
        });
        view! {
            <Header title="Board">
                <filter::ProjectSwitch />
                <SearchButton />
                <filter::FilterMenu />
                <NewTaskButton />
            </Header>
            <filter::ActiveFilters />
            <Show when=move || shell.overview.read().has_tasks fallback=guide::Guide>
                <div class="relative flex min-h-0 flex-1 flex-col gap-1 overflow-auto p-1.5 md:flex-row md:gap-0 md:px-3 md:pb-0">
                    {rows(columns, |column| column.lane, move |column| column::view(state, column))}
                </div>
            </Show>
            {state.drag.ghost()}
        }
        .into_any()
    })
}
