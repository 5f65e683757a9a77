//! Ways to divide a page.

use icondata_core::Icon as Glyph;
use leptos::prelude::*;

use super::icon;

#[component]
pub fn Section(
    title: &'static str,
    #[prop(optional)] about: Option<&'static str>,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="flex flex-col gap-3" aria-label=title>
            <div>
                <h2 class="text-sm font-semibold">{title}</h2>
                {about.map(|about| view! { <p class="mt-0.5 text-muted">{about}</p> })}
            </div>
            {children()}
        </section>
    }
    .into_any()
}

/// Says what a place is for while it has nothing in it. The children are the first action.
#[component]
pub fn Empty(
    glyph: Glyph,
    #[prop(into)] title: String,
    #[prop(optional)] about: Option<&'static str>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="mx-auto flex max-w-sm flex-col items-center gap-2 py-16 text-center">
            <span class="mb-1 rounded-xl bg-sunken p-3 text-lg text-muted">{icon(glyph)}</span>
            <h2 class="text-sm font-semibold wrap-anywhere">{title}</h2>
            {about.map(|about| view! { <p class="text-muted">{about}</p> })}
            <div class="mt-2">{children.map(|children| children())}</div>
        </div>
    }
    .into_any()
}

/// One line that opens. What is inside exists only while it is open.
#[component]
pub fn Fold(summary: AnyView, children: ChildrenFn) -> impl IntoView {
    let open = RwSignal::new(false);
    let details = NodeRef::<leptos::html::Details>::new();
    let read = move || open.set(details.get_untracked().is_some_and(|details| details.open()));
    // It may have been opened before the page was hydrated.
    Effect::new(read);
    view! {
        <details class="fold" node_ref=details on:toggle=move |_| read()>
            <summary>{summary}</summary>
            {move || open.get().then(|| view! { <div class="flex flex-col gap-1.5 pb-1 pl-5 pt-1">{children()}</div> })}
        </details>
    }
    .into_any()
}

#[component]
pub fn Tabs(children: Children) -> impl IntoView {
    view! {
        <nav
            aria-label="Views"
            class="flex shrink-0 gap-x-3.5 whitespace-nowrap md:gap-x-5 border-b border-line px-3 md:px-[22px]"
        >
            {children()}
        </nav>
    }
}

#[component]
pub fn Tab(href: String, #[prop(into)] current: Signal<bool>, children: Children) -> impl IntoView {
    view! {
        <a href=href class="tab" aria-current=move || current.get().then_some("page")>
            {children()}
        </a>
    }
}
