//! Steering a running agent, or following up on a finished turn.

use leptos::prelude::*;
use muster_model::{NewMessage, TaskDetail, TaskStatus};

use super::prompt_box::{Images, PromptBox};
use crate::{
    api,
    shell::shell,
    ui::{Form, FormProblem, Submission, is_enter, keep_draft, part, spending_draft},
};

#[component]
pub fn Composer(detail: Memo<TaskDetail>, draft_key: String, sent: Trigger) -> impl IntoView {
    let shell = shell();
    let id = detail.read_untracked().task.id;
    let submission = Submission::new("composer");
    let (text, images) = (RwSignal::new(String::new()), Images::new(submission, Vec::new()));

    let draft_key = StoredValue::new(draft_key);
    keep_draft(
        draft_key.get_value(),
        move || Some((text.get(), images.ids.get())).filter(|(text, ids)| !text.is_empty() || !ids.is_empty()),
        move |(saved, ids)| {
            text.set(saved);
            images.ids.set(ids);
        },
    );

    let send = move || match images.settled() {
        Err(error) => submission.refuse(error.into()),
        Ok(attachment_ids) => {
            let message = NewMessage { text: text.get_untracked(), attachment_ids };
            submission.send(spending_draft(draft_key.get_value(), api::send_message(id, message.clone())), move |_| {
                // Whatever was typed meanwhile is the start of the next message.
                text.update(|text| *text = text.strip_prefix(&message.text).unwrap_or(text).to_owned());
                images.ids.write().retain(|id| !message.attachment_ids.contains(id));
                sent.notify();
                shell.live.refresh();
            });
        }
    };
    let on_key = move |event: web_sys::KeyboardEvent| {
        // A phone's keyboard has no Shift Enter, so there Enter stays a new line.
        let touch = window().match_media("(pointer: coarse)").ok().flatten().is_some_and(|query| query.matches());
        let in_text = event_target::<web_sys::Element>(&event).tag_name() == "TEXTAREA";
        if in_text && is_enter(&event) && !event.shift_key() && !touch {
            event.prevent_default();
            send();
        }
    };
    let wording = part(detail, |detail| match detail.task.status {
        TaskStatus::Running if detail.agent.backend.steers() => {
            ("Steer the agent or ask for more…", "Joins the turn in progress")
        }
        TaskStatus::Running => ("Ask for more…", "Is sent when this turn ends"),
        TaskStatus::Backlog | TaskStatus::Queued => ("Add to the task…", "Is sent when the task runs"),
        _ => ("Ask for more…", "Starts a new turn in this conversation"),
    });
    view! {
        <div class="mx-auto w-full max-w-[800px] shrink-0 px-3 pb-3 md:px-5 md:pb-6" on:keydown=on_key>
            <Form submission on_submit=send>
                <FormProblem />
                <PromptBox name="text" label="Follow-up" placeholder=move || wording.get().0 text images>
                    <span class="flex-1 truncate text-right text-xs text-muted">{move || wording.get().1}</span>
                    <button type="submit" class="btn btn-small" class=("btn-primary", move || !text.read().is_empty())>
                        "Send"
                    </button>
                </PromptBox>
            </Form>
        </div>
    }
    .into_any()
}
