//! Modal dialogs, on the browser's own element, which traps focus and closes on Esc.

use std::sync::Arc;

use leptos::{html, prelude::*};

use super::{find, icon};

/// Open for as long as it is rendered. Focus starts on the child marked `data-focus`.
#[component]
pub fn Dialog(
    #[prop(into)] title: String,
    #[prop(into)] on_close: Callback<()>,
    #[prop(optional)] narrow: bool,
    /// Without a heading or padding.
    #[prop(optional)]
    bare: bool,
    /// Its links lead to the page behind it, so following one closes it.
    #[prop(optional)]
    links_close: bool,
    children: Children,
) -> impl IntoView {
    let dialog = NodeRef::<html::Dialog>::new();
    Effect::new(move || {
        let Some(dialog) = dialog.get() else { return };
        let opener = StoredValue::new_local(find(":focus"));
        let _ = dialog.show_modal();
        if let Ok(Some(first)) = dialog.query_selector("[data-focus]") {
            let _ = wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>(first).focus();
        }
        // The browser hands focus back only when a dialog is closed, not when it is removed.
        on_cleanup(move || {
            if let Some(opener) = opener.try_get_value().flatten() {
                request_animation_frame(move || {
                    if find(":focus").is_none() {
                        let _ = opener.focus();
                    }
                });
            }
        });
    });
    let close = move || {
        on_close.try_run(());
    };
    let heading = (!bare).then(|| {
        view! {
            <div class="mb-3 flex items-center justify-between gap-2">
                <h2 class="min-w-0 text-[15px] font-semibold wrap-anywhere">{title.clone()}</h2>
                <button type="button" class="btn btn-quiet btn-square" aria-label="Close" on:click=move |_| close()>
                    {icon(icondata_lu::LuX)}
                </button>
            </div>
        }
    });
    let on_backdrop = move |event: web_sys::MouseEvent| {
        if event.target() == event.current_target() {
            close();
        }
    };
    let on_click = move |event: web_sys::MouseEvent| {
        if links_close && event_target::<web_sys::Element>(&event).tag_name() == "A" {
            request_animation_frame(close);
        }
    };
    view! {
        <dialog
            node_ref=dialog
            class="dialog"
            class=("max-w-[420px]", narrow)
            aria-label=title
            on:close=move |_: web_sys::Event| close()
            on:mousedown=on_backdrop
            on:click=on_click
        >
            <div class=("p-5", !bare) class=("pt-4", !bare)>
                {heading}
                {children()}
            </div>
        </dialog>
    }
    .into_any()
}

#[derive(Clone)]
struct Question {
    title: String,
    consequence: &'static str,
    verb: &'static str,
    proceed: Arc<dyn Fn() + Send + Sync>,
}

/// Asks before something that cannot be undone.
#[derive(Clone, Copy)]
pub struct Confirmations(RwSignal<Option<Question>>);

impl Confirmations {
    pub fn new() -> Self {
        Self(RwSignal::new(None))
    }

    pub fn ask(
        self,
        verb: &'static str,
        what: &str,
        consequence: &'static str,
        proceed: impl Fn() + Send + Sync + 'static,
    ) {
        self.0.set(Some(Question { title: format!("{verb} {what}?"), consequence, verb, proceed: Arc::new(proceed) }));
    }

    pub fn view(self) -> impl IntoView {
        let close = move || self.0.set(None);
        move || {
            self.0.get().map(|Question { title, consequence, verb, proceed }| {
                let confirm = move |_| {
                    close();
                    proceed();
                };
                view! {
                    <Dialog title narrow=true on_close=close>
                        <p class="text-muted">{consequence}</p>
                        <div class="mt-5 flex justify-end gap-2">
                            <button type="button" class="btn" data-focus="" on:click=move |_| close()>
                                "Keep it"
                            </button>
                            <button type="button" class="btn btn-danger" on:click=confirm>
                                {verb}
                            </button>
                        </div>
                    </Dialog>
                }
            })
        }
    }
}
