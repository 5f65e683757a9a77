//! Keys that work on every page.

use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;

use super::{Overlay, Shell, shell};
use crate::ui::{Dialog, find};

const SHORTCUTS: [(&str, &str); 8] = [
    ("Ctrl K", "Search, or jump to a page"),
    ("N", "New task"),
    ("Ctrl Enter", "Submit the task, comment or review that you are writing"),
    ("↑ ↓", "Go from a line number in a diff to the next; Enter comments on it"),
    ("Enter", "Send a follow-up"),
    ("Shift Enter", "New line in a follow-up"),
    ("Esc", "Close a dialog or menu; cancel a drag"),
    ("?", "Show this list"),
];

pub fn listen(shell: Shell) {
    window_event_listener(ev::keydown, move |event| {
        // Autofill sends key events that have no key.
        if !event.is_instance_of::<web_sys::KeyboardEvent>() {
            return;
        }
        let in_field = |element: web_sys::Element| element.matches("input, textarea, select").unwrap_or(false);
        let busy = document().active_element().is_some_and(in_field) || find("dialog[open]").is_some();
        match (event.ctrl_key() || event.meta_key(), event.key().to_lowercase().as_str()) {
            (true, "k") => shell.overlay.set(Some(Overlay::Palette)),
            (false, "n") if !busy && !event.alt_key() => shell.go(untrack(|| shell.new_task_href())),
            (false, "?") if !busy => shell.overlay.set(Some(Overlay::Shortcuts)),
            _ => return,
        }
        event.prevent_default();
    });
}

#[component]
pub fn ShortcutsDialog() -> impl IntoView {
    let shell = shell();
    let row = |(keys, effect)| {
        view! {
            <dt>
                <kbd class="tag inline-block text-xs text-ink">{keys}</kbd>
            </dt>
            <dd>{effect}</dd>
        }
    };
    view! {
        <Dialog title="Keyboard shortcuts" narrow=true on_close=move || shell.overlay.set(None)>
            <dl class="grid grid-cols-[auto_1fr] items-center gap-x-5 gap-y-2.5">
                {SHORTCUTS.into_iter().map(row).collect_view()}
            </dl>
        </Dialog>
    }
    .into_any()
}
