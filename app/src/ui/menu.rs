//! Menus, on the browser's popovers, which float above everything and close on Esc or a click outside.

use icondata_core::Icon as Glyph;
use leptos::{html, prelude::*};

use super::{find_all, focus_soon, icon};

/// The menu of the button that has `popovertarget=id`. Its items exist only while it is open.
#[component]
pub fn Menu(#[prop(into)] id: String, children: ChildrenFn) -> impl IntoView {
    let open = RwSignal::new(false);
    let menu = NodeRef::<html::Div>::new();
    let is_open = move || menu.get_untracked().is_some_and(|menu| menu.matches(":popover-open").unwrap_or(false));
    let toggled = move |_| {
        open.set(is_open());
        if is_open() {
            focus_soon(":popover-open .item".to_owned());
        }
    };
    let step = move |event: web_sys::KeyboardEvent| {
        let items = find_all(":popover-open .item");
        let at = items.iter().position(|item| item.matches(":focus").unwrap_or(false)).unwrap_or(0);
        let next = match event.key().as_str() {
            "ArrowDown" => items.get(at + 1).or(items.first()),
            "ArrowUp" => items[..at].last().or(items.last()),
            "Home" => items.first(),
            "End" => items.last(),
            _ => None,
        };
        if let Some(next) = next {
            event.prevent_default();
            let _ = next.focus();
        }
    };
    let hide = move |_| {
        if let Some(menu) = menu.try_get_untracked().flatten() {
            let _ = menu.hide_popover();
        }
    };
    view! {
        <div
            id=id
            popover="auto"
            role="menu"
            class="menu"
            node_ref=menu
            on:toggle=toggled
            on:keydown=step
            on:click=hide
        >
            {move || open.get().then(|| untrack(|| children()))}
        </div>
    }
    .into_any()
}

pub fn menu_action(glyph: Glyph, label: &'static str, action: impl Fn() + 'static) -> AnyView {
    view! {
        <button type="button" role="menuitem" class="item" on:click=move |_| action()>
            {icon(glyph)}
            {label}
        </button>
    }
    .into_any()
}

pub fn menu_link(glyph: Glyph, label: &'static str, href: String) -> AnyView {
    view! {
        <a role="menuitem" class="item" href=href>
            {icon(glyph)}
            {label}
        </a>
    }
    .into_any()
}

/// One of several links, of which the current one is ticked.
pub fn menu_option(label: String, href: String, current: bool) -> AnyView {
    view! {
        <a role="menuitemradio" aria-checked=current.to_string() class="item" href=href>
            <span class="flex-1 truncate">{label}</span>
            {current.then(|| icon(icondata_lu::LuCheck))}
        </a>
    }
    .into_any()
}

pub fn menu_rule() -> AnyView {
    view! { <hr class="my-1 border-line" /> }.into_any()
}
