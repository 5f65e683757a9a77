//! Writing a line comment, and showing one that waits to be sent.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Comment, Id, NewComment, Side};
use serde::{Deserialize, Serialize};

use super::Sheet;
use crate::{
    api,
    shell::shell,
    ui::{Buttons, Form, Submission, SubmitButton, TextArea, find, focus_soon, icon, is_submit, keep_draft},
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub path: String,
    pub side: Side,
    pub line: u32,
    pub quote: String,
}

/// The one comment that is being written. Picking another line takes its text along.
#[derive(Clone, Copy)]
pub struct Draft {
    pub anchor: RwSignal<Option<Anchor>>,
    text: RwSignal<String>,
}

impl Draft {
    pub fn new(key: String) -> Self {
        let draft = Self { anchor: RwSignal::new(None), text: RwSignal::new(String::new()) };
        keep_draft(
            key,
            move || Some((draft.anchor.get(), draft.text.get())).filter(|(_, text)| !text.is_empty()),
            move |(anchor, text)| {
                draft.anchor.set(anchor);
                draft.text.set(text);
            },
        );
        draft
    }

    pub fn path(self) -> Option<String> {
        self.anchor.get().map(|anchor| anchor.path)
    }

    pub fn has_text(self) -> bool {
        !self.text.read().is_empty()
    }

    pub fn open(self, anchor: Anchor) {
        self.anchor.set(Some(anchor));
        focus_soon("[data-editor] textarea".to_owned());
    }

    /// Hands the focus back to the line.
    fn close(self) {
        let above = find("[data-editor]").and_then(|editor| editor.previous_element_sibling());
        let mut rows = std::iter::successors(above, web_sys::Element::previous_element_sibling);
        if let Some(button) = rows.find_map(|row| row.query_selector("[data-line]").ok()?)
            && let (Some(index), Ok(Some(file))) = (button.get_attribute("data-line"), button.closest("[data-file]"))
        {
            request_animation_frame(move || {
                if let Ok(Some(button)) = file.query_selector(&format!("[data-line='{index}']")) {
                    let _ = wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>(button).focus();
                }
            });
        }
        self.anchor.set(None);
        self.text.set(String::new());
    }
}

/// `current` says where the line is now, if it shows.
pub(super) fn editor(sheet: Sheet, current: Option<Callback<(), Option<Anchor>>>) -> AnyView {
    let (shell, draft, submission) = (shell(), sheet.draft, Submission::new("comment"));
    let shown = move || current.and_then(|current| current.run(()));
    let submit = move || {
        if let Some(Anchor { path, side, line, quote }) = untrack(|| shown().or(draft.anchor.get())) {
            let comment = NewComment { path, side, line, quote, text: draft.text.get_untracked() };
            submission.send(api::add_comment(sheet.task_id, comment), move |_| {
                draft.close();
                shell.live.refresh();
            });
        }
    };
    let on_key = move |event: web_sys::KeyboardEvent| {
        if is_submit(&event) {
            submit();
        } else if event.key() == "Escape" && !untrack(|| draft.has_text()) {
            draft.close();
        }
    };
    let origin = move || {
        let Anchor { path, side, line, quote } = draft.anchor.get().filter(|_| shown().is_none())?;
        Some(quotation(format!("{path}, {}", line_name(side, line)).into_any(), quote))
    };
    view! {
        <div class="comment" data-editor="" on:keydown=on_key>
            {origin}
            <Form submission on_submit=submit>
                <TextArea
                    name="text"
                    label="Comment"
                    value=draft.text
                    placeholder="What should change here?"
                    bare=true
                />
                <Buttons>
                    <span class="flex-1 text-xs text-muted">
                        <kbd class="max-md:hidden">"Ctrl Enter"</kbd>
                    </span>
                    <button type="button" class="btn" on:click=move |_| draft.close()>
                        "Cancel"
                    </button>
                    <SubmitButton label="Add comment" />
                </Buttons>
            </Form>
        </div>
    }
    .into_any()
}

fn line_name(side: Side, line: u32) -> String {
    format!("{} {line}", if side == Side::Old { "removed line" } else { "line" })
}

fn quotation(place: AnyView, quote: String) -> AnyView {
    view! {
        <p class="text-xs text-muted wrap-anywhere">{place}</p>
        <pre class="well mb-1.5 mt-1 empty:hidden">{quote}</pre>
    }
    .into_any()
}

/// `apart`: it is not under its line, so it says which that is.
pub fn card(task_id: Id, comment: Comment, apart: bool) -> AnyView {
    let (shell, Comment { id, path, side, line, quote, text, .. }) = (shell(), comment);
    let name = line_name(side, line);
    let label = format!("Delete the comment on {name}");
    let place = view! {
        <a href=super::file_href(shell, task_id, &path) class="underline">
            {format!("{path}, {name}")}
        </a>
    };
    view! {
        <div class="comment flex items-start gap-2" role="note">
            <div class="min-w-0 flex-1">
                {apart.then(|| quotation(place.into_any(), quote))}
                <p class="whitespace-pre-wrap wrap-anywhere">{text}</p>
            </div>
            <span class="tag shrink-0">"Not sent"</span>
            <button
                type="button"
                class="btn btn-quiet btn-small btn-square -my-1"
                aria-label=label
                on:click=move |_| shell.act(api::delete_comment(task_id, id))
            >
                {icon(lu::LuTrash2)}
            </button>
        </div>
    }
    .into_any()
}
