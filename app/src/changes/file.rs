//! One changed file. Its diff is read, and read again, only while it is on screen or nearly so.

use icondata_lu as lu;
use leptos::{html, prelude::*};
use muster_model::{ChangedFile, DiffQuery, FileStatus};

use super::{
    Sheet,
    fetch::{diff_query, is_long, read_stretch},
    lines,
    tree::status_mark,
};
use crate::{
    review::line_counts,
    shell::{follow, refetches},
    ui::{Mark, Tone, icon, part},
};

pub(super) fn view(sheet: Sheet, path: String) -> AnyView {
    let (initial, first) = sheet.listing.with_untracked(|listing| {
        let place =
            listing.changes.files.iter().position(|file| file.path == path).expect("the key came from the list");
        (listing.changes.files[place].clone(), listing.first.get(place).cloned())
    });
    // A file may be asked to update once more after it has left the list.
    let file = part(sheet.listing, move |listing| {
        listing.changes.files.iter().find(|file| file.path == initial.path).unwrap_or(&initial).clone()
    });
    let (panel, open) = (NodeRef::<html::Article>::new(), RwSignal::new(!is_long(&file.read_untracked())));
    let (stretch, problem) = (RwSignal::new(first), RwSignal::new(None::<String>));
    // Where each stretch after the first began, up to the one that shows.
    let cursors = RwSignal::new(Vec::<u64>::new());

    // The panel has no place on the page until it has been drawn.
    let drawn = RwSignal::new(false);
    Effect::new(move || {
        request_animation_frame(move || {
            drawn.try_set(true);
        })
    });
    let wanted = Memo::new(move |last: Option<&Option<DiffQuery>>| {
        sheet.moved.track();
        let query = diff_query(&sheet.listing.read().changes, &file.read(), cursors.read().last().copied());
        let near = drawn.get() && open.get() && panel.get().is_some_and(|panel| is_near(&panel));
        if near { Some(query) } else { last.cloned().flatten() }
    });
    let read = StoredValue::new(None::<DiffQuery>);
    let fetch = move || {
        let query = wanted.get();
        async move {
            let query = query.filter(|query| read.try_with_value(|read| read.as_ref() != Some(query)) == Some(true))?;
            Some((read_stretch(sheet.task_id, query.clone()).await, query))
        }
    };
    follow(refetches(fetch), move |answer| {
        let Some((reply, query)) = answer.filter(|_| !stretch.is_disposed()) else { return };
        problem.set(reply.as_ref().err().map(|fault| fault.message.clone()));
        if let Ok(fresh) = reply {
            read.set_value(Some(query));
            stretch.set(Some(fresh));
            look_again(sheet);
        }
    });
    Effect::watch(move || open.get(), move |_, _, _| look_again(sheet), false);

    let shown = Memo::new(move |_| stretch.get().filter(|_| open.get()).unwrap_or_default());
    let remark = move || {
        let file = file.read();
        match (open.get(), stretch.read().as_ref()) {
            (false, _) => None,
            _ if file.binary => Some("This is a binary file, so there are no lines to show."),
            (_, None) => Some("Loading…"),
            (_, Some(stretch)) if stretch.too_large && stretch.next.is_none() => {
                Some("The rest of this diff is too large to show. Use git to see it.")
            }
            (_, Some(stretch)) if !stretch.lines.is_empty() => None,
            _ if file.status == FileStatus::Renamed => Some("Renamed, with no other change."),
            _ => Some("There are no lines to show."),
        }
    };
    let turn = move |label: &'static str, next: Option<u64>| {
        let go = move |_| {
            cursors.update(|cursors| match next {
                Some(next) if cursors.last() == Some(&next) => {}
                Some(next) => cursors.push(next),
                None => drop(cursors.pop()),
            });
            panel.get_untracked().iter().for_each(|panel| panel.scroll_into_view());
        };
        wide_button(label, go)
    };
    view! {
        <article
            node_ref=panel
            class="panel file"
            aria-label=path.clone()
            tabindex="-1"
            data-file=""
            data-flagged=move || file.read().flag.is_some()
        >
            <h2>
                <button
                    type="button"
                    aria-expanded=move || open.get().to_string()
                    on:click=move |_| open.set(!open.get_untracked())
                >
                    {move || heading(&file.read())}
                </button>
            </h2>
            {move || (open.get() && !cursors.read().is_empty()).then(|| turn("Earlier lines", None))}
            {lines::view(sheet, path.clone(), shown)}
            {move || shown.read().next.map(|next| turn("Later lines", Some(next)))}
            {move || remark().map(|remark| view! { <p class="p-6 text-center text-xs text-muted">{remark}</p> })}
            {move || problem.get().map(|text| Mark::problem(text).note())}
            {move || {
                (!open.get() && stretch.read().is_none() && is_long(&file.read()))
                    .then(|| wide_button("Show this long diff", move |_| open.set(true)))
            }}
        </article>
    }
    .into_any()
}

fn is_near(panel: &web_sys::HtmlElement) -> bool {
    let height = document().document_element().map_or(0, |root| root.client_height());
    let edges = panel.get_bounding_client_rect();
    edges.height() > 0.0 && edges.bottom() > 0.0 && edges.top() < 1.5 * f64::from(height)
}

/// A file that changes its height moves the others.
fn look_again(sheet: Sheet) {
    request_animation_frame(move || {
        if !sheet.moved.is_disposed() {
            sheet.moved.notify();
        }
    });
}

fn wide_button(label: &'static str, press: impl Fn(web_sys::MouseEvent) + 'static) -> AnyView {
    view! {
        <button type="button" class="btn btn-quiet w-full text-xs" on:click=press>
            {label}
        </button>
    }
    .into_any()
}

fn heading(file: &ChangedFile) -> AnyView {
    view! {
        {icon(lu::LuChevronRight)}
        <code class="min-w-[50%] flex-1 wrap-anywhere">
            {file.old_path.as_ref().map(|old| view! { <span class="text-muted">{format!("{old} → ")}</span> })}
            {file.path.clone()}
        </code>
        {file.flag.map(|flag| Mark::new(Tone::Ask, lu::LuTriangleAlert, flag.label()).badge())}
        {(file.status != FileStatus::Modified)
            .then(|| view! { <span class="tag">{status_mark(file.status).text}</span> })}
        {(file.added + file.removed > 0).then(|| line_counts(file.added, file.removed))}
    }
    .into_any()
}
