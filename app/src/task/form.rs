//! The dialog behind `?new`, `?new&fork=ID` and `?edit=ID`, on any page.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Error, Id, NewTask, Task, TaskPatch};
use serde::{Deserialize, Serialize};

use super::prompt_box::{Images, PromptBox};
use crate::{
    api,
    shell::{Shell, load_once, shell},
    ui::{
        Buttons, Choice, Dialog, Empty, Form, Input, Mark, Select, Submission, SubmitButton, forget, is_submit,
        local_time, recall, recreate, remember, spending_draft,
    },
};

const CLOSED: [(&str, Option<String>); 3] = [("new", None), ("fork", None), ("edit", None)];
const CHOICE_KEY: &str = "muster.project-and-agent";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose {
    New,
    Fork(Id),
    Edit(Id),
}

impl Purpose {
    fn draft_key(self) -> String {
        match self {
            Self::New => "muster.new-task".to_owned(),
            Self::Fork(id) => format!("muster.fork-task.{id}"),
            Self::Edit(id) => format!("muster.edit-task.{id}"),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Draft {
    prompt: String,
    images: Vec<Id>,
    project: Option<Id>,
    agent: Option<Id>,
    title: String,
    tags: String,
    start: String,
    in_folder: bool,
}

impl From<Task> for Draft {
    fn from(task: Task) -> Self {
        Self {
            prompt: task.prompt,
            images: task.attachment_ids,
            project: Some(task.project_id),
            agent: Some(task.agent_id),
            title: task.title,
            tags: task.tags.join(", "),
            start: String::new(),
            in_folder: task.in_folder,
        }
    }
}

#[component]
pub fn TaskDialogs() -> impl IntoView {
    let shell = shell();
    let purpose = Memo::new(move |_| {
        let new = shell.query::<String>("new").map(|_| shell.query("fork").map_or(Purpose::New, Purpose::Fork));
        new.or(shell.query("edit").map(Purpose::Edit))
    });
    let mut beneath = None;
    Effect::new(move || {
        let here = shell.here_with(&CLOSED);
        match purpose.get() {
            None => beneath = Some(here),
            Some(_) => shell.came_from_beneath.set_value(beneath.take() == Some(here)),
        }
    });
    recreate(purpose, move |purpose| match purpose {
        None => ().into_any(),
        Some(Purpose::New) => {
            dialog(shell, "New task".to_owned(), move || form(Purpose::New, fresh_draft(shell), false))
        }
        Some(purpose @ (Purpose::Fork(id) | Purpose::Edit(id))) => {
            let editing = purpose == Purpose::Edit(id);
            let title = format!("{} task #{id}", if editing { "Edit" } else { "Fork" });
            let body = move |task: api::Reply<Task>| match task {
                Ok(task) if editing => form(purpose, task.clone().into(), task.has_started()),
                Ok(task) => form(purpose, Draft { title: String::new(), ..task.into() }, false),
                Err(fault) => Mark::problem(fault.message).note(),
            };
            load_once(move || api::task(id), move |task| dialog(shell, title, move || body(task)))
        }
    })
}

fn dialog(shell: Shell, title: String, body: impl FnOnce() -> AnyView + Send + 'static) -> AnyView {
    let overview = shell.overview.read_untracked();
    let missing = match (overview.projects.is_empty(), overview.agents.is_empty()) {
        (true, _) => Some((lu::LuFolder, "A task needs a folder to work in", "/projects/new", "Add a project")),
        (_, true) => Some((lu::LuBot, "A task needs an agent to do it", "/agents/new", "Add an agent")),
        _ => None,
    };
    let body = move || match missing {
        None => body(),
        Some((glyph, title, path, action)) => view! {
            <Empty glyph title>
                <a href=shell.href(path) class="btn btn-primary">
                    {action}
                </a>
            </Empty>
        }
        .into_any(),
    };
    view! {
        <Dialog title on_close=move || close(shell)>
            {body()}
        </Dialog>
    }
    .into_any()
}

/// Going back, where opening was a step forward, leaves no dead entry in the history.
fn close(shell: Shell) {
    if std::mem::take(&mut *shell.came_from_beneath.write_value()) {
        let _ = window().history().and_then(|history| history.back());
    } else {
        shell.replace(untrack(|| shell.here_with(&CLOSED)));
    }
}

/// A blank one, for what the board is filtered by or what was chosen last.
fn fresh_draft(shell: Shell) -> Draft {
    let (last_project, last_agent) = recall::<(Id, Id)>(CHOICE_KEY).unzip();
    let agent =
        shell.query("agent").or(last_agent).and_then(|id| shell.agent(id)).or(shell.agents().into_iter().next());
    let home = agent.as_ref().and_then(|agent| agent.home_project_id);
    Draft {
        project: shell.query("project").or(home).or(last_project),
        agent: agent.map(|agent| agent.id),
        ..Draft::default()
    }
}

/// The wanted option's value if it is still offered, or else the first.
fn choose(options: Memo<Vec<(String, String)>>, wanted: Option<Id>) -> RwSignal<String> {
    let options = options.read_untracked();
    let chosen = options.iter().find(|(value, _)| value.parse().ok() == wanted).or(options.first());
    RwSignal::new(chosen.map(|(value, _)| value.clone()).unwrap_or_default())
}

/// `started`: an agent has seen the prompt, which fixes it, its images and the project.
fn form(purpose: Purpose, original: Draft, started: bool) -> AnyView {
    let shell = shell();
    let unsent = recall::<Draft>(&purpose.draft_key());
    let restored = RwSignal::new(unsent.is_some() && purpose != Purpose::New);
    let (draft, original) = (unsent.unwrap_or_else(|| original.clone()), StoredValue::new(original));
    let submission = Submission::new("task");
    let unfolded = !(draft.title.is_empty() && draft.tags.is_empty() && draft.start.is_empty());
    let projects = Memo::new(move |_| {
        shell.overview.read().projects.iter().map(|project| (project.id.to_string(), project.name.clone())).collect()
    });
    let agents = Memo::new(move |_| {
        let label = |agent: muster_model::Agent| {
            (agent.id.to_string(), format!("{} · {}", agent.name, agent.permissions.label()))
        };
        shell.agents().into_iter().map(label).collect()
    });
    let (project, agent) = (choose(projects, draft.project), choose(agents, draft.agent));
    let first_agent = untrack(|| choose(agents, original.read_value().agent).get()).parse().ok();
    let images = Images::new(submission, draft.images);
    let [prompt, title, tags, start] = [draft.prompt, draft.title, draft.tags, draft.start].map(RwSignal::new);
    let is_git =
        move |id: Option<Id>| id.and_then(|id| shell.project(id)).is_some_and(|project| project.base_branch.is_some());
    // In a plain folder it was no choice, so it does not carry over to a repository.
    let in_folder = RwSignal::new(draft.in_folder && is_git(draft.project));
    let current = move || Draft {
        prompt: prompt.get(),
        images: images.ids.get(),
        project: project.read().parse().ok(),
        agent: agent.read().parse().ok(),
        title: title.get(),
        tags: tags.get(),
        start: start.get(),
        in_folder: in_folder.get(),
    };

    let go_home = move |chosen: &String, _: Option<&String>, _| {
        if let Some(home) = chosen.parse().ok().and_then(|id| untrack(|| shell.agent(id))?.home_project_id) {
            project.set(home.to_string());
        }
    };
    Effect::watch(move || agent.get(), go_home, false);
    Effect::new(move || {
        let typed =
            |draft: &Draft| (draft.prompt.clone(), draft.images.clone(), draft.title.clone(), draft.tags.clone());
        match current() {
            draft if typed(&draft) == typed(&original.read_value()) => forget(&purpose.draft_key()),
            draft => remember(&purpose.draft_key(), &draft),
        }
    });
    let start_over = move |_| {
        let original = original.get_value();
        prompt.set(original.prompt);
        images.ids.set(original.images);
        title.set(original.title);
        tags.set(original.tags);
        restored.set(false);
    };

    let submit = move |backlog| match images.settled().and_then(|_| new_task(untrack(current), backlog)) {
        Ok(task) => {
            // A title that is not sent goes on following the prompt, if it was made from it.
            let title = task.title.clone().filter(|title| *title != original.read_value().title);
            save(shell, submission, purpose, NewTask { title, ..task }, started, first_agent);
        }
        Err(error) => submission.refuse(error.into()),
    };
    let on_key = move |event: web_sys::KeyboardEvent| {
        if is_submit(&event) {
            submit(false);
        }
    };
    let editing = matches!(purpose, Purpose::Edit(_));
    let labels = move || {
        view! {
            <Input name="title" label="Title" value=title placeholder="The start of the prompt" />
            <div class="flex flex-col gap-4 md:flex-row">
                <Input name="tags" label="Tags" value=tags placeholder="bug, billing" />
                {(!editing)
                    .then(|| view! { <Input name="start_at" label="Start time" kind="datetime-local" value=start /> })}
            </div>
        }
    };
    let fields = move || match started {
        true => view! {
            {labels()}
            <Select
                name="agent_id"
                label="Agent"
                value=agent
                options=agents
                hint="Another agent starts a new conversation from a recap."
            />
            <p class="text-muted">
                "The agent has seen the prompt, so that stays as it is. Send a follow-up, or fork the task."
            </p>
        }
        .into_any(),
        false => view! {
            <PromptBox
                name="prompt"
                label="Prompt"
                placeholder="What should the agent do?"
                text=prompt
                images
                tall=true
            />
            <div class="flex gap-3">
                <Select name="project_id" label="Project" value=project options=projects />
                <Select name="agent_id" label="Agent" value=agent options=agents />
            </div>
            <Show when=move || is_git(project.read().parse().ok())>
                <Choice
                    group="in_folder"
                    label="Work in the folder itself"
                    about="Edits go straight into your checkout, with no branch and no review."
                    multiple=true
                    checked=in_folder
                    on_pick=move || in_folder.set(!in_folder.get_untracked())
                />
            </Show>
            <details class="fold" open=unfolded>
                <summary>{if editing { "Title and tags" } else { "Title, tags and start time" }}</summary>
                <div class="mt-2 flex flex-col gap-4">{labels()}</div>
            </details>
        }
        .into_any(),
    };
    let verb = move || match (editing, start.read().is_empty()) {
        (true, _) => "Save",
        (false, true) => "Start task",
        (false, false) => "Schedule task",
    };
    view! {
        <div on:keydown=on_key>
            <Form submission on_submit=move || submit(false)>
                <Show when=move || restored.get()>
                    <p class="text-muted">
                        "These are your unsaved changes. " <button type="button" class="link" on:click=start_over>
                            "Start over"
                        </button>
                    </p>
                </Show>
                {fields()}
                <Buttons>
                    <span class="flex-1 text-xs text-muted">
                        <kbd class="max-md:hidden">"Ctrl Enter"</kbd>
                    </span>
                    {(!editing)
                        .then(|| {
                            view! {
                                <button type="button" class="btn" on:click=move |_| submit(true)>
                                    "Save to backlog"
                                </button>
                            }
                        })}
                    <SubmitButton label=verb />
                </Buttons>
            </Form>
        </div>
    }
    .into_any()
}

fn new_task(draft: Draft, backlog: bool) -> Result<NewTask, Error> {
    let start = Some(draft.start).filter(|start| !start.is_empty());
    let start_at = start.map(|start| local_time(&start).ok_or(Error::invalid("start_at", "Enter a date and a time.")));
    Ok(NewTask {
        in_folder: draft.in_folder,
        project_id: draft.project.unwrap_or_default(),
        agent_id: draft.agent.unwrap_or_default(),
        prompt: draft.prompt,
        title: Some(draft.title),
        tags: draft.tags.split(',').map(str::to_owned).collect(),
        attachment_ids: draft.images,
        start_at: start_at.transpose()?,
        backlog,
    })
}

fn save(shell: Shell, submission: Submission, purpose: Purpose, task: NewTask, started: bool, first_agent: Option<Id>) {
    let finish = move || {
        shell.live.refresh();
        close(shell);
    };
    if let Purpose::Edit(id) = purpose {
        let open = !started;
        let patch = TaskPatch {
            in_folder: open.then_some(task.in_folder),
            title: task.title,
            tags: Some(task.tags),
            prompt: open.then_some(task.prompt),
            project_id: open.then_some(task.project_id),
            agent_id: Some(task.agent_id).filter(|agent| open || Some(*agent) != first_agent),
            attachment_ids: open.then_some(task.attachment_ids),
        };
        return submission.send(spending_draft(purpose.draft_key(), api::update_task(id, patch)), move |_| finish());
    }
    let news = if task.backlog { "is in the backlog" } else { "is on the board" };
    submission.send(spending_draft(purpose.draft_key(), api::create_task(task)), move |task| {
        remember(CHOICE_KEY, &(task.project_id, task.agent_id));
        shell.toasts.done(format!("Task #{} {news}", task.id), Some(shell.task_href(task.id)));
        finish();
    });
}
