//! Ctrl K: jump to a task, a page, a project or an agent.

use icondata_core::Icon as Glyph;
use icondata_lu as lu;
use leptos::prelude::*;
use leptos_router::location::Url;
use muster_model::SearchHit;

use super::{hits, snippet};
use crate::{
    board::status_mark,
    shell::{SECTIONS, Shell, follow, refetches, shell},
    ui::{Clock, Dialog, find, icon, is_enter},
};

const TASKS_SHOWN: usize = 7;

#[derive(Clone, PartialEq)]
struct Destination {
    glyph: Glyph,
    label: String,
    detail: String,
    href: String,
}

#[component]
pub fn Palette() -> impl IntoView {
    let (shell, clock) = (shell(), Clock::current());
    let (query, found, selected) = (RwSignal::new(String::new()), RwSignal::new(Vec::new()), RwSignal::new(0));
    let search = move || {
        let asked = query.get();
        async move { (hits(asked.clone()).await, asked) }
    };
    follow(refetches(search), move |(reply, asked)| {
        if query.try_get_untracked() == Some(asked) {
            found.set(reply.unwrap_or_default());
        }
    });
    let destinations = Memo::new(move |_| destinations(shell, clock, query.read().trim(), &found.read()));
    let close = move || shell.overlay.set(None);
    let visit = move |index: usize| {
        if let Some(destination) = destinations.get_untracked().into_iter().nth(index) {
            close();
            shell.go(destination.href);
        }
    };
    let on_key = move |event: web_sys::KeyboardEvent| {
        let (count, at) = (destinations.read_untracked().len(), selected.get_untracked());
        match event.key().as_str() {
            "ArrowDown" => selected.set((at + 1) % count),
            "ArrowUp" => selected.set((at + count - 1) % count),
            _ if is_enter(&event) => visit(at),
            _ => return,
        }
        event.prevent_default();
        if let Some(option) = selected.try_get_untracked().and_then(|index| find(&format!("#destination-{index}"))) {
            option.scroll_into_view_with_bool(false);
        }
    };
    let typed = move |event| {
        query.set(event_target_value(&event));
        // Enter must never open a task that matched only the earlier text.
        found.set(Vec::new());
        selected.set(0);
    };
    let option = move |(index, Destination { glyph, label, detail, .. }): (usize, Destination)| {
        view! {
            <li
                id=format!("destination-{index}")
                role="option"
                class="item cursor-pointer py-1.5"
                aria-selected=move || (selected.get() == index).to_string()
                on:click=move |_| visit(index)
            >
                <span class="text-muted">{icon(glyph)}</span>
                <span class="min-w-0">
                    <span class="block truncate">{label}</span>
                    {snippet(&detail, &query.read_untracked())}
                </span>
            </li>
        }
    };
    view! {
        <Dialog title="Search or jump to" bare=true on_close=close>
            <div class="flex items-center gap-2.5 border-b border-line px-4 text-sm">
                <span class="text-muted">{icon(lu::LuSearch)}</span>
                <input
                    class="h-12 min-w-0 flex-1 outline-none"
                    role="combobox"
                    aria-label="Search or jump to"
                    aria-expanded="true"
                    aria-controls="destinations"
                    aria-activedescendant=move || format!("destination-{}", selected.get())
                    placeholder="Search tasks and results, or jump to a page"
                    autocomplete="off"
                    data-focus=""
                    on:input=typed
                    on:keydown=on_key
                />
            </div>
            <ul id="destinations" role="listbox" aria-label="Destinations" class="max-h-[60dvh] overflow-y-auto p-1.5">
                {move || destinations.get().into_iter().enumerate().map(option).collect_view()}
            </ul>
        </Dialog>
    }
    .into_any()
}

/// Never empty: a blank query lists every page, and any other ends with the search page.
fn destinations(shell: Shell, clock: Clock, query: &str, found: &[SearchHit]) -> Vec<Destination> {
    let place = |glyph, label: String, href| Destination { glyph, label, detail: String::new(), href };
    let overview = shell.overview.read();
    let mut all = vec![place(lu::LuPlus, "New task".to_owned(), shell.new_task_href())];
    all.extend(SECTIONS.map(|(label, path, glyph)| place(glyph, label.to_owned(), shell.href(path))));
    all.extend(overview.projects.iter().map(|project| {
        place(lu::LuFolder, format!("Tasks in {}", project.name), shell.href(format_args!("/?project={}", project.id)))
    }));
    all.extend(overview.agents.iter().map(|load| {
        place(lu::LuBot, format!("Tasks of {}", load.agent.name), shell.href(format_args!("/?agent={}", load.agent.id)))
    }));
    all.retain(|place| place.label.to_lowercase().contains(&query.to_lowercase()));
    all.extend(found.iter().take(TASKS_SHOWN).map(|SearchHit { card, snippet }| Destination {
        glyph: status_mark(card.status, card.waiting, clock).glyph,
        label: format!("#{} {}", card.id, card.title),
        detail: if *snippet == card.title { String::new() } else { snippet.clone() },
        href: shell.task_href(card.id),
    }));
    if !query.is_empty() {
        let href = shell.href(format_args!("/search?q={}", Url::escape(query)));
        all.push(place(lu::LuSearch, format!("All results for “{query}”"), href));
    }
    all
}
