//! A conversation as it reads: across runs, live at its end, and a window at a time.

mod code;
mod commands;
mod diff;
mod fetch;
#[cfg(feature = "ssr")]
mod highlight;
mod markdown;
mod reader;
mod row_views;
mod rows;
mod run_page;
mod window;

pub use code::{Span, coloured};
pub use diff::diff_lines;
use icondata_lu as lu;
use leptos::prelude::*;
pub use markdown::markdown;
use muster_model::{Message, Run};
use reader::Reader;
pub use row_views::{bubble, thumbnail};
pub use run_page::RunPage;
#[cfg(feature = "ssr")]
pub use {code::Syntax, highlight::Highlighter};

use crate::{
    shell::load_once,
    ui::{Mark, icon},
};

/// What the rows need besides their events.
#[derive(Clone, Copy)]
struct Surroundings {
    runs: Memo<Vec<Run>>,
    messages: Memo<Vec<Message>>,
    asking: Memo<bool>,
    log: bool,
}

/// `opening` comes before the first run and the children after the last. `to_end` scrolls there.
#[component]
pub fn Transcript(
    runs: Memo<Vec<Run>>,
    messages: Memo<Vec<Message>>,
    /// The agent waits for a person, so it is not shown as working.
    asking: Memo<bool>,
    /// Shows a command's output, which a conversation leaves out.
    #[prop(optional)]
    log: bool,
    #[prop(optional)] to_end: Option<Trigger>,
    #[prop(optional, into)] opening: ViewFn,
    children: Children,
) -> impl IntoView {
    let tail = move || fetch::read_before(fetch::sources(&runs.read(), log), None);
    load_once(tail, move |tail| {
        let reader = match tail {
            Ok(tail) => Reader::new(runs, log, tail),
            Err(fault) => return Mark::problem(fault.message).note(),
        };
        Effect::watch(move || to_end.map(|sent| sent.track()), move |_, _, _| reader.jump_to_end(), false);
        let surroundings = Surroundings { runs, messages, asking, log };
        let rows = Memo::new(move |_| rows::rows_of(&reader.window.read().entries, reader.at_end.get()));
        let start = move || match reader.has_earlier.get() {
            false => opening.run(),
            true => view! {
                <div class="flex justify-center gap-2">
                    <button type="button" class="btn btn-small" on:click=move |_| reader.show_earlier()>
                        "Show earlier"
                    </button>
                    <button type="button" class="btn btn-small" on:click=move |_| reader.jump_to_start()>
                        "Jump to the start"
                    </button>
                </div>
            }
            .into_any(),
        };
        view! {
            <div class="relative flex min-h-0 flex-1 flex-col">
                // A reversed column starts at its end and stays there as it grows, even with scripts off.
                <section
                    node_ref=reader.scroller
                    aria-label=if log { "Log" } else { "Transcript" }
                    tabindex="0"
                    class="relative flex min-h-0 flex-1 flex-col-reverse overflow-y-auto outline-offset-[-2px]"
                    on:scroll=move |_| reader.scrolled()
                >
                    <div
                        class="mx-auto mb-auto flex w-full shrink-0 flex-col gap-2 px-3 py-5 md:px-5"
                        class=("max-w-[800px]", !log)
                    >
                        <div class="[overflow-anchor:none]">{start}</div>
                        <div class="contents" data-rows="">
                            {crate::ui::rows(
                                rows,
                                |row| (row.run_id, row.key),
                                move |row| row_views::view(surroundings, row),
                            )}
                        </div>
                        <div class="flex flex-col gap-2 [overflow-anchor:none]">
                            <Show when=move || !reader.at_end.get()>
                                <button
                                    type="button"
                                    class="btn btn-small self-center"
                                    on:click=move |_| reader.show_later()
                                >
                                    "Show later"
                                </button>
                            </Show>
                            {children()}
                        </div>
                    </div>
                </section>
                <Show when=move || !reader.following.get()>
                    <button
                        type="button"
                        class="btn btn-small absolute bottom-3 right-5 rounded-full"
                        on:click=move |_| reader.jump_to_end()
                    >
                        {icon(lu::LuArrowDown)}
                        "Jump to the end"
                    </button>
                </Show>
            </div>
        }
        .into_any()
    })
}
