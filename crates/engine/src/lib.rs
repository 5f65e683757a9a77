//! Every use case, as one method of [`Engine`] that takes the caller and checks their rights. Knows no HTTP.

mod access;
mod agents;
mod attachments;
mod board;
mod clock;
mod data_dir;
mod events;
mod hub;
mod projects;
mod requests;
mod review;
mod runs;
mod search;
mod settings;
mod store;
mod tasks;
mod tokens;
mod vault;
mod workspaces;

use std::{io, path::PathBuf, sync::Arc};

use muster_machine::{Locks, Machine, Places};
use muster_model::{Error, ErrorCode, Id, Result, Timestamp};
use sea_orm::{DatabaseTransaction, EntityTrait, Set};
pub use {
    access::Caller,
    clock::Clock,
    data_dir::{OpenError, Storage},
    events::{EventFeed, EventLines},
    hub::Announcements,
};

use crate::store::{Db, entities::changes};

pub struct Config {
    pub storage: Storage,
    /// 64 hex digits. By default it is read from the data folder, or made there.
    pub secret_key: Option<String>,
    /// Where worktrees go. It must be outside the data folder.
    pub workspaces_dir: PathBuf,
    /// The program that becomes a keeper.
    pub keeper: PathBuf,
    /// What agents inherit.
    pub env: Vec<(String, String)>,
    /// Replaces the stored limit on runs at once.
    pub max_runs: Option<u32>,
    /// While there has never been an agent, make one for each installed CLI.
    pub discover_agents: bool,
    /// Label the pages: the agents talk to a scripted model.
    pub scripted: bool,
    pub clock: Clock,
}

#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    db: Db,
    vault: vault::Vault,
    machine: Machine,
    machine_id: Id,
    hub: hub::Hub,
    appender: events::Appender,
    statuses: agents::Statuses,
    workspace_locks: Locks<Id>,
    clock: Clock,
    scripted: bool,
    /// Held for as long as this server uses the data folder.
    _lock: std::fs::File,
}

impl Engine {
    /// Opens the data, takes up the runs that were under way, and starts working through the queue.
    pub async fn start(config: Config) -> Result<Self, OpenError> {
        let dir = config.storage.prepare()?;
        if config.workspaces_dir.starts_with(&config.storage.data_dir) {
            return Err(OpenError::WorkspacesInData);
        }
        let lock = data_dir::lock(&dir)?;
        let db = config.storage.open(config.clock.now()).await?;
        let engine = Self(Arc::new(Shared {
            vault: vault::Vault::open(&db, &dir, config.secret_key).await?,
            machine_id: data_dir::register_machine(&db, &dir, config.clock.now()).await?,
            machine: Machine::new(
                Places { runs: data_dir::runs_dir(&db, &dir).await?, private: dir, workspaces: config.workspaces_dir },
                config.keeper,
                config.env,
            ),
            hub: hub::Hub::default(),
            appender: events::Appender::start(db.clone()),
            statuses: agents::Statuses::default(),
            workspace_locks: Locks::default(),
            db,
            clock: config.clock,
            scripted: config.scripted,
            _lock: lock,
        }));
        if let Some(max_runs) = config.max_runs {
            engine.override_max_runs(max_runs).await?;
        }
        if config.discover_agents {
            engine.discover_agents().await?;
        }
        tokio::spawn(engine.clone().dispatch());
        tokio::spawn(engine.clone().sweep_spools());
        tokio::spawn(engine.clone().work_merge_queues());
        tokio::spawn(engine.clone().clean_up_workspaces());
        Ok(engine)
    }

    pub fn now(&self) -> Timestamp {
        self.0.clock.now()
    }

    pub fn announcements(&self) -> Announcements {
        self.0.hub.announcements()
    }

    /// Ends a change that a person made: records who did it, commits, and announces.
    async fn commit_by(&self, txn: DatabaseTransaction, caller: &Caller, action: &str, subject_id: Id) -> Result<()> {
        let change = changes::ActiveModel {
            user_id: Set(caller.user_id),
            action: Set(action.to_owned()),
            subject_id: Set(subject_id),
            at: Set(self.now()),
            ..Default::default()
        };
        changes::Entity::insert(change).exec_without_returning(&txn).await?;
        self.commit(txn).await
    }

    async fn commit(&self, txn: DatabaseTransaction) -> Result<()> {
        txn.commit().await?;
        self.0.hub.work.notify_one();
        self.0.hub.changed();
        Ok(())
    }

    /// Runs work to its end in a task of its own. A read for a stream needs this: if its client stops listening, the
    /// stream is not polled, and a read that is half done would keep a connection from everyone else.
    async fn detached<T, F>(&self, work: impl FnOnce(Self) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let finished = tokio::spawn(work(self.clone())).await;
        finished.map_err(|_| Error::new(ErrorCode::Internal, "The server failed. Its log has the cause."))?
    }

    /// Git's refusals are about the person's repository, so they are passed on as they are.
    async fn ask_git<R: muster_machine::Request>(&self, request: R) -> Result<R::Reply> {
        self.0.machine.call(request).await.map_err(|refusal| Error::conflict(refusal.to_string()))
    }

    async fn ask_machine<R: muster_machine::Request>(&self, request: R) -> Result<R::Reply> {
        self.0.machine.call(request).await.map_err(|error: io::Error| {
            tracing::error!(%error, request = std::any::type_name::<R>(), "the machine failed a request");
            Error::new(ErrorCode::Internal, format!("The machine could not do that: {error}."))
        })
    }
}
