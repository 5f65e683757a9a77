//! Projects: the folders that agents work in.

mod form;
mod held;
mod picker;
mod workflow;

pub use form::ProjectPage;
pub use held::{held_projects, held_task};
use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::Project;

use crate::{
    shell::{Page, shell},
    ui::{Empty, format, icon},
};

#[component]
pub fn ProjectsPage() -> impl IntoView {
    let shell = shell();
    let projects = Memo::new(move |_| shell.overview.read().projects.clone());
    let add = move || {
        view! {
            <a href=shell.href("/projects/new") class="btn btn-primary">
                {icon(lu::LuPlus)}
                "Add project"
            </a>
        }
    };
    let none = move || {
        view! {
            <Empty
                glyph=lu::LuFolder
                title="No projects yet"
                about="A project is a folder on this machine for agents to work in."
            >
                {add()}
            </Empty>
        }
    };
    let row =
        move |Project { id, name, path, allow_rules, max_runs, base_branch, check_command, auto_merge, .. }| {
            let (rules, tasks) =
                (format::counted(allow_rules.len() as i64, "allow rule"), format::counted(max_runs.into(), "task"));
            let work = match base_branch {
                Some(base) if auto_merge => format!("auto-merges into {base}"),
                Some(base) => format!("merges into {base}"),
                None => format!("{tasks} at a time"),
            };
            let check = if check_command.is_some() { " · checked" } else { "" };
            view! {
                <li class="flex flex-wrap items-start gap-x-3 gap-y-2 p-4">
                    <div class="flex min-w-52 flex-1 flex-col gap-1 wrap-anywhere">
                        <h2 class="text-sm font-semibold">{name}</h2>
                        <code>{path}</code>
                        <p class="text-xs text-muted">{format!("{rules} · {work}{check}")}</p>
                    </div>
                    <div class="flex gap-2">
                        <a href=shell.href(format_args!("/?project={id}")) class="btn">
                            "Tasks"
                        </a>
                        <a href=shell.href(format_args!("/projects/{id}")) class="btn">
                            "Edit"
                        </a>
                    </div>
                </li>
            }
        };
    view! {
        <Page title="Projects" action=add().into_any()>
            {held_projects(None)}
            <Show when=move || !projects.read().is_empty() fallback=none>
                <ul class="panel list">{move || projects.get().into_iter().map(row).collect_view()}</ul>
            </Show>
        </Page>
    }
    .into_any()
}
