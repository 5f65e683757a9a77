//! The one run queue: what is in it, starting runs, following them, and settling them.

mod briefing;
mod dispatch;
mod finish;
mod follow;
mod launch;
mod load;
mod queue;
mod settle;

use std::collections::HashMap;

pub use dispatch::RETRY_PAUSE;
pub use load::{Load, Waits};
use muster_model::{Error, Failure, Id, Result, Run, RunCause, RunStatus, Timestamp, Usage};
pub use queue::*;
use sea_orm::{
    ColumnTrait, ConnectionTrait, DerivePartialModel, EntityTrait, QueryFilter, QueryOrder, sea_query::Expr,
};

use crate::{
    Caller, Engine,
    store::{Stored, entities::runs},
};

#[derive(DerivePartialModel)]
#[sea_orm(entity = "runs::Entity")]
struct Row {
    id: Id,
    task_id: Option<Id>,
    status: RunStatus,
    cause: RunCause,
    attempt: i64,
    instruction: Option<String>,
    commit_id: Option<String>,
    failure: Option<Stored<Failure>>,
    usage: Option<Stored<Usage>>,
    #[sea_orm(from_expr = r#"Expr::cust("(SELECT MAX(last_seq) FROM events WHERE run_id = runs.id)")"#)]
    last_seq: Option<i64>,
    created_at: Timestamp,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
}

fn view(run: Row) -> Run {
    Run {
        id: run.id,
        task_id: run.task_id,
        status: run.status,
        cause: run.cause,
        attempt: run.attempt as u32,
        instruction: run.instruction,
        commit: run.commit_id,
        failure: run.failure.map(|failure| failure.0),
        usage: run.usage.map(|usage| usage.0),
        last_seq: run.last_seq.unwrap_or(0),
        created_at: run.created_at,
        started_at: run.started_at,
        finished_at: run.finished_at,
    }
}

/// Each task's runs, oldest first.
pub async fn of_tasks(db: &impl ConnectionTrait, ids: impl IntoIterator<Item = Id>) -> Result<HashMap<Id, Vec<Run>>> {
    let query = runs::Entity::find().filter(runs::Column::TaskId.is_in(ids)).order_by_asc(runs::Column::Id);
    let mut by_task: HashMap<Id, Vec<Run>> = HashMap::new();
    for run in query.into_partial_model::<Row>().all(db).await? {
        by_task.entry(run.task_id.unwrap_or_default()).or_default().push(view(run));
    }
    Ok(by_task)
}

impl Engine {
    pub async fn run(&self, caller: &Caller, id: Id) -> Result<Run> {
        let query = runs::Entity::find_by_id(id).filter(caller.visible(runs::Column::ProjectId));
        query.into_partial_model().one(self.0.db.read()).await?.map(view).ok_or_else(|| Error::not_found("run"))
    }
}
