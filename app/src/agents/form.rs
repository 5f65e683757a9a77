//! Creating, editing and deleting an agent.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Agent, AgentInput, Backend, Error, Id, PRESETS, Permissions, Preset, text::handle_from};
use strum::VariantArray;

use super::{Probe, environment::Environment};
use crate::{
    api,
    shell::{Page, for_parameter, problem_page, shell},
    ui::{
        Choice, Form, Group, Input, Mark, RecordButtons, Select, Submission, TextArea, Tone, keep_draft,
        optional_number, spending_draft, without_stale_fields,
    },
};

#[component]
pub fn AgentPage() -> impl IntoView {
    let shell = shell();
    for_parameter("id", move |id| match id.parse().ok().and_then(|id| shell.agent(id)) {
        None if id != "new" => problem_page(Error::not_found("agent")),
        agent => form(agent),
    })
}

#[derive(Clone, Copy)]
struct Fields {
    backend: RwSignal<Backend>,
    permissions: RwSignal<Permissions>,
    name: RwSignal<String>,
    handle: RwSignal<String>,
    description: RwSignal<String>,
    role: RwSignal<String>,
    model: RwSignal<String>,
    home: RwSignal<String>,
    command: RwSignal<String>,
    args: RwSignal<String>,
    max_runs: RwSignal<String>,
    environment: Environment,
    /// The command and arguments that each CLI had when another was picked.
    set_aside: StoredValue<Vec<(Option<&'static Preset>, [String; 2])>>,
}

impl Fields {
    fn new(agent: Option<&Agent>) -> Self {
        let text = |read: fn(&Agent) -> Option<String>| RwSignal::new(agent.and_then(read).unwrap_or_default());
        Self {
            backend: RwSignal::new(agent.map(|agent| agent.backend).unwrap_or_default()),
            permissions: RwSignal::new(agent.map(|agent| agent.permissions).unwrap_or_default()),
            name: text(|agent| Some(agent.name.clone())),
            handle: text(|agent| Some(agent.handle.clone())),
            description: text(|agent| Some(agent.description.clone())),
            role: text(|agent| Some(agent.role.clone())),
            model: text(|agent| agent.model.clone()),
            home: text(|agent| agent.home_project_id.map(|id| id.to_string())),
            command: text(|agent| agent.command.clone()),
            args: text(|agent| shlex::try_join(agent.args.iter().map(String::as_str)).ok()),
            max_runs: text(|agent| agent.max_runs.map(|count| count.to_string())),
            set_aside: StoredValue::new(Vec::new()),
            environment: Environment::new(agent.map(|agent| agent.env_names.clone()).unwrap_or_default()),
        }
    }

    fn preset(self) -> Option<&'static Preset> {
        Preset::of(self.backend.get(), Some(&self.command.read()))
    }

    /// `None` is an ACP agent that Muster does not know.
    fn choose(self, preset: Option<&'static Preset>) {
        let backend = preset.map_or(Backend::Acp, |preset| preset.backend);
        let named = preset.filter(|_| backend == Backend::Acp);
        self.set_aside.write_value().push(untrack(|| (self.preset(), [self.command.get(), self.args.get()])));
        let earlier = self.set_aside.read_value().iter().rfind(|(cli, _)| *cli == preset).map(|(_, line)| line.clone());
        let usual = named.map(|preset| [preset.command.to_owned(), preset.args.join(" ")]);
        let [command, args] = earlier.or(usual).unwrap_or_default();
        self.backend.set(backend);
        self.command.set(command);
        self.args.set(args);
    }

    fn input(self) -> Result<AgentInput, Error> {
        let given = |field: RwSignal<String>| Some(field.get()).filter(|text| !text.trim().is_empty());
        Ok(AgentInput {
            name: self.name.get(),
            backend: self.backend.get(),
            handle: given(self.handle),
            description: self.description.get(),
            role: self.role.get(),
            command: given(self.command),
            args: shlex::split(&self.args.read()).ok_or(Error::invalid("args", "A quotation mark is not closed."))?,
            model: given(self.model),
            permissions: self.permissions.get(),
            home_project_id: self.home.read().parse().ok(),
            max_runs: optional_number("max_runs", &self.max_runs.read())?,
            env: self.environment.read()?,
        })
    }
}

fn form(agent: Option<Agent>) -> AnyView {
    let (shell, submission, fields) = (shell(), Submission::new("agent"), Fields::new(agent.as_ref()));
    let id = agent.as_ref().map(|agent| agent.id);
    let title = agent.as_ref().map_or("New agent".to_owned(), |agent| format!("Edit {}", agent.name));
    let probe = agent.map(|agent| Probe::new(Memo::new(move |_| agent.clone())));
    let opened = StoredValue::new(untrack(|| fields.input()).unwrap_or_default());
    let role_key = move || format!("muster.agent-role.{}", id.unwrap_or_default());
    let new_role = move || Some(fields.role.get()).filter(|role| *role != opened.read_value().role);
    keep_draft(role_key(), new_role, move |saved| fields.role.set(saved));
    let submit = move || match (untrack(|| fields.input()), id) {
        (Err(error), _) => submission.refuse(error.into()),
        (Ok(input), None) => {
            submission.send(spending_draft(role_key(), api::create_agent(input)), move |_| shell.saved("/agents"))
        }
        (Ok(input), Some(id)) => {
            let input = without_stale_fields(input, &opened.read_value(), &untrack(|| shell.agent(id)));
            submission.send(spending_draft(role_key(), api::update_agent(id, input)), move |_| shell.saved("/agents"));
        }
    };
    let delete = move |id: Id| {
        let consequence = "Its finished tasks and their transcripts stay. Its stored variables are lost.";
        shell.confirmations.ask("Delete", "this agent", consequence, move || {
            submission.send(api::delete_agent(id), move |()| shell.saved("/agents"));
        });
    };
    let homes = Memo::new(move |_| {
        let projects = shell.overview.get().projects.into_iter().map(|project| (project.id.to_string(), project.name));
        [(String::new(), "None".to_owned())].into_iter().chain(projects).collect()
    });
    let models = move || {
        probe
            .iter()
            .flat_map(|probe| probe.models())
            .map(|model| view! { <option value=model></option> })
            .collect_view()
    };
    let unknown = Memo::new(move |was: Option<&bool>| was == Some(&true) || fields.preset().is_none());
    view! {
        <Page title action=().into_any()>
            <Form submission on_submit=submit>
                {cli_choices(fields)}
                <div class="flex flex-col gap-4 md:flex-row">
                    <Input name="name" label="Name" value=fields.name placeholder="Builder" />
                    <Input
                        name="handle"
                        label="Handle"
                        value=fields.handle
                        placeholder=move || handle_from(&fields.name.read())
                        mono=true
                    />
                </div>
                <Input
                    name="description"
                    label="Description"
                    value=fields.description
                    placeholder="What this agent is good for"
                />
                <TextArea
                    name="role"
                    label="Role"
                    value=fields.role
                    placeholder="You review changes for correctness and say so when you are unsure."
                    hint="Added to the CLI's own instructions. A change reaches new conversations."
                />
                <div class="flex flex-col gap-4 md:flex-row">
                    <Input
                        name="model"
                        label="Model"
                        value=fields.model
                        placeholder="The CLI's default"
                        list="models"
                    />
                    <Select
                        name="home_project_id"
                        label="Home project"
                        value=fields.home
                        options=homes
                        hint="Preselected for this agent's tasks."
                    />
                </div>
                <datalist id="models">{models}</datalist>
                {permission_choices(fields)}
                <details class="fold" open=move || unknown.get()>
                    <summary>"Command, environment and limit"</summary>
                    <div class="mt-2 flex flex-col gap-4">
                        <div class="flex flex-col gap-4 md:flex-row">
                            <Input
                                name="command"
                                label="Command"
                                value=fields.command
                                placeholder=move || fields.preset().map_or("", |preset| preset.command)
                                hint="The CLI's name or full path."
                                mono=true
                            />
                            <Input
                                name="args"
                                label="Arguments"
                                value=fields.args
                                hint="Passed before Muster's own."
                                mono=true
                            />
                        </div>
                        {fields.environment.view()}
                        <Input
                            name="max_runs"
                            label="Runs at once"
                            value=fields.max_runs
                            placeholder="No limit of its own"
                        />
                    </div>
                </details>
                <RecordButtons
                    id
                    create="Create agent"
                    delete="Delete agent"
                    on_delete=delete
                    cancel=shell.href("/agents")
                />
            </Form>
        </Page>
    }
    .into_any()
}

fn cli_choices(fields: Fields) -> AnyView {
    let choice = move |preset: Option<&'static Preset>| {
        let label = preset.map_or("Other ACP agent", |preset| preset.name);
        view! {
            <Choice
                group="cli"
                label
                checked=Signal::derive(move || fields.preset() == preset)
                on_pick=move || fields.choose(preset)
            />
        }
    };
    view! {
        <Group name="backend" label="Coding CLI">
            <div class="grid grid-cols-2 gap-2 md:grid-cols-3">
                {PRESETS.iter().map(Some).chain([None]).map(choice).collect_view()}
            </div>
        </Group>
    }
    .into_any()
}

fn permission_choices(fields: Fields) -> AnyView {
    let choice = move |&level: &Permissions| {
        let meaning = match level {
            Permissions::ReadOnly => "Reads and answers, and changes nothing.",
            Permissions::Ask => "Asks before it edits a file or runs a command that could change something.",
            Permissions::Edit => {
                "Edits files in the project. Commands run in the CLI's sandbox, match an allow rule, or ask."
            }
            Permissions::Full => "Never asks, and has no sandbox.",
        };
        let refusal = Memo::new(move |_| level.refusal(fields.backend.get(), Some(&fields.command.read())));
        view! {
            <Choice
                group="permissions"
                label=level.label()
                about=move || refusal.get().unwrap_or(meaning)
                checked=Signal::derive(move || fields.permissions.get() == level)
                disabled=Signal::derive(move || refusal.read().is_some())
                on_pick=move || fields.permissions.set(level)
            />
        }
    };
    let warning = "With full access this agent can do all that your account can: read any file, delete data and reach the \
                   network. Text in a repository or on a web page can talk it into that.";
    view! {
        <Group name="permissions" label="Permissions">
            <div class="grid gap-2 md:grid-cols-2">{Permissions::VARIANTS.iter().map(choice).collect_view()}</div>
        </Group>
        <Show when=move || {
            fields.permissions.get() == Permissions::Full
        }>{Mark::new(Tone::Ask, lu::LuTriangleAlert, warning).note()}</Show>
    }
    .into_any()
}
