//! The Changes tab: a task's changed files, their diffs, and the comments on them.

mod comments;
mod fetch;
mod file;
mod lines;
#[cfg(feature = "ssr")]
mod paint;
mod send;
mod tree;

use std::time::Duration;

use fetch::{Listing, PAGE_FILES, Selection, read_listing};
use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Comment, Id};

use crate::{
    review::{Reviewing, size_line},
    shell::{Shell, load_part, shell},
    ui::{Empty, Mark, Tone, find_all, format, icon, part},
};

/// Nothing announces a change to a file, so a worktree with an agent in it is looked at this often.
const LOOK_EVERY: Duration = Duration::from_secs(2);

/// What the files share.
#[derive(Clone, Copy)]
struct Sheet {
    task_id: Id,
    listing: Memo<Listing>,
    comments: Memo<Vec<Comment>>,
    draft: comments::Draft,
    /// Other files may have come into view.
    moved: Trigger,
}

pub fn file_href(shell: Shell, task_id: Id, path: &str) -> String {
    format!("{}?tab=changes&path={}", shell.task_href(task_id), leptos_router::location::Url::escape(path))
}

pub fn view(reviewing: Reviewing) -> AnyView {
    let (shell, id, look) = (shell(), reviewing.id, Trigger::new());
    let reviewed = part(reviewing.review, |review| review.reviewed_commit.is_some());
    let selection = Memo::new(move |_| Selection {
        since_review: reviewed.get() && shell.query::<String>("since").is_some(),
        filter: shell.query("path").unwrap_or_default(),
        skip: shell.query("after").unwrap_or_default(),
    });
    let fetch = move || {
        look.track();
        read_listing(id, selection.get(), cfg!(feature = "ssr"))
    };
    load_part(fetch, move |listing| {
        let live = part(listing, |listing| listing.changes.live);
        Effect::new(move || {
            let tick = move || {
                if !document().hidden() {
                    look.notify();
                }
            };
            if let Some(Ok(timer)) = live.get().then(|| set_interval_with_handle(tick, LOOK_EVERY)) {
                on_cleanup(move || timer.clear());
            }
        });
        Effect::new(move || {
            let changes = &listing.read().changes;
            if !changes.live && !changes.to.is_empty() {
                reviewing.seen.set(Some(changes.to.clone()));
            }
        });
        let sheet = Sheet {
            task_id: id,
            listing,
            comments: part(reviewing.detail, |detail| detail.comments.clone()),
            draft: comments::Draft::new(reviewing.draft_key("comment")),
            moved: Trigger::new(),
        };
        let resizing =
            cfg!(feature = "hydrate").then(|| window_event_listener(leptos::ev::resize, move |_| sheet.moved.notify()));
        on_cleanup(move || resizing.into_iter().for_each(|listener| listener.remove()));
        let keys =
            part(listing, |listing| listing.changes.files.iter().map(|file| file.path.clone()).collect::<Vec<_>>());
        let adrift = Memo::new(move |_| sheet.draft.path().is_some_and(|path| !keys.read().contains(&path)));
        view! {
            {toolbar(reviewing, sheet, selection, reviewed)}
            <div class="flex min-h-0 flex-1 max-md:flex-col">
                {tree::view(listing)}
                <section
                    aria-label="Changes"
                    tabindex="0"
                    class="relative min-h-0 min-w-0 flex-1 overflow-y-auto outline-offset-[-2px]"
                    data-scroller=""
                    on:scroll=move |_| sheet.moved.notify()
                >
                    <div class="flex flex-col gap-3 p-3 md:p-4">
                        {move || adrift.get().then(|| untrack(|| comments::editor(sheet, None)))}
                        <For
                            each=move || keys.get()
                            key=String::clone
                            children=move |path| untrack(|| file::view(sheet, path))
                        /> {move || keys.read().is_empty().then(|| nothing(&selection.read(), live.get()))}
                        {pager(listing)}
                    </div>
                </section>
            </div>
        }
        .into_any()
    })
}

fn toolbar(reviewing: Reviewing, sheet: Sheet, selection: Memo<Selection>, reviewed: Memo<bool>) -> AnyView {
    let (shell, sending) = (shell(), RwSignal::new(false));
    let summary = part(sheet.listing, |listing| (listing.changes.size, listing.changes.live));
    let range = move |label: &'static str, since: bool| {
        let href = move || shell.here_with(&[("since", since.then(|| "review".to_owned())), ("after", None)]);
        view! {
            <a
                href=href
                class="item w-auto"
                aria-current=move || (selection.read().since_review == since).then_some("page")
            >
                {label}
            </a>
        }
    };
    let count = move || Some(sheet.comments.read().len()).filter(|count| *count > 0);
    view! {
        <div class="flex shrink-0 flex-wrap items-center gap-x-3 gap-y-1 border-b border-line px-3 py-2 text-xs md:pl-[22px] md:pr-4">
            {move || size_line(summary.get().0)} {move || summary.get().1.then(|| Mark::working("Live").badge())}
            <Show when=move || reviewed.get()>
                <span class="flex gap-1 max-md:order-last max-md:w-full">
                    {range("All changes", false)} {range("Since my last review", true)}
                </span>
            </Show>
            <button
                type="button"
                class="btn btn-small ml-auto"
                disabled=move || !reviewing.detail.read().task.has_started()
                on:click=move |_| sending.set(true)
            >
                {icon(lu::LuMessageSquare)}
                "Request changes"
                {move || count().map(|count| view! { <span class="count">{count}</span> })}
            </button>
        </div>
        {move || sending.get().then(|| untrack(|| send::dialog(reviewing, sheet, sending)))}
    }
    .into_any()
}

fn nothing(selection: &Selection, live: bool) -> AnyView {
    let (title, about) = match (selection.filter.is_empty(), selection.since_review, live) {
        (false, ..) => ("No changed file matches", "Clear the filter to see them all."),
        (_, true, _) => ("Nothing new since your review", "What the agent changes next shows here."),
        (.., true) => ("No changes yet", "Files show here as the agent changes them."),
        _ => ("No changes", "What the agent changes on the task's branch shows here."),
    };
    view! { <Empty glyph=lu::LuFileDiff title about /> }.into_any()
}

fn pager(listing: Memo<Listing>) -> AnyView {
    let shell = shell();
    let place =
        part(listing, |listing| (listing.skipped, listing.changes.files.len(), listing.matching, listing.unlisted));
    let link = move |label: &'static str, skip: usize| {
        let to_top = |_| find_all("[data-scroller]").iter().for_each(|scroller| scroller.set_scroll_top(0));
        view! {
            <a href=shell.here_with(&[("after", (skip > 0).then(|| skip.to_string()))]) class="btn" on:click=to_top>
                {label}
            </a>
        }
    };
    (move || {
        let (skipped, shown, matching, unlisted) = place.get();
        let [first, last, all] = [skipped + 1, skipped + shown, matching].map(|number| format::count(number as i64));
        let beyond = format!("Muster does not list the last {}. Use git.", format::counted(unlisted as i64, "file"));
        view! {
            {(shown < matching)
                .then(|| {
                    view! {
                        <div class="flex flex-wrap items-center justify-center gap-3">
                            {(skipped > 0).then(|| link("Previous files", skipped.saturating_sub(PAGE_FILES)))}
                            <span class="text-muted">{format!("{first} to {last} of {all}")}</span>
                            {(skipped + shown < matching).then(|| link("Next files", skipped + shown))}
                        </div>
                    }
                })}
            {(unlisted > 0).then(|| Mark::new(Tone::Ask, lu::LuTriangleAlert, beyond).note())}
        }
    })
    .into_any()
}
