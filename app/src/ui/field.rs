//! A form's fields. `name` is the one that the engine's errors use.

use leptos::{html, prelude::*};

use super::{Submission, with_code};

/// What ties a control to its label, hint and error.
#[derive(Clone, Copy)]
struct Wiring {
    submission: Submission,
    name: &'static str,
}

impl Wiring {
    fn new(name: &'static str) -> Self {
        Self { submission: expect_context(), name }
    }

    fn id(self) -> String {
        self.submission.field_id(self.name)
    }

    fn about_id(self) -> String {
        self.id() + "-about"
    }

    fn invalid(self) -> Option<&'static str> {
        self.submission.problem_at(Some(self.name)).map(|_| "true")
    }

    fn enter(self, value: RwSignal<String>, event: &web_sys::Event) {
        value.set(event_target_value(event));
        self.submission.edited(self.name);
    }

    fn about(self, hint: Option<&'static str>) -> AnyView {
        let about = move || match self.submission.problem_at(Some(self.name)) {
            Some(text) => view! {
                <span role="alert" class="text-bad">
                    {with_code(&text)}
                </span>
            }
            .into_any(),
            None => hint.map(with_code).into_any(),
        };
        view! {
            <p id=self.about_id() class="mt-1 text-xs text-muted wrap-anywhere empty:hidden">
                {about}
            </p>
        }
        .into_any()
    }

    fn labelled(self, label: &'static str, hint: Option<&'static str>, control: AnyView) -> AnyView {
        view! {
            <div class="min-w-0 flex-1">
                <label for=self.id() class="mb-1 block font-medium">
                    {label}
                </label>
                {control}
                {self.about(hint)}
            </div>
        }
        .into_any()
    }
}

/// Keeps a control's text equal to `value`, except that text typed before hydration wins.
fn mirror(value: RwSignal<String>, read: impl Fn() -> Option<String> + 'static, write: impl Fn(&str) + 'static) {
    Effect::new(move |ran: Option<()>| match (read(), value.get()) {
        (Some(typed), wanted) if typed == wanted => {}
        (Some(typed), _) if ran.is_none() && !typed.is_empty() => value.set(typed),
        (_, wanted) => write(&wanted),
    });
}

#[component]
pub fn Input(
    name: &'static str,
    label: &'static str,
    value: RwSignal<String>,
    #[prop(optional)] hint: Option<&'static str>,
    #[prop(optional, into)] placeholder: Option<TextProp>,
    #[prop(default = "text")] kind: &'static str,
    #[prop(optional)] mono: bool,
    /// The id of a `datalist`.
    #[prop(optional)]
    list: Option<&'static str>,
    /// A button beside the field.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let (wiring, node) = (Wiring::new(name), NodeRef::<html::Input>::new());
    let write = move |text: &str| node.get_untracked().iter().for_each(|input| input.set_value(text));
    mirror(value, move || node.get_untracked().map(|input| input.value()), write);
    let control = view! {
        <div class="flex items-center gap-2">
            <input
                node_ref=node
                id=wiring.id()
                type=kind
                class="control"
                class=("mono", mono)
                value=value.get_untracked()
                placeholder=move || placeholder.as_ref().map(|text| text.get().to_string())
                list=list
                autocomplete="off"
                autocapitalize=mono.then_some("off")
                spellcheck=mono.then_some("false")
                aria-describedby=wiring.about_id()
                aria-invalid=move || wiring.invalid()
                on:input=move |event| wiring.enter(value, &event)
            />
            {children.map(|children| children())}
        </div>
    };
    wiring.labelled(label, hint, control.into_any())
}

/// The only `textarea` in the app. Leptos 0.8 does not escape that element's children, so its text is set as a property.
#[component]
pub fn TextArea(
    name: &'static str,
    label: &'static str,
    value: RwSignal<String>,
    #[prop(optional)] hint: Option<&'static str>,
    #[prop(optional, into)] placeholder: Option<TextProp>,
    #[prop(optional)] mono: bool,
    /// Without a border or a visible label, for a box that has its own.
    #[prop(optional)]
    bare: bool,
) -> impl IntoView {
    let (wiring, node) = (Wiring::new(name), NodeRef::<html::Textarea>::new());
    let write = move |text: &str| node.get_untracked().iter().for_each(|area| area.set_value(text));
    mirror(value, move || node.get_untracked().map(|area| area.value()), write);
    let control = view! {
        <textarea
            node_ref=node
            id=wiring.id()
            class="w-full"
            class=("control", !bare)
            class=("min-h-20", !bare)
            class=("outline-none", bare)
            class=("mono", mono)
            data-focus=bare
            placeholder=move || placeholder.as_ref().map(|text| text.get().to_string())
            spellcheck=mono.then_some("false")
            aria-label=bare.then_some(label)
            aria-describedby=wiring.about_id()
            aria-invalid=move || wiring.invalid()
            on:input=move |event| wiring.enter(value, &event)
        ></textarea>
    }
    .into_any();
    if bare { (control, wiring.about(hint)).into_any() } else { wiring.labelled(label, hint, control) }
}

#[component]
pub fn Select(
    name: &'static str,
    label: &'static str,
    value: RwSignal<String>,
    /// Values and their labels.
    options: Memo<Vec<(String, String)>>,
    #[prop(optional)] hint: Option<&'static str>,
) -> impl IntoView {
    let wiring = Wiring::new(name);
    let option = move |(key, text): (String, String)| {
        let chosen = *value.read() == key;
        view! {
            <option value=key selected=chosen prop:selected=chosen>
                {text}
            </option>
        }
    };
    let control = view! {
        <select
            id=wiring.id()
            class="control"
            aria-describedby=wiring.about_id()
            aria-invalid=move || wiring.invalid()
            on:change=move |event| wiring.enter(value, &event)
        >
            {move || options.get().into_iter().map(option).collect_view()}
        </select>
    };
    wiring.labelled(label, hint, control.into_any())
}

/// Several controls under one label and one error.
#[component]
pub fn Group(
    name: &'static str,
    #[prop(optional)] label: Option<&'static str>,
    #[prop(optional)] hint: Option<&'static str>,
    children: Children,
) -> impl IntoView {
    let wiring = Wiring::new(name);
    view! {
        <fieldset
            id=wiring.id()
            tabindex="-1"
            class="min-w-0 outline-none"
            aria-describedby=wiring.about_id()
            on:input=move |_| wiring.submission.edited(name)
        >
            {label.map(|label| view! { <legend class="mb-1 font-medium">{label}</legend> })}
            {children()}
            {wiring.about(hint)}
        </fieldset>
    }
    .into_any()
}

/// A radio button or check box drawn as a box with a title and a line about it.
#[component]
pub fn Choice(
    #[prop(into)] group: String,
    #[prop(into)] label: String,
    #[prop(optional, into)] about: Option<TextProp>,
    #[prop(into)] checked: Signal<bool>,
    #[prop(optional, into)] disabled: Signal<bool>,
    #[prop(optional)] multiple: bool,
    #[prop(into)] on_pick: Callback<()>,
) -> impl IntoView {
    view! {
        <label class="choice">
            <input
                type=if multiple { "checkbox" } else { "radio" }
                name=group
                checked=checked.get_untracked()
                prop:checked=move || checked.get()
                disabled=move || disabled.get()
                on:change=move |_| on_pick.run(())
            />
            <span class="min-w-0 wrap-anywhere">
                <span class="block font-medium">{label}</span>
                {about.map(|about| view! { <span class="block text-xs text-muted">{move || about.get()}</span> })}
            </span>
        </label>
    }
    .into_any()
}
