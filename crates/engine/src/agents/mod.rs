//! Agents: creating, changing and deleting them.

mod input;
mod status;

use std::collections::HashMap;

use muster_machine::{Cli, FindCli};
use muster_model::{Agent, AgentInput, AgentRef, Error, ErrorCode, Id, PRESETS, Result, RunStatus};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect,
    Select, Set, Unchanged,
};
pub use status::Statuses;

use crate::{
    Caller, Engine,
    store::{
        Stored,
        entities::{agents, runs},
    },
};

fn undeleted() -> Select<agents::Entity> {
    agents::Entity::find().filter(agents::Column::DeletedAt.is_null())
}

pub async fn find(db: &impl ConnectionTrait, id: Id) -> Result<agents::Model> {
    undeleted().filter(agents::Column::Id.eq(id)).one(db).await?.ok_or_else(|| Error::not_found("agent"))
}

/// Deleted ones included, for history.
pub async fn find_any(db: &impl ConnectionTrait, id: Id) -> Result<agents::Model> {
    agents::Entity::find_by_id(id).one(db).await?.ok_or_else(|| Error::not_found("agent"))
}

pub struct Refs(HashMap<Id, AgentRef>);

impl Refs {
    pub async fn load(db: &impl ConnectionTrait) -> Result<Self> {
        use agents::Column::{Backend, DeletedAt, Handle, Id};
        let query = agents::Entity::find().select_only().columns([Id, Handle, Backend]).expr(DeletedAt.is_not_null());
        let rows = query.into_tuple().all(db).await?.into_iter();
        Ok(Self(rows.map(|(id, handle, backend, deleted)| (id, AgentRef { id, handle, backend, deleted })).collect()))
    }

    /// Load after the rows that name the agents: agents are never removed, so all are then here.
    pub fn get(&self, id: Id) -> Result<AgentRef> {
        self.0.get(&id).cloned().ok_or_else(|| Error::not_found("agent"))
    }
}

fn view(agent: agents::Model) -> Agent {
    Agent {
        id: agent.id,
        handle: agent.handle,
        name: agent.name,
        description: agent.description,
        role: agent.role,
        backend: agent.backend,
        command: agent.command,
        args: agent.args.0,
        model: agent.model,
        permissions: agent.permissions,
        home_project_id: agent.home_project_id,
        max_runs: agent.max_runs.map(|max| max as u32),
        env_names: agent.sealed_env.0.into_keys().collect(),
        created_at: agent.created_at,
    }
}

fn secret_place(agent_id: Id, name: &str) -> String {
    format!("agent {agent_id} env {name}")
}

impl Engine {
    pub async fn agents(&self, _: &Caller) -> Result<Vec<Agent>> {
        Ok(undeleted().order_by_asc(agents::Column::Id).all(self.0.db.read()).await?.into_iter().map(view).collect())
    }

    pub async fn agent(&self, _: &Caller, id: Id) -> Result<Agent> {
        find(self.0.db.read(), id).await.map(view)
    }

    pub async fn create_agent(&self, caller: &Caller, input: AgentInput) -> Result<Agent> {
        caller.require_admin()?;
        let txn = self.0.db.write().await?;
        let agent = self.save_agent(&txn, None, input).await?;
        self.commit_by(txn, caller, "create_agent", agent.id).await?;
        Ok(agent)
    }

    /// Reaches every run that starts from now on, queued ones included.
    pub async fn update_agent(&self, caller: &Caller, id: Id, input: AgentInput) -> Result<Agent> {
        caller.require_admin()?;
        let txn = self.0.db.write().await?;
        let agent = self.save_agent(&txn, Some(find(&txn, id).await?), input).await?;
        self.commit_by(txn, caller, "update_agent", id).await?;
        self.0.statuses.forget(id);
        Ok(agent)
    }

    async fn save_agent(
        &self,
        db: &impl ConnectionTrait,
        stored: Option<agents::Model>,
        input: AgentInput,
    ) -> Result<Agent> {
        let mut agent = input::checked(db, stored.as_ref(), &input).await?;
        let (id, mut kept) = match stored {
            Some(stored) => (stored.id, stored.sealed_env.0),
            None => {
                let new = agents::ActiveModel {
                    created_at: Set(self.now()),
                    sealed_env: Set(Stored::default()),
                    ..agent.clone()
                };
                (new.insert(db).await?.id, Default::default())
            }
        };
        let env = input.env.iter().map(|(name, value)| {
            let name = input::variable(name, value.as_deref())?;
            let sealed = value.as_ref().map(|value| self.0.vault.seal(&secret_place(id, &name), value.trim()));
            match sealed.or_else(|| kept.remove(&name)) {
                Some(sealed) => Ok((name, sealed)),
                None => Err(Error::invalid("env", format!("{name} needs a value."))),
            }
        });
        agent.sealed_env = Set(Stored(env.collect::<Result<_>>()?));
        agent.id = Unchanged(id);
        Ok(view(agent.update(db).await?))
    }

    /// Its tasks and their logs stay. Its secrets go, and its handle is free again.
    pub async fn delete_agent(&self, caller: &Caller, id: Id) -> Result<()> {
        caller.require_admin()?;
        let txn = self.0.db.write().await?;
        find(&txn, id).await?;
        let unfinished = runs::Entity::find()
            .filter(runs::Column::Status.is_in([RunStatus::Queued, RunStatus::Running]))
            .filter(runs::Column::AgentId.eq(id))
            .filter(runs::Column::TaskId.is_not_null());
        if let busy @ 1.. = unfinished.count(&txn).await? {
            let tasks = if busy == 1 { "a task".into() } else { format!("{busy} tasks") };
            return Err(Error::conflict(format!(
                "This agent has {tasks} queued or running. Cancel or reassign first."
            )));
        }
        let deleted = agents::ActiveModel {
            id: Unchanged(id),
            deleted_at: Set(Some(self.now())),
            sealed_env: Set(Stored::default()),
            ..Default::default()
        };
        deleted.update(&txn).await?;
        self.commit_by(txn, caller, "delete_agent", id).await
    }

    pub(crate) async fn discover_agents(&self) -> Result<()> {
        if agents::Entity::find().one(self.0.db.read()).await?.is_some() {
            return Ok(());
        }
        let txn = self.0.db.write().await?;
        for preset in PRESETS {
            let backend = preset.backend;
            let command = (backend == muster_model::Backend::Acp).then(|| preset.command.to_owned());
            if self.ask_machine(FindCli(Cli { backend, command: command.clone(), ..Cli::default() })).await? {
                let input = AgentInput {
                    name: preset.name.into(),
                    handle: Some(preset.command.into()),
                    args: preset.args.iter().map(|&arg| arg.into()).collect(),
                    backend,
                    command,
                    ..AgentInput::default()
                };
                self.save_agent(&txn, None, input).await?;
            }
        }
        self.commit(txn).await
    }

    pub(crate) fn cli_of(&self, agent: &agents::Model) -> Result<Cli> {
        let env = agent.sealed_env.0.iter().map(|(name, sealed)| {
            let value = self.0.vault.unseal(&secret_place(agent.id, name), sealed);
            let damaged = || Error::new(ErrorCode::Conflict, format!("The agent's {name} is damaged. Enter it again."));
            Ok((name.clone(), value.ok_or_else(damaged)?))
        });
        Ok(Cli {
            backend: agent.backend,
            command: agent.command.clone(),
            args: agent.args.0.clone(),
            env: env.collect::<Result<_>>()?,
        })
    }
}
