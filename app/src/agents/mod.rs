//! Agents: the list, with whether each one can work.

mod environment;
mod form;
mod status;

pub use form::AgentPage;
use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Agent, PRESETS, Permissions};
pub use status::Probe;

use crate::{
    api,
    shell::{Page, shell},
    ui::{Empty, Tone, avatar, icon, rows},
};

#[component]
pub fn AgentsPage() -> impl IntoView {
    let shell = shell();
    let agents = Memo::new(move |_| shell.agents());
    let add = move || {
        view! {
            <a href=shell.href("/agents/new") class="btn btn-primary">
                {icon(lu::LuPlus)}
                "New agent"
            </a>
        }
    };
    let none = move || {
        view! {
            <Empty
                glyph=lu::LuBot
                title="No agents yet"
                about="An agent is a coding CLI with a name, a role and permissions. Install one, then add it."
            >
                {add()}
            </Empty>
            <div class="mx-auto -mt-14 max-w-full">{install_help()}</div>
        }
    };
    view! {
        <Page title="Agents" action=add().into_any()>
            <Show when=move || !agents.read().is_empty() fallback=none>
                <ul class="panel list">{rows(agents, |agent| agent.id, row)}</ul>
            </Show>
        </Page>
    }
    .into_any()
}

fn row(agent: Memo<Agent>) -> AnyView {
    let (shell, id, probe) = (shell(), agent.read_untracked().id, Probe::new(agent));
    let test =
        move |_| shell.act_then(api::test_agent(id), move |run| shell.go(shell.href(format_args!("/runs/{}", run.id))));
    let facts = move || {
        let agent = agent.get();
        let home =
            agent.home_project_id.and_then(|id| shell.project(id)).map(|project| format!("works in {}", project.name));
        let facts: Vec<_> = [agent.backend.label().to_owned()].into_iter().chain(agent.model).chain(home).collect();
        let tone = if agent.permissions == Permissions::Full { Tone::Ask } else { Tone::Muted };
        view! {
            {(!agent.description.is_empty()).then(|| view! { <p class="wrap-anywhere">{agent.description}</p> })}
            <p class="text-xs text-muted wrap-anywhere">
                {format!("@{} · {} · ", agent.handle, facts.join(" · "))}
                <span data-tone=tone.name()>{agent.permissions.label()}</span>
            </p>
        }
    };
    view! {
        <li class="flex flex-col gap-2 p-4">
            <div class="flex flex-wrap items-start gap-x-3 gap-y-2">
                <div class="flex min-w-52 flex-1 flex-col gap-1">
                    <div class="flex items-center gap-2">
                        {move || avatar(id, &agent.read().handle)}
                        <h2 class="truncate text-sm font-semibold">{move || agent.read().name.clone()}</h2>
                        {probe.badge()}
                    </div>
                    {facts}
                </div>
                <div class="flex gap-2">
                    <button
                        type="button"
                        class="btn"
                        title="Sends one short prompt, which uses a few tokens"
                        on:click=test
                    >
                        {icon(lu::LuPlay)}
                        "Test"
                    </button>
                    <a href=shell.href(format_args!("/agents/{id}")) class="btn">
                        "Edit"
                    </a>
                </div>
            </div>
            {probe.problem()}
        </li>
    }
    .into_any()
}

/// How to install the CLIs that have adapters of their own.
pub fn install_help() -> AnyView {
    let own = PRESETS.iter().filter(|preset| preset.backend != muster_model::Backend::Acp);
    view! { <pre class="well w-full">{own.map(|preset| preset.install).collect::<Vec<_>>().join("\n")}</pre> }
        .into_any()
}
