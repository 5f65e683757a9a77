//! The sidebar (a bottom bar on phones) and all that floats above a page.

use icondata_core::Icon as Glyph;
use icondata_lu as lu;
use leptos::prelude::*;

use super::{
    Boot, Overlay, Shell,
    load::{follow, refetches},
    shell,
    shortcuts::{self, ShortcutsDialog},
};
use crate::{
    api,
    search::Palette,
    task::TaskDialogs,
    ui::{Clock, Tone, avatar, icon, rows},
};

pub const SECTIONS: [(&str, &str, Glyph); 5] = [
    ("Inbox", "/inbox", lu::LuInbox),
    ("Board", "/", lu::LuSquareKanban),
    ("Agents", "/agents", lu::LuBot),
    ("Projects", "/projects", lu::LuFolder),
    ("Settings", "/settings", lu::LuSettings),
];

#[component]
pub fn Frame(boot: Boot, children: Children) -> impl IntoView {
    if cfg!(feature = "hydrate") {
        leptos::server_fn::client::set_server_url(boot.base_path.clone().leak());
    }
    let clock = Clock::provide(boot.now);
    let shell = Shell::new(boot.base_path, boot.overview);
    provide_context(shell);
    follow(refetches(api::overview), move |reply| {
        if let Some(overview) = reply.ok().filter(|overview| *overview != *shell.overview.read_untracked()) {
            shell.overview.set(overview);
        }
    });
    shortcuts::listen(shell);

    let overlay = move || {
        shell.overlay.get().map(|overlay| match overlay {
            Overlay::Palette => view! { <Palette /> }.into_any(),
            Overlay::Shortcuts => view! { <ShortcutsDialog /> }.into_any(),
        })
    };
    view! {
        <div class="flex h-dvh flex-col-reverse md:flex-row" data-hydrated=move || clock.in_browser.get()>
            <Sidebar />
            <main class="flex min-h-0 min-w-0 flex-1 flex-col">
                <div role="status">
                    <Show when=move || shell.live.lost.get()>
                        <p class="note justify-center rounded-none" data-tone=Tone::Ask.name()>
                            {icon(lu::LuWifiOff)}
                            "Connection lost. Reconnecting… Your agents carry on meanwhile."
                        </p>
                    </Show>
                </div>
                {children()}
                {shell.toasts.view()}
            </main>
        </div>
        <Show when=move || clock.in_browser.get()>
            <TaskDialogs />
            {overlay}
            {shell.confirmations.view()}
        </Show>
    }
    .into_any()
}

#[component]
pub fn Logo() -> impl IntoView {
    view! {
        <span class="flex items-center gap-2 text-[15px] font-bold">
            <span class="text-accent">{icon(lu::LuFlagTriangleRight)}</span>
            "Muster"
        </span>
    }
}

#[component]
fn Sidebar() -> impl IntoView {
    let shell = shell();
    let [inbox, board, agents, projects, settings] = SECTIONS.map(section);
    view! {
        <nav
            aria-label="Main"
            class="flex shrink-0 gap-0.5 border-line p-1 max-md:border-t md:w-[204px] md:flex-col md:border-r md:p-2.5"
        >
            <a href=shell.href("/") class="mb-2 hidden px-2 py-2.5 md:block">
                <Logo />
            </a>
            {inbox}
            {board}
            {agents}
            {projects}
            <div class="hidden min-h-0 flex-1 overflow-y-auto md:block">
                <AgentLoads />
            </div>
            {settings}
        </nav>
    }
    .into_any()
}

fn section((label, path, glyph): (&'static str, &'static str, Glyph)) -> AnyView {
    let shell = shell();
    let current = move || {
        let here = shell.path();
        let section = SECTIONS.iter().map(|(_, path, _)| *path).find(|path| *path != "/" && here.starts_with(path));
        (section.unwrap_or("/") == path).then_some("page")
    };
    let count = move || {
        let count = shell.overview.read().inbox_count;
        (path == "/inbox" && count > 0).then(|| {
            view! { <span class="count ml-auto max-md:absolute max-md:right-2 max-md:top-0.5">{count}</span> }
        })
    };
    view! {
        <a
            href=shell.href(path)
            aria-current=current
            class="item relative max-md:flex-col max-md:gap-0.5 max-md:py-1.5 max-md:text-xs"
        >
            {icon(glyph)}
            {label}
            {count}
        </a>
    }
    .into_any()
}

#[component]
fn AgentLoads() -> impl IntoView {
    let shell = shell();
    let loads = Memo::new(move |_| {
        let overview = shell.overview.read();
        overview.agents.iter().map(|load| (load.agent.id, load.agent.handle.clone(), load.running)).collect::<Vec<_>>()
    });
    let row = move |load: Memo<(i64, String, u32)>| {
        let id = load.read_untracked().0;
        let running =
            move || Some(load.read().2).filter(|running| *running > 0).map(|count| format!("{count} running"));
        view! {
            <a href=shell.href(format_args!("/?agent={id}")) class="item">
                {move || avatar(id, &load.read().1)}
                <span class="flex-1 truncate">{move || load.read().1.clone()}</span>
                <span class="shrink-0 text-xs text-busy">{running}</span>
            </a>
        }
        .into_any()
    };
    view! {
        <Show when=move || !loads.read().is_empty()>
            <p class="mb-1 mt-4 px-2 text-[11px] font-medium text-muted">"Tasks by agent"</p>
        </Show>
        {rows(loads, |load| load.0, row)}
    }
    .into_any()
}
