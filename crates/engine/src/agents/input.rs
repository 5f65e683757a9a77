//! Checking an agent's configuration.

use muster_model::{AgentInput, Backend, Error, Result, limits, text};
use sea_orm::{ConnectionTrait, EntityTrait, Set};

use crate::{
    settings,
    store::{
        Stored,
        entities::{agents, projects},
    },
};

const ARGS: usize = 100;
const VARIABLES: usize = 200;

/// Every field that a person sets, except the environment.
pub async fn checked(
    db: &impl ConnectionTrait,
    stored: Option<&agents::Model>,
    input: &AgentInput,
) -> Result<agents::ActiveModel> {
    let optional = |field, value: &Option<String>| text::optional(field, value.as_deref(), limits::ROLE_BYTES);
    let name = text::required("name", text::line("name", &input.name, limits::NAME_CHARS)?, "Give the agent a name.")?;
    let command = optional("command", &input.command)?;
    match &command {
        None if input.backend == Backend::Acp => return Err(Error::invalid("command", "Say which program to run.")),
        Some(command) if command.contains('/') && !command.starts_with(['/', '~']) => {
            return Err(Error::invalid("command", "Give a program's name, or its full path starting with / or ~."));
        }
        _ => {}
    }
    if let Some(refusal) = input.permissions.refusal(input.backend, command.as_deref()) {
        return Err(Error::invalid("permissions", refusal));
    }
    if input.args.len() > ARGS {
        return Err(Error::invalid("args", format!("An agent takes up to {ARGS} arguments.")));
    }
    input.args.iter().try_for_each(|arg| text::paragraphs("args", arg, limits::ROLE_BYTES).map(drop))?;
    if input.env.len() > VARIABLES {
        return Err(Error::invalid("env", format!("An agent takes up to {VARIABLES} variables.")));
    }
    if let Some(id) = input.home_project_id
        && projects::Entity::find_by_id(id).one(db).await?.is_none()
    {
        return Err(Error::invalid("home_project_id", "There is no such project."));
    }
    Ok(agents::ActiveModel {
        handle: Set(handle(db, stored, optional("handle", &input.handle)?, &name).await?),
        name: Set(name),
        description: Set(text::line("description", &input.description, limits::DESCRIPTION_CHARS)?),
        role: Set(text::paragraphs("role", &input.role, limits::ROLE_BYTES)?),
        backend: Set(input.backend),
        command: Set(command),
        args: Set(Stored(input.args.clone())),
        model: Set(optional("model", &input.model)?),
        permissions: Set(input.permissions),
        home_project_id: Set(input.home_project_id),
        max_runs: Set(input.max_runs.map(settings::run_limit).transpose()?.map(i64::from)),
        ..Default::default()
    })
}

/// The handle given, else the one that the agent has, else a free one made from its name.
async fn handle(
    db: &impl ConnectionTrait,
    stored: Option<&agents::Model>,
    given: Option<String>,
    name: &str,
) -> Result<String> {
    let others = super::undeleted().all(db).await?;
    let taken =
        |handle: &str| others.iter().any(|other| other.handle == handle && Some(other.id) != stored.map(|own| own.id));
    let Some(given) = given.or_else(|| stored.map(|stored| stored.handle.clone())) else {
        let stem = Some(text::handle_from(name)).filter(|stem| !stem.is_empty()).unwrap_or_else(|| "agent".into());
        let numbered = (2..)
            .map(|number| format!("{}-{number}", text::head(&stem, limits::HANDLE_CHARS - 5).trim_end_matches('-')));
        return Ok([stem.clone()].into_iter().chain(numbered).find(|handle| !taken(handle)).unwrap_or_default());
    };
    let handle = given.trim_start_matches('@').to_lowercase();
    if handle.is_empty() || handle != text::handle_from(&handle) {
        let limit = limits::HANDLE_CHARS;
        Err(Error::invalid(
            "handle",
            format!("Use up to {limit} letters a to z and digits, with single hyphens between."),
        ))
    } else if taken(&handle) {
        Err(Error::invalid("handle", format!("Another agent is @{handle}.")))
    } else {
        Ok(handle)
    }
}

/// The clean name of an environment variable.
pub fn variable(name: &str, value: Option<&str>) -> Result<String> {
    let name = name.trim();
    if name.is_empty()
        || name.len() > limits::NAME_CHARS
        || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        let name = text::headline(name, 40);
        return Err(Error::invalid("env", format!("“{name}” is not a variable's name. Use letters, digits and _.")));
    }
    text::paragraphs("env", value.unwrap_or_default(), limits::ROLE_BYTES)?;
    Ok(name.to_owned())
}
