//! Whether an agent works: asking its CLI, and a trial run.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use muster_machine::ProbeCli;
use muster_model::{AgentStatus, Id, Result, Run, RunCause, Timestamp};
use sea_orm::{ActiveModelTrait, ColumnTrait, EntityTrait, ExprTrait, QueryFilter};

use crate::{
    Caller, Engine,
    runs::{live_runs, new_run},
    store::entities::runs,
};

const FRESH_FOR: Duration = Duration::from_secs(10 * 60);

/// Locked while the CLI is asked, so that several tabs start one process.
type Slot = Arc<tokio::sync::Mutex<Option<(Timestamp, AgentStatus)>>>;

#[derive(Default)]
pub struct Statuses(Mutex<HashMap<Id, Slot>>);

impl Statuses {
    fn slot(&self, agent_id: Id) -> Slot {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(agent_id).or_default().clone()
    }

    pub fn forget(&self, agent_id: Id) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&agent_id);
    }
}

impl Engine {
    pub async fn agent_status(&self, _: &Caller, id: Id, refresh: bool) -> Result<AgentStatus> {
        let slot = self.0.statuses.slot(id);
        let (cli, asked_at) = (self.cli_of(&super::find(self.0.db.read(), id).await?)?, self.now());
        // Its own task, so that a caller who leaves does not leave the CLI running.
        self.detached(async move |engine| {
            let mut slot = slot.lock().await;
            match &*slot {
                Some((at, status)) if *at >= asked_at || (!refresh && asked_at.since(*at) < FRESH_FOR) => {
                    Ok(status.clone())
                }
                _ => {
                    let status = engine.ask_machine(ProbeCli(cli)).await?;
                    *slot = Some((engine.now(), status.clone()));
                    Ok(status)
                }
            }
        })
        .await
    }

    /// Gives the agent a trivial prompt in a scratch folder, ahead of the queue and outside its limits.
    pub async fn test_agent(&self, caller: &Caller, id: Id) -> Result<Run> {
        caller.require_admin()?;
        let txn = self.0.db.write().await?;
        super::find(&txn, id).await?;
        let trials = runs::Column::TaskId
            .is_null()
            .and(runs::Column::AgentId.eq(id))
            .and(runs::Column::Cause.eq(RunCause::Test));
        if let Some(run) = live_runs().filter(trials.clone()).one(&txn).await? {
            return self.run(caller, run.id).await;
        }
        runs::Entity::delete_many().filter(trials).exec(&txn).await?;
        let run = new_run(id, RunCause::Test, self.now()).insert(&txn).await?;
        self.claim(&txn, run.id, None).await?;
        self.commit_by(txn, caller, "test_agent", id).await?;
        self.run(caller, run.id).await
    }
}
