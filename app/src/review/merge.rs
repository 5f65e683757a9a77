//! The dialog that merges. It is about the commit that the person had seen when it opened, whatever comes later.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{CheckStatus, MergeInput};

use super::{Reviewing, marks::check_mark, notices::flagged, short, size_line};
use crate::{
    api,
    ui::{
        Buttons, Choice, Dialog, Form, Group, Mark, Submission, SubmitButton, TextArea, Tone, focus_soon, is_submit,
        keep_draft,
    },
};

const RESOLVED: &str = "The agent resolved a conflict in this work. See that it kept the intent of both sides.";

pub fn dialog(reviewing: Reviewing, open: RwSignal<bool>) -> AnyView {
    let Reviewing { id, detail, review, shell, .. } = reviewing;
    let (submission, commit) = (Submission::new("merge"), StoredValue::new(reviewing.seen_commit()));
    let (message, overriding) = (RwSignal::new(detail.read().task.title.clone()), RwSignal::new(false));
    // It outlasts the dialog, since the queue may yet refuse the merge.
    let own_words = move || Some(message.get()).filter(|message| *message != detail.read_untracked().task.title);
    keep_draft(reviewing.draft_key("merge"), own_words, move |saved| message.set(saved));
    let failed = Memo::new(move |_| review.read().check_status() == Some(CheckStatus::Failed));
    let stale = Memo::new(move |_| review.read().commit != *commit.read_value());
    focus_soon(format!("#{}", submission.field_id("message")));
    let submit = move || {
        let override_checks = overriding.get_untracked() && failed.get_untracked();
        let input = MergeInput { commit: commit.get_value(), message: Some(message.get_untracked()), override_checks };
        submission.send(api::merge_task(id, input), move |_| {
            open.set(false);
            shell.live.refresh();
        });
    };
    let state = move || match stale.get() {
        true => view! {
            <span class="text-ask">"There is newer work than this."</span>
            <a href=reviewing.tab_href("changes") class="link">
                "See the changes"
            </a>
        }
        .into_any(),
        false => review.with(|review| (size_line(review.size), check_mark(review).line())).into_any(),
    };
    let cautions = move || {
        let (unsent, review) = (!detail.read().comments.is_empty(), review.read());
        (
            flagged(reviewing, &review.flagged),
            review.agent_resolved.then(|| Mark::new(Tone::Ask, lu::LuTriangleAlert, RESOLVED).note()),
            unsent.then(|| Mark::new(Tone::Ask, lu::LuMessageSquare, "You have comments that were not sent.").note()),
        )
    };
    view! {
        <Dialog
            title=format!("Merge into {}", reviewing.base_branch())
            links_close=true
            on_close=move || open.set(false)
        >
            <div on:keydown=move |event| is_submit(&event).then(submit).unwrap_or_default()>
                <Form submission on_submit=submit>
                    <p class="flex flex-wrap items-center gap-x-3 gap-y-1">
                        <code class="tag">{commit.get_value().as_deref().map(short)}</code>
                        {state}
                    </p>
                    {cautions}
                    <TextArea
                        name="message"
                        label="Commit message"
                        value=message
                        hint="It lands as one commit. If the base branch has moved, that is merged in first."
                    />
                    <Show when=move || failed.get()>
                        <Group name="override_checks">
                            <Choice
                                group="override"
                                label="Merge although the check failed"
                                about="No check runs before this merge."
                                multiple=true
                                checked=overriding
                                on_pick=move || overriding.set(!overriding.get_untracked())
                            />
                        </Group>
                    </Show>
                    <Buttons>
                        <span class="flex-1"></span>
                        <SubmitButton label="Squash and merge" />
                    </Buttons>
                </Form>
            </div>
        </Dialog>
    }
    .into_any()
}
