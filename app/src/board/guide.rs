//! What the board shows until there is a first task.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::Agent;

use crate::{
    agents::{Probe, install_help},
    shell::shell,
    ui::{avatar, icon, rows},
};

#[component]
pub fn Guide() -> impl IntoView {
    let shell = shell();
    let project = Memo::new(move |_| shell.overview.read().projects.first().map(|project| project.path.clone()));
    let agents = Memo::new(move |_| shell.agents());
    let has_project = Signal::derive(move || project.read().is_some());
    let has_agent = Signal::derive(move || !agents.read().is_empty());
    let agent_row = |agent: Memo<Agent>| {
        let (probe, Agent { id, name, handle, .. }) = (Probe::new(agent), agent.get_untracked());
        view! {
            <div class="flex w-full items-center gap-2">
                {avatar(id, &handle)} <span class="flex-1">{name}</span> {probe.badge()}
            </div>
            {probe.problem()}
        }
        .into_any()
    };
    view! {
        <div class="relative min-h-0 flex-1 overflow-y-auto">
            <div class="mx-auto max-w-[580px] px-3 py-8 md:py-16">
                <h2 class="text-2xl font-semibold tracking-tight">"Welcome to Muster"</h2>
                <p class="mb-6 mt-2 text-sm text-muted">
                    "Hand work to a coding agent, leave, and come back to the result. Three steps get the first task going."
                </p>
                <ol class="panel list">
                    <Step number=1 title="Add a project" done=has_project>
                        {move || match project.get() {
                            Some(path) => view! { <code class="text-muted wrap-anywhere">{path}</code> }.into_any(),
                            None => {
                                view! {
                                    <p class="text-muted">
                                        "A folder on this machine for agents to work in, usually a git repository."
                                    </p>
                                    <a href=shell.href("/projects/new") class="btn btn-primary">
                                        "Choose a folder"
                                    </a>
                                }
                                    .into_any()
                            }
                        }}
                    </Step>
                    <Step number=2 title="Have an agent ready" done=has_agent>
                        {rows(agents, |agent| agent.id, agent_row)}
                        <Show when=move || !has_agent.get()>
                            <p class="text-muted">
                                "An agent drives a coding CLI with your own sign-in. Install one, then add it."
                            </p>
                            {install_help()}
                            <a href=shell.href("/agents/new") class="btn" class=("btn-primary", has_project)>
                                "Add an agent"
                            </a>
                        </Show>
                    </Step>
                    <Step number=3 title="Write a task" done=false>
                        <p class="text-muted">
                            "Say what you want done. The agent asks when it needs you, and the Inbox keeps the question."
                        </p>
                        <Show when=move || has_project.get() && has_agent.get()>
                            <a href=move || shell.new_task_href() class="btn btn-primary">
                                "Write the first task"
                            </a>
                        </Show>
                    </Step>
                </ol>
            </div>
        </div>
    }
    .into_any()
}

#[component]
fn Step(number: u8, title: &'static str, #[prop(into)] done: Signal<bool>, children: Children) -> impl IntoView {
    let mark = move || match done.get() {
        true => {
            view! { <span class="text-good">{icon(lu::LuCheck)} <span class="sr-only">"Done"</span></span> }.into_any()
        }
        false => number.into_any(),
    };
    view! {
        <li class="flex gap-3 p-4">
            <span class="flex h-6 w-6 shrink-0 items-center justify-center rounded-full bg-sunken text-xs font-semibold">
                {mark}
            </span>
            <div class="flex min-w-0 flex-1 flex-col items-start gap-2">
                <h3 class="text-sm font-semibold leading-6">{title}</h3>
                {children()}
            </div>
        </li>
    }
    .into_any()
}
