//! Sending all the comments to the agent, as one review.

use leptos::prelude::*;
use muster_model::ReviewInput;

use super::{Sheet, comments};
use crate::{
    api,
    review::Reviewing,
    shell::shell,
    ui::{Buttons, Dialog, Form, Submission, SubmitButton, TextArea, focus_soon, forget, is_submit, keep_draft, rows},
};

pub(super) fn dialog(reviewing: Reviewing, sheet: Sheet, open: RwSignal<bool>) -> AnyView {
    let (shell, id, submission) = (shell(), reviewing.id, Submission::new("review"));
    let (text, commit) = (RwSignal::new(String::new()), StoredValue::new(reviewing.seen_commit()));
    let key = move || reviewing.draft_key("review");
    keep_draft(key(), move || Some(text.get()).filter(|text| !text.is_empty()), move |saved| text.set(saved));
    focus_soon(format!("#{}", submission.field_id("text")));
    let submit = move || {
        let review = ReviewInput { text: text.get_untracked(), commit: commit.get_value() };
        submission.send(api::send_review(id, review), move |_| {
            forget(&key());
            open.set(false);
            shell.toasts.done("Your review is on its way to the agent", None);
            shell.live.refresh();
        });
    };
    let about = move || match (sheet.draft.has_text(), sheet.comments.read().is_empty()) {
        (true, _) => "The comment that you are still writing is not part of this review until you add it.",
        (_, true) => "There are no line comments yet. To write one, press a line's number in the diff.",
        (_, false) => "These comments go to the agent as one follow-up.",
    };
    view! {
        <Dialog title="Request changes" links_close=true on_close=move || open.set(false)>
            <div on:keydown=move |event| is_submit(&event).then(submit).unwrap_or_default()>
                <Form submission on_submit=submit>
                    <p class="text-muted">{about}</p>
                    <Show when=move || !sheet.comments.read().is_empty()>
                        <div class="flex flex-col gap-2">
                            {rows(
                                sheet.comments,
                                |comment| comment.id,
                                move |comment| comments::card(id, comment.get_untracked(), true),
                            )}
                        </div>
                    </Show>
                    <TextArea
                        name="text"
                        label="Summary"
                        value=text
                        hint="About the change as a whole. Optional if there are comments."
                    />
                    <Buttons>
                        <span class="flex-1"></span>
                        <SubmitButton label="Send review" />
                    </Buttons>
                </Form>
            </div>
        </Dialog>
    }
    .into_any()
}
