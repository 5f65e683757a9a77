//! Submitting a form, and putting a refusal beside the field that caused it.

use leptos::{context::Provider, prelude::*, task::spawn_local};
use muster_model::{Error, Id};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{Mark, find, focus_soon};
use crate::api::{Fault, Reply};

#[derive(Clone, Copy)]
pub struct Submission {
    /// Makes the ids of the form's fields unique on the page.
    id: StoredValue<String>,
    pub pending: RwSignal<bool>,
    pub fault: RwSignal<Option<Fault>>,
}

impl Submission {
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: StoredValue::new(id.into()), pending: RwSignal::new(false), fault: RwSignal::new(None) }
    }

    /// Sends `change` unless one is already under way. What was typed is never touched.
    pub fn send<T>(self, change: impl Future<Output = Reply<T>> + 'static, done: impl FnOnce(T) + 'static) {
        if self.pending.get_untracked() {
            return;
        }
        self.pending.set(true);
        self.fault.set(None);
        spawn_local(async move {
            let reply = change.await;
            // The form may be gone by now.
            if self.pending.try_set(false).is_none() {
                match reply {
                    Ok(value) => done(value),
                    Err(fault) => self.refuse(fault),
                }
            }
        });
    }

    pub fn refuse(self, mut fault: Fault) {
        let selector = fault.field.as_ref().map(|name| format!("[id='{}']", self.field_id(name)));
        match selector.and_then(|selector| Some((find(&selector)?, selector))) {
            Some((field, selector)) => {
                if let Ok(Some(fold)) = field.closest("details") {
                    let _ = fold.set_attribute("open", "");
                }
                focus_soon(selector);
            }
            None => fault.field = None,
        }
        self.fault.set(Some(fault));
    }

    pub fn field_id(self, name: &str) -> String {
        format!("{}-{name}", self.id.read_value().as_str())
    }

    pub(super) fn problem_at(self, name: Option<&str>) -> Option<String> {
        self.fault.read().as_ref().filter(|fault| fault.field.as_deref() == name).map(|fault| fault.message.clone())
    }

    /// Takes a field's error away once the person starts to correct it.
    pub fn edited(self, name: &str) {
        if untrack(|| self.problem_at(Some(name))).is_some() {
            self.fault.set(None);
        }
    }
}

#[component]
pub fn Form(submission: Submission, #[prop(into)] on_submit: Callback<()>, children: Children) -> impl IntoView {
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        on_submit.run(());
    };
    view! {
        // With this method, a submit before hydration sends nothing and loses nothing.
        <form method="dialog" novalidate class="flex flex-col gap-4" on:submit=submit>
            <Provider value=submission>{children()}</Provider>
        </form>
    }
    .into_any()
}

/// The form's buttons, under any refusal that belongs to no field.
#[component]
pub fn Buttons(children: Children) -> impl IntoView {
    view! {
        <FormProblem />
        <div class="flex flex-wrap items-center gap-2">{children()}</div>
    }
    .into_any()
}

/// The buttons of a page that creates something or, given its `id`, saves or deletes it.
#[component]
pub fn RecordButtons(
    id: Option<Id>,
    create: &'static str,
    delete: &'static str,
    #[prop(into)] on_delete: Callback<(Id,)>,
    cancel: String,
) -> impl IntoView {
    let delete = id.map(|id| {
        view! {
            <button type="button" class="btn ml-auto text-bad" on:click=move |_| on_delete.run((id,))>
                {delete}
            </button>
        }
    });
    view! {
        <Buttons>
            <SubmitButton label=if id.is_some() { "Save" } else { create } />
            <a href=cancel class="btn">
                "Cancel"
            </a>
            {delete}
        </Buttons>
    }
    .into_any()
}

#[component]
pub fn FormProblem() -> impl IntoView {
    let submission: Submission = expect_context();
    move || submission.problem_at(None).map(|text| view! { <div role="alert">{Mark::problem(text).note()}</div> })
}

#[component]
pub fn SubmitButton(#[prop(into)] label: TextProp) -> impl IntoView {
    let pending = expect_context::<Submission>().pending;
    view! {
        <button type="submit" class="btn btn-primary" aria-busy=move || pending.get().to_string()>
            {move || pending.get().then(super::spinner)}
            {move || label.get()}
        </button>
    }
    .into_any()
}

/// A whole number from a field; `None` if it is blank.
pub fn optional_number(field: &str, text: &str) -> Result<Option<u32>, Error> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(|text| number(field, text)).transpose()
}

pub fn number(field: &str, text: &str) -> Result<u32, Error> {
    text.trim().parse().map_err(|_| Error::invalid(field, "Enter a whole number, such as 4."))
}

/// `typed`, with each field that is still as it was `opened` taken from the record as it is `now`. Otherwise a form
/// that has stood open would undo changes made elsewhere, such as a rule that was revoked.
pub fn without_stale_fields<T: Serialize + DeserializeOwned>(typed: T, opened: &T, now: &impl Serialize) -> T {
    let (mut merged, opened, mut now) = (json!(typed), json!(opened), json!(now));
    for (name, value) in merged.as_object_mut().into_iter().flatten() {
        if let Some(current) = now.get_mut(name).filter(|_| *value == opened[name]) {
            *value = current.take();
        }
    }
    serde_json::from_str(&merged.to_string()).unwrap_or(typed)
}
