//! Projects that are held because a run changed the files that configure agents there.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Id, Project};

use crate::{api, shell::shell, ui::icon};

/// A request to look at the changed files, for each held project or `only` that one.
pub fn held_projects(only: Option<Id>) -> AnyView {
    let shell = shell();
    let held = Memo::new(move |_| {
        let wanted = |project: &&Project| !project.changed_config.is_empty() && only.is_none_or(|id| id == project.id);
        shell.overview.read().projects.iter().filter(wanted).cloned().collect::<Vec<_>>()
    });
    let card = move |Project { id, name, path, changed_config, .. }| {
        view! {
            <div class="panel flex flex-col gap-2.5 border-ask p-3.5">
                <p class="status font-semibold text-ask wrap-anywhere">
                    {icon(lu::LuTriangleAlert)} {format!("Agent configuration changed in {name}")}
                </p>
                <p class="wrap-anywhere">
                    "These files in " <code>{path}</code>
                    " changed during a run. They can make a CLI run commands unasked, so no agent starts there \
                     until you have read them."
                </p>
                <pre class="well">{changed_config.join("\n")}</pre>
                <button type="button" class="btn w-fit" on:click=move |_| shell.act(api::trust_project(id))>
                    "Trust these changes"
                </button>
            </div>
        }
    };
    (move || held.get().into_iter().map(card).collect_view()).into_any()
}
