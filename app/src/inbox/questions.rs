//! An agent's questions, as a form.

use leptos::prelude::*;
use muster_model::{Answer, Decision, Id, Question};

use crate::ui::{Buttons, Choice, Form, Group, Submission, SubmitButton, forget, keep_draft};

#[derive(Clone, Copy)]
struct Reply {
    picked: RwSignal<Vec<String>>,
    own_words: RwSignal<String>,
}

#[component]
pub fn Questions(id: Id, questions: Vec<Question>, submission: Submission, send: Callback<Answer>) -> impl IntoView {
    let new_reply = |_| Reply { picked: RwSignal::default(), own_words: RwSignal::default() };
    let replies: Vec<Reply> = questions.iter().map(new_reply).collect();
    let (key, typed) = (move || format!("muster.answer.{id}"), StoredValue::new(replies.clone()));
    keep_draft(
        key(),
        move || {
            let words: Vec<String> = typed.read_value().iter().map(|reply| reply.own_words.get()).collect();
            words.iter().any(|words| !words.is_empty()).then_some(words)
        },
        move |saved| typed.read_value().iter().zip(saved).for_each(|(reply, words)| reply.own_words.set(words)),
    );
    let fields = (questions.into_iter().zip(replies.clone()).enumerate())
        .map(|(index, (question, reply))| field(submission.field_id(&index.to_string()), question, reply))
        .collect_view();
    let submit = move || {
        let answer = |reply: &Reply| {
            let own_words = Some(reply.own_words.get_untracked()).filter(|words| !words.trim().is_empty());
            reply.picked.get_untracked().into_iter().chain(own_words).collect()
        };
        forget(&key());
        send.run(Answer { answers: replies.iter().map(answer).collect(), ..Answer::default() });
    };
    view! {
        <Form submission on_submit=submit>
            <Group name="answers">
                <div class="flex flex-col gap-4">{fields}</div>
            </Group>
            <Buttons>
                <SubmitButton label="Send answer" />
                <button type="button" class="btn" on:click=move |_| send.run(Answer::decided(Decision::Deny))>
                    "Decline"
                </button>
            </Buttons>
        </Form>
    }
    .into_any()
}

fn field(group: String, Question { text, choices, multiple, free_text }: Question, reply: Reply) -> AnyView {
    let placeholder = if choices.is_empty() { "Your answer" } else { "Something else" };
    let choice = |muster_model::Choice { label, description }| {
        let value = StoredValue::new(label.clone());
        let checked = Signal::derive(move || reply.picked.read().contains(&value.read_value()));
        let pick = move || match (multiple, checked.get_untracked()) {
            (true, true) => reply.picked.write().retain(|picked| *picked != *value.read_value()),
            (true, false) => reply.picked.write().push(value.get_value()),
            (false, _) => {
                reply.picked.set(vec![value.get_value()]);
                reply.own_words.set(String::new());
            }
        };
        view! { <Choice group=group.clone() label about=description checked multiple on_pick=pick /> }
    };
    let write = move |event| {
        reply.own_words.set(event_target_value(&event));
        if !multiple {
            reply.picked.set(Vec::new());
        }
    };
    let own_words = free_text.then(|| {
        view! {
            <input
                class="control"
                aria-label=placeholder
                placeholder=placeholder
                prop:value=reply.own_words
                on:input=write
            />
        }
    });
    view! {
        <fieldset class="flex min-w-0 flex-col gap-1.5">
            <legend class="mb-2 whitespace-pre-wrap text-sm wrap-anywhere">{text}</legend>
            {choices.into_iter().map(choice).collect_view()}
            {own_words}
        </fieldset>
    }
    .into_any()
}
