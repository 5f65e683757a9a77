//! The parts that pages share: the header, the tab's title, and what shows when there is nothing to show.

use icondata_lu as lu;
use leptos::prelude::*;
use leptos_meta::Title;
use muster_model::ErrorCode;

use super::{Overlay, shell};
use crate::{
    api::Fault,
    ui::{Empty, Tone, find, icon},
};

/// The bar at the top. `title` names the tab, after the Inbox's count.
#[component]
pub fn Header(#[prop(into)] title: TextProp, children: Children) -> impl IntoView {
    let shell = shell();
    let tab_title = move || match shell.overview.read().inbox_count {
        0 => format!("{} · Muster", title.get()),
        count => format!("({count}) {} · Muster", title.get()),
    };
    // On the server, leptos_meta 0.8 does not escape the title, and would call a closure when its signals are gone.
    let tab_title: TextProp = match cfg!(feature = "ssr") {
        true => tab_title().replace('&', "&amp;").replace('<', "&lt;").into(),
        false => tab_title.into(),
    };
    view! {
        <Title text=tab_title />
        <Show when=move || shell.overview.read().scripted>
            <p class="note justify-center rounded-none py-1 text-xs" data-tone=Tone::Busy.name()>
                {icon(lu::LuFlaskConical)}
                "Scripted model: replies here follow a script, not a real model."
            </p>
        </Show>
        <header class="flex h-[52px] shrink-0 items-center gap-2 border-b border-line px-3 md:px-[18px]">
            {children()}
        </header>
    }
    .into_any()
}

/// A page that is one scrolling column.
#[component]
pub fn Page(
    #[prop(into)] title: TextProp,
    /// The page's main button; "New task" by default.
    #[prop(optional)]
    action: Option<AnyView>,
    children: Children,
) -> impl IntoView {
    let heading = title.clone();
    view! {
        <Header title>
            <h1 class="flex-1 truncate text-[15px] font-semibold">{move || heading.get()}</h1>
            <SearchButton />
            {action.unwrap_or_else(|| view! { <NewTaskButton /> }.into_any())}
        </Header>
        <div class="relative min-h-0 flex-1 overflow-y-auto" data-scroller="">
            <div class="mx-auto flex max-w-[800px] flex-col gap-6 px-3 py-5 md:px-5 md:py-7">{children()}</div>
        </div>
    }
    .into_any()
}

#[component]
pub fn SearchButton() -> impl IntoView {
    let shell = shell();
    view! {
        <button
            type="button"
            class="btn font-normal text-muted max-lg:px-2 lg:w-[260px]"
            on:click=move |_| shell.overlay.set(Some(Overlay::Palette))
        >
            {icon(lu::LuSearch)}
            <span class="flex-1 text-left max-lg:sr-only">"Search or jump to"</span>
            <kbd class="max-lg:hidden" aria-hidden="true">
                "Ctrl K"
            </kbd>
        </button>
    }
    .into_any()
}

#[component]
pub fn NewTaskButton() -> impl IntoView {
    let shell = shell();
    view! {
        <a href=move || shell.new_task_href() class="btn btn-primary">
            {icon(lu::LuPlus)}
            "New task"
            <kbd class="max-md:hidden" aria-hidden="true">
                "N"
            </kbd>
        </a>
    }
    .into_any()
}

pub fn problem_page(fault: impl Into<Fault>) -> AnyView {
    let Fault { code, message, .. } = fault.into();
    #[cfg(feature = "ssr")]
    if let Ok(status) = axum::http::StatusCode::from_u16(code.http_status()) {
        expect_context::<leptos_axum::ResponseOptions>().set_status(status);
    }
    let title = if code == ErrorCode::NotFound { "Not found" } else { "This did not load" };
    view! {
        <Page title>
            <Empty glyph=lu::LuTriangleAlert title=message>
                <a href=shell().href("/") class="btn">
                    "Go to the board"
                </a>
            </Empty>
        </Page>
    }
    .into_any()
}

/// Links through a list whose cursor is `after` in the address.
#[component]
pub fn Pager(next: Memo<Option<i64>>) -> impl IntoView {
    let shell = shell();
    let link = move |label, after: Option<i64>| {
        let href = shell.here_with(&[("after", after.map(|after| after.to_string()))]);
        let to_top = |_| find("[data-scroller]").iter().for_each(|scroller| scroller.set_scroll_top(0));
        view! {
            <a href=href class="btn" on:click=to_top>
                {label}
            </a>
        }
    };
    view! {
        <div class="flex justify-center gap-2">
            {move || shell.query::<i64>("after").map(|_| link("First page", None))}
            {move || next.get().map(|next| link("Next page", Some(next)))}
        </div>
    }
    .into_any()
}
