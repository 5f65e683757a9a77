//! Projects and worktrees that are held because a run changed the files that configure agents there.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Id, Project, Workspace};

use crate::{api, shell::shell, ui::icon};

/// A request to look at the changed files, for each held project or `only` that one.
pub fn held_projects(only: Option<Id>) -> AnyView {
    let shell = shell();
    let held = Memo::new(move |_| {
        let wanted = |project: &&Project| !project.changed_config.is_empty() && only.is_none_or(|id| id == project.id);
        shell.overview.read().projects.iter().filter(wanted).cloned().collect::<Vec<_>>()
    });
    let card = move |Project { id, name, path, changed_config, .. }| {
        request(name.into_any(), path, &changed_config, move || shell.act(api::trust_project(id)))
    };
    (move || held.get().into_iter().map(card).collect_view()).into_any()
}

/// The same for a task's worktree, if it is held.
pub fn held_task(id: Id, Workspace { path, changed_config, .. }: Workspace) -> Option<AnyView> {
    let shell = shell();
    let name = view! {
        <a href=shell.task_href(id) + "?tab=changes" class="underline">
            {format!("task #{id}")}
        </a>
    };
    (!changed_config.is_empty())
        .then(|| request(name.into_any(), path, &changed_config, move || shell.act(api::trust_task(id))))
}

fn request(name: AnyView, path: String, files: &[String], trust: impl Fn() + 'static) -> AnyView {
    view! {
        <div class="panel flex flex-col gap-2.5 border-ask p-3.5">
            <p class="status font-semibold text-ask wrap-anywhere">
                {icon(lu::LuTriangleAlert)} <span>"Agent configuration changed in " {name}</span>
            </p>
            <p class="wrap-anywhere">
                "These files in " <code>{path}</code>
                " changed during a run. They can make a CLI run commands unasked, so no agent starts there \
                 until you have read them."
            </p>
            <pre class="well">{files.join("\n")}</pre>
            <button type="button" class="btn w-fit" on:click=move |_| trust()>
                "Trust these changes"
            </button>
        </div>
    }
    .into_any()
}
