//! Narrowing the board by project, agent and tag. The address holds the filter.

use icondata_lu as lu;
use leptos::{prelude::*, task::spawn_local};
use muster_model::BoardFilter;

use crate::{
    api,
    shell::{Shell, shell},
    ui::{Menu, icon, menu_option, menu_rule},
};

pub fn current(shell: Shell) -> BoardFilter {
    BoardFilter { project_id: shell.query("project"), agent_id: shell.query("agent"), tag: shell.query("tag") }
}

/// Links that set `key` to each value, after one that clears it.
fn options(shell: Shell, key: &'static str, all: &str, values: impl IntoIterator<Item = (String, String)>) -> AnyView {
    let values = values.into_iter().map(|(value, label)| (Some(value), label));
    let option = |(value, label): (Option<String>, String)| {
        let current = shell.query::<String>(key) == value;
        menu_option(label, shell.here_with(&[(key, value)]), current)
    };
    [(None, all.to_owned())].into_iter().chain(values).map(option).collect_view().into_any()
}

#[component]
pub fn ProjectSwitch() -> impl IntoView {
    let shell = shell();
    let name = move || {
        let chosen = shell.query("project").and_then(|id| shell.project(id));
        match (chosen, shell.overview.read().projects.as_slice()) {
            (Some(project), _) => project.name,
            (None, []) => "Board".to_owned(),
            (None, [only]) => only.name.clone(),
            (None, _) => "All projects".to_owned(),
        }
    };
    let projects =
        move || shell.overview.get().projects.into_iter().map(|project| (project.id.to_string(), project.name));
    view! {
        <h1 class="-ml-2 flex min-w-0 flex-1">
            <button
                type="button"
                class="item w-auto min-w-0 gap-1.5 px-2 text-[15px] font-semibold"
                popovertarget="projects"
                aria-haspopup="menu"
            >
                <span class="truncate">{name}</span>
                <span class="text-xs">{icon(lu::LuChevronDown)}</span>
            </button>
        </h1>
        <Menu id="projects">{options(shell, "project", "All projects", projects())}</Menu>
    }
    .into_any()
}

#[component]
pub fn FilterMenu() -> impl IntoView {
    let shell = shell();
    let agents = move || shell.agents().into_iter().map(|agent| (agent.id.to_string(), agent.handle));
    let by_tag = move || {
        let tags = RwSignal::new(Vec::new());
        spawn_local(async move {
            tags.try_set(api::tags().await.unwrap_or_default());
        });
        move || {
            let values = tags.get().into_iter().map(|tag| (tag.clone(), tag));
            (!tags.read().is_empty()).then(|| (menu_rule(), options(shell, "tag", "Any tag", values)))
        }
    };
    view! {
        <button type="button" class="btn max-md:px-2" popovertarget="filters" aria-haspopup="menu">
            {icon(lu::LuListFilter)}
            <span class="max-md:sr-only">"Filter"</span>
        </button>
        <Menu id="filters">{options(shell, "agent", "Any agent", agents())} {by_tag()}</Menu>
    }
    .into_any()
}

#[component]
pub fn ActiveFilters() -> impl IntoView {
    let shell = shell();
    let chip = move |key: &'static str, value: String| {
        view! {
            <a href=shell.here_with(&[(key, None)]) class="btn btn-small">
                <span class="sr-only">"Remove filter "</span>
                {format!("{key}: {value}")}
                {icon(lu::LuX)}
            </a>
        }
    };
    move || {
        let BoardFilter { agent_id, tag, .. } = current(shell);
        let agent =
            agent_id.map(|id| chip("agent", shell.agent(id).map_or("deleted".to_owned(), |agent| agent.handle)));
        (agent.is_some() || tag.is_some()).then(|| {
            view! { <div class="flex flex-wrap gap-2 px-3 pt-3 md:px-[18px]">{agent} {tag.map(|tag| chip("tag", tag))}</div> }
        })
    }
}
