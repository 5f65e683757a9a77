//! Whether an agent's CLI is installed and signed in. Asking the CLI takes a moment, so this follows the page.

use icondata_lu as lu;
use leptos::{prelude::*, task::spawn_local};
use muster_model::{Agent, AgentStatus, Id, Readiness};

use crate::{
    api::{self, Reply},
    ui::{Mark, Tone, icon},
};

#[derive(Clone, Copy)]
pub struct Probe {
    id: Id,
    status: RwSignal<Option<Reply<AgentStatus>>>,
}

impl Probe {
    pub fn new(agent: Memo<Agent>) -> Self {
        let probe = Self { id: agent.read_untracked().id, status: RwSignal::new(None) };
        Effect::watch(move || agent.track(), move |(), _, _| probe.ask(false), true);
        probe
    }

    fn ask(self, refresh: bool) {
        self.status.set(None);
        spawn_local(async move {
            self.status.try_set(Some(api::agent_status(self.id, refresh).await));
        });
    }

    pub fn models(self) -> Vec<String> {
        self.status.get().and_then(Result::ok).map(|status| status.models).unwrap_or_default()
    }

    pub fn badge(self) -> impl IntoView {
        move || {
            match self.status.get().map(|status| status.map(|status| status.readiness)) {
                None => Mark { tone: Tone::Muted, ..Mark::working("Checking") },
                Some(Ok(Readiness::Ready)) => Mark::new(Tone::Good, lu::LuCircleCheck, "Ready"),
                Some(Ok(Readiness::Installed)) => Mark::new(Tone::Good, lu::LuCheck, "Installed"),
                Some(Ok(Readiness::SignedOut)) => Mark::new(Tone::Ask, lu::LuKeyRound, "Signed out"),
                Some(Ok(Readiness::Missing)) => Mark::problem("Not installed"),
                Some(Ok(Readiness::Broken)) => Mark::problem("Does not start"),
                Some(Err(_)) => Mark::problem("Not checked"),
            }
            .badge()
        }
    }

    /// What is wrong and how to fix it, if anything is.
    pub fn problem(self) -> impl IntoView {
        move || {
            let text = self.status.get()?.map_or_else(|fault| Some(fault.message), |status| status.problem)?;
            Some(view! {
                <div class="flex w-full flex-col gap-2">
                    {Mark::new(Tone::Ask, lu::LuTriangleAlert, text).note()}
                    <button type="button" class="btn btn-small w-fit" on:click=move |_| self.ask(true)>
                        {icon(lu::LuRefreshCw)}
                        "Check again"
                    </button>
                </div>
            })
        }
    }
}
