//! Adding, editing and deleting a project.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Error, Id, Project, ProjectInput};

use super::{picker::FolderPicker, workflow::Workflow};
use crate::{
    api,
    shell::{Page, for_parameter, problem_page, shell},
    ui::{Form, Input, Mark, RecordButtons, Submission, TextArea, Tone, icon, optional_number, without_stale_fields},
};

const TRUST: &str = "Adding a project means trusting it. Coding CLIs run a repository's own hooks and follow its \
                     instructions, so add only code that you would run yourself.";

const RULES: &str = "Commands that run without asking, one a line. `cargo test` allows exactly that, and \
                     `cargo test *` any arguments. Chained or redirected commands never match.";

#[component]
pub fn ProjectPage() -> impl IntoView {
    let shell = shell();
    for_parameter("id", move |id| match id.parse().ok().and_then(|id| shell.project(id)) {
        None if id != "new" => problem_page(Error::not_found("project")),
        project => form(project),
    })
}

fn form(project: Option<Project>) -> AnyView {
    let (shell, submission, picking) = (shell(), Submission::new("project"), RwSignal::new(false));
    let id = project.as_ref().map(|project| project.id);
    let title = project.as_ref().map_or("Add a project".to_owned(), |project| format!("Edit {}", project.name));
    let workflow = Workflow::new(project.as_ref());
    let texts = project
        .map(|project| [project.path, project.name, project.allow_rules.join("\n"), project.max_runs.to_string()]);
    let [path, name, rules, max_runs] = texts.unwrap_or_default().map(RwSignal::new);
    let input = move || -> Result<_, Error> {
        Ok(ProjectInput {
            name: name.get(),
            path: path.get(),
            allow_rules: rules.read().lines().filter(|rule| !rule.trim().is_empty()).map(str::to_owned).collect(),
            max_runs: optional_number("max_runs", &max_runs.read())?,
            ..workflow.input()?
        })
    };
    let opened = StoredValue::new(untrack(input).unwrap_or_default());
    // Until there is a task, the board's guide has the next step.
    let added = move |_| shell.saved(if shell.overview.read_untracked().has_tasks { "/projects" } else { "/" });
    let submit = move || match (untrack(input), id) {
        (Err(error), _) => submission.refuse(error.into()),
        (Ok(input), None) => submission.send(api::create_project(input), added),
        (Ok(input), Some(id)) => {
            let input = without_stale_fields(input, &opened.read_value(), &untrack(|| shell.project(id)));
            submission.send(api::update_project(id, input), move |_| shell.saved("/projects"));
        }
    };
    let delete = move |id: Id| {
        let consequence = "Its tasks and their transcripts are lost for good. The folder and its files are not touched, and \
             unmerged work stays on its branches.";
        shell.confirmations.ask("Delete", "this project", consequence, move || {
            submission.send(api::delete_project(id), move |()| shell.saved("/projects"));
        });
    };
    let picked = move |folder: Option<String>| {
        picking.set(false);
        if let Some(folder) = folder {
            path.set(folder);
            submission.edited("path");
        }
    };
    let folder_name = move || path.read().trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
    view! {
        <Page title action=().into_any()>
            <Form submission on_submit=submit>
                <Input
                    name="path"
                    label="Folder"
                    value=path
                    placeholder="~/code/shop"
                    hint="On the machine that Muster runs on."
                    mono=true
                >
                    <button type="button" class="btn" on:click=move |_| picking.set(true)>
                        {icon(lu::LuFolder)}
                        "Browse"
                    </button>
                </Input>
                <Input name="name" label="Name" value=name placeholder=folder_name />
                <TextArea
                    name="allow_rules"
                    label="Allow rules"
                    value=rules
                    placeholder="cargo test *"
                    hint=RULES
                    mono=true
                />
                <Input
                    name="max_runs"
                    label="Tasks at once"
                    value=max_runs
                    placeholder="1"
                    hint="For tasks that work in the folder itself. With more than one, they can overwrite each other's edits."
                />
                {workflow.fields(path)}
                {id.is_none().then(|| Mark::new(Tone::Ask, lu::LuTriangleAlert, TRUST).note())}
                <RecordButtons
                    id
                    create="Trust and add"
                    delete="Delete project"
                    on_delete=delete
                    cancel=shell.href("/projects")
                />
            </Form>
            <Show when=move || picking.get()>
                <FolderPicker start=path.get_untracked() on_close=picked />
            </Show>
        </Page>
    }
    .into_any()
}
