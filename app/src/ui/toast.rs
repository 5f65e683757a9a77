//! A short message about something that has no place of its own on the page.

use std::time::Duration;

use leptos::prelude::*;

use super::{Mark, Tone, icon};

#[derive(Clone, PartialEq)]
struct Toast {
    mark: Mark,
    href: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Toasts(RwSignal<Option<Toast>>);

impl Toasts {
    pub fn new() -> Self {
        Self(RwSignal::new(None))
    }

    /// Stays until it is dismissed.
    pub fn problem(self, text: String) {
        self.0.set(Some(Toast { mark: Mark::problem(text), href: None }));
    }

    /// Goes by itself. `href` leads to what was made.
    pub fn done(self, text: impl Into<String>, href: Option<String>) {
        let toast = Some(Toast { mark: Mark::new(Tone::Good, icondata_lu::LuCircleCheck, text), href });
        self.0.set(toast.clone());
        let expire = move || {
            if *self.0.read_untracked() == toast {
                self.0.set(None);
            }
        };
        set_timeout(expire, Duration::from_secs(6));
    }

    pub fn view(self) -> impl IntoView {
        let dismiss = move |_| self.0.set(None);
        let toast = move |Toast { mark, href }| {
            view! {
                <div class="toast">
                    {mark.line()}
                    {href
                        .map(|href| {
                            view! {
                                <a href=href class="btn btn-small" on:click=dismiss>
                                    "Open"
                                </a>
                            }
                        })}
                    <button
                        type="button"
                        class="btn btn-quiet btn-small btn-square"
                        aria-label="Dismiss"
                        on:click=dismiss
                    >
                        {icon(icondata_lu::LuX)}
                    </button>
                </div>
            }
        };
        view! {
            <div role="status" class="fixed bottom-16 right-3 z-20 ml-3 max-w-md md:bottom-4 md:right-4">
                {move || self.0.get().map(toast)}
            </div>
        }
    }
}
