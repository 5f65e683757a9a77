//! The browser's storage, clipboard and focus. Call these only from effects and event handlers.

use leptos::prelude::*;
use serde::{Serialize, de::DeserializeOwned};
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, Storage};

pub const THEME_KEY: &str = "muster.theme";

fn storage() -> Option<Storage> {
    window().local_storage().ok()?
}

pub fn recall<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_str(&storage()?.get_item(key).ok()??).ok()
}

/// Storage may be full or switched off; the page works without it.
pub fn remember(key: &str, value: &impl Serialize) {
    if let (Some(storage), Ok(json)) = (storage(), serde_json::to_string(value)) {
        let _ = storage.set_item(key, &json);
    }
}

pub fn forget(key: &str) {
    if let Some(storage) = storage() {
        let _ = storage.remove_item(key);
    }
}

/// Lets what is being typed survive a reload. `current` is `None` while there is nothing to keep.
pub fn keep_draft<T: Serialize + DeserializeOwned>(
    key: String,
    current: impl Fn() -> Option<T> + 'static,
    restore: impl Fn(T) + 'static,
) {
    Effect::new(move |ran: Option<()>| {
        if let (None, Some(saved)) = (ran, recall(&key)) {
            restore(saved);
        }
        match current() {
            Some(draft) => remember(&key, &draft),
            None => forget(&key),
        }
    });
}

/// Forgets a draft once it has been sent, even if its form has been left meanwhile.
pub async fn spending_draft<T, E>(key: String, sending: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    let stored = || storage()?.get_item(&key).ok()?;
    let sent = stored();
    sending.await.inspect(|_| {
        if stored() == sent {
            forget(&key);
        }
    })
}

pub fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

pub fn find_all(selector: &str) -> Vec<HtmlElement> {
    let Ok(nodes) = document().query_selector_all(selector) else { return Vec::new() };
    (0..nodes.length()).filter_map(|index| nodes.item(index)?.dyn_into().ok()).collect()
}

/// Focuses an element once the changes that are under way have been drawn.
pub fn focus_soon(selector: String) {
    request_animation_frame(move || {
        if let Some(element) = find(&selector) {
            let _ = element.focus();
        }
    });
}

/// Whether this Enter is a person's, and not the one that ends an input method's composition.
pub fn is_enter(event: &web_sys::KeyboardEvent) -> bool {
    // Safari ends the composition before it sends the key, which it marks with this code.
    event.key() == "Enter" && !event.is_composing() && event.key_code() != 229
}

/// For a button whose place another takes once it has worked: the second half of a double click would press that.
pub fn single_click(act: impl Fn()) -> impl Fn(web_sys::MouseEvent) {
    move |click| {
        if click.detail() <= 1 {
            act();
        }
    }
}

/// Ctrl Enter, or its like on a Mac.
pub fn is_submit(event: &web_sys::KeyboardEvent) -> bool {
    is_enter(event) && (event.ctrl_key() || event.meta_key())
}

#[component]
pub fn CopyButton(text: String, #[prop(default = "Copy")] label: &'static str) -> impl IntoView {
    let copied = RwSignal::new(false);
    let clock = super::Clock::current();
    let text = StoredValue::new(text);
    let copy = move |_| {
        let _ = window().navigator().clipboard().write_text(&text.read_value());
        copied.set(true);
    };
    view! {
        // Pages served over plain HTTP to another machine have no clipboard.
        <Show when=move || clock.in_browser.get() && window().is_secure_context()>
            <button
                type="button"
                class="btn btn-quiet btn-small btn-square"
                aria-label=move || if copied.get() { "Copied" } else { label }
                on:click=copy
                on:blur=move |_| copied.set(false)
            >
                {move || super::icon(if copied.get() { icondata_lu::LuCheck } else { icondata_lu::LuCopy })}
            </button>
        </Show>
    }
    .into_any()
}
