//! A stretch of a diff, with each comment under its line.

use std::ops::Range;

use leptos::prelude::*;
use muster_model::{Comment, LineKind, Side, text};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

use super::{
    Sheet,
    comments::{self, Anchor},
    fetch::{Line, Stretch},
};
use crate::{
    transcript::coloured,
    ui::{is_enter, part},
};

/// As much of a line as the engine keeps with a comment.
const QUOTE_CHARS: usize = 300;

fn quote_of(line: &Line) -> String {
    text::headline(&line.text(), QUOTE_CHARS)
}

/// The line that still reads as quoted, nearest to where it was. A blank line cannot be followed.
fn locate(lines: &[Line], side: Side, number: u32, quote: &str) -> Option<usize> {
    let distances = lines.iter().enumerate().filter_map(|(index, line)| {
        let distance = line.number?.abs_diff(number);
        (line.side() == side && (distance == 0 || !quote.is_empty()) && quote_of(line) == quote)
            .then_some((distance, index))
    });
    distances.min().map(|(_, index)| index)
}

pub(super) fn view(sheet: Sheet, path: String, stretch: Memo<Stretch>) -> AnyView {
    let path = StoredValue::new(path);
    let anchor_at = move |index: usize| {
        let stretch = stretch.read_untracked();
        let line = stretch.lines.get(index)?;
        Some(Anchor { path: path.get_value(), side: line.side(), line: line.number?, quote: quote_of(line) })
    };
    let placed = Memo::new(move |_| {
        let place = |comment: &Comment| {
            (locate(&stretch.read().lines, comment.side, comment.line, &comment.quote), comment.clone())
        };
        sheet.comments.read().iter().filter(|comment| comment.path == *path.read_value()).map(place).collect::<Vec<_>>()
    });
    // Whether a comment is being written in this file, and on which line if that shows.
    let writing = Memo::new(move |_| {
        let anchor = sheet.draft.anchor.get().filter(|anchor| anchor.path == *path.read_value())?;
        Some(locate(&stretch.read().lines, anchor.side, anchor.line, &anchor.quote))
    });
    let (has_editor, split) =
        (part(writing, Option::is_some), part(writing, |writing| writing.flatten().map_or(0, |index| index + 1)));
    let comments_at = move |place: Option<usize>| {
        let here =
            placed.read().iter().filter(|(at, _)| *at == place).map(|(_, comment)| comment.clone()).collect::<Vec<_>>();
        here.into_iter().map(|comment| comments::card(sheet.task_id, comment, place.is_none())).collect_view()
    };
    let draw = move |range: Range<usize>| {
        let stretch = stretch.read();
        let entrance = stretch.lines.iter().position(|line| line.number.is_some());
        let lines = stretch.lines.iter().enumerate().take(range.end).skip(range.start);
        lines.map(|(index, each)| (line(index, each, entrance == Some(index)), comments_at(Some(index)))).collect_view()
    };

    let pick = move |event: &web_sys::Event| {
        let index = event_target::<Element>(event).get_attribute("data-line")?.parse().ok()?;
        anchor_at(index).map(|anchor| sheet.draft.open(anchor))
    };
    let on_key = move |event: web_sys::KeyboardEvent| {
        if is_enter(&event) && pick(&event).is_some() || step(&event).is_some() {
            event.prevent_default();
        }
    };
    let current = Callback::new(move |()| writing.get().flatten().and_then(anchor_at));
    // The editor lies between two halves, so that it keeps its text and focus while they are drawn again.
    view! {
        <div class="diff" on:click=move |event| pick(&event).unwrap_or_default() on:keydown=on_key>
            {move || comments_at(None)}
            {move || draw(0..split.get())}
            {move || has_editor.get().then(|| untrack(|| comments::editor(sheet, Some(current))))}
            {move || draw(split.get()..usize::MAX)}
        </div>
    }
    .into_any()
}

/// A file is one stop for Tab, at its `entrance`; the arrow keys go on from there.
fn line(index: usize, line: &Line, entrance: bool) -> AnyView {
    let (sign, which) = match line.kind {
        LineKind::Added => ('+', "added line"),
        LineKind::Removed => ('−', "removed line"),
        _ => (' ', "line"),
    };
    let button = line.number.map(|number| {
        view! {
            <button
                type="button"
                tabindex=if entrance { "0" } else { "-1" }
                aria-label=format!("Comment on {which} {number}")
                data-line=index
                data-gutter=format!("{number} {sign}")
            ></button>
        }
    });
    view! {
        <div class="mono" data-change=line.kind.to_string()>
            {button}
            {coloured(line.spans.clone())}
        </div>
    }
    .into_any()
}

fn step(event: &web_sys::KeyboardEvent) -> Option<()> {
    let neighbour = match event.key().as_str() {
        "ArrowDown" => Element::next_element_sibling,
        "ArrowUp" => Element::previous_element_sibling,
        _ => return None,
    };
    let row = Some(event_target::<Element>(event)).filter(|button| button.has_attribute("data-line"))?.parent_element();
    let mut rows = std::iter::successors(row, neighbour).skip(1);
    rows.find_map(|row| row.query_selector("[data-line]").ok()?)?.unchecked_into::<HtmlElement>().focus().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_follows_its_line_and_never_takes_another() {
        let line = |(number, text): (u32, &str)| Line {
            kind: LineKind::Added,
            number: Some(number),
            spans: vec![(None, text.into())],
        };
        let lines = [(1, "}"), (2, ""), (3, "  moved"), (9, "}")].map(line);
        assert_eq!(locate(&lines, Side::New, 1, "moved"), Some(2));
        assert_eq!(locate(&lines, Side::New, 7, "}"), Some(3));
        assert_eq!(locate(&lines, Side::New, 2, ""), Some(1));
        assert_eq!(locate(&lines, Side::New, 3, ""), None);
        assert_eq!(locate(&lines, Side::New, 3, "rewritten"), None);
        assert_eq!(locate(&lines, Side::Old, 3, "moved"), None);
    }
}
