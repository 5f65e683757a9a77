//! Putting runs in the queue and changing them there. A queued task has exactly one queued run, at the same position.

use muster_model::{Id, Result, RunCause, RunStatus, TaskStatus, Timestamp};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, Select, Set, sea_query::Expr,
};

use crate::{
    store::{self, entities::runs},
    tasks::{self, Head},
};

/// Subtracted from the time, it gives a position ahead of every task that has not begun.
const HEAD_START: i64 = 1 << 50;

pub enum Place {
    /// For a conversation that is under way.
    Front,
    End,
}

pub fn live_runs() -> Select<runs::Entity> {
    runs::Entity::find().filter(runs::Column::StartedAt.is_not_null().and(runs::Column::FinishedAt.is_null()))
}

/// By its times and not its status, which would tempt SQLite to search the whole queue.
fn is_queued_for(task_id: Id) -> Expr {
    runs::Column::TaskId.eq(task_id).and(runs::Column::StartedAt.is_null()).and(runs::Column::FinishedAt.is_null())
}

pub fn queued(task_id: Id) -> Select<runs::Entity> {
    runs::Entity::find().filter(is_queued_for(task_id))
}

/// The task's latest run that left the queue to work.
pub async fn last_started(db: &impl ConnectionTrait, task_id: Id) -> Result<Option<runs::Model>> {
    let started = runs::Column::TaskId.eq(task_id).and(runs::Column::StartedAt.is_not_null());
    Ok(runs::Entity::find().filter(started).order_by_desc(runs::Column::Id).one(db).await?)
}

pub fn new_run(agent_id: Id, cause: RunCause, now: Timestamp) -> runs::ActiveModel {
    runs::ActiveModel {
        key: Set(uuid::Uuid::new_v4().simple().to_string()),
        agent_id: Set(agent_id),
        status: Set(RunStatus::Queued),
        cause: Set(cause),
        attempt: Set(1),
        position: Set(0),
        not_before: Set(now),
        cursor: Set(0),
        created_at: Set(now),
        ..Default::default()
    }
}

/// The run of a task that is already queued. It waits for the task's `start_at`.
pub async fn insert_run(
    db: &impl ConnectionTrait,
    task: &Head,
    cause: RunCause,
    attempt: i64,
    now: Timestamp,
) -> Result<()> {
    let run = runs::ActiveModel {
        task_id: Set(Some(task.id)),
        project_id: Set(Some(task.project_id)),
        attempt: Set(attempt),
        position: Set(task.position),
        not_before: Set(task.start_at.unwrap_or_default()),
        ..new_run(task.agent_id, cause, now)
    };
    Ok(runs::Entity::insert(run).exec_without_returning(db).await.map(drop)?)
}

pub async fn enqueue(
    db: &impl ConnectionTrait,
    task: &Head,
    cause: RunCause,
    attempt: i64,
    place: Place,
    now: Timestamp,
) -> Result<()> {
    let position = match place {
        Place::Front => now.0 - HEAD_START,
        Place::End => now.0,
    };
    let mut queued = tasks::entering(TaskStatus::Queued, now);
    queued.position = Set(position);
    tasks::change(db, task.id, queued).await?;
    insert_run(db, &Head { position, ..task.clone() }, cause, attempt, now).await
}

pub async fn change_queued(db: &impl ConnectionTrait, task_id: Id, changes: runs::ActiveModel) -> Result<()> {
    Ok(runs::Entity::update_many().set(changes).filter(is_queued_for(task_id)).exec(db).await.map(drop)?)
}

pub async fn unqueue(db: &impl ConnectionTrait, task_id: Id) -> Result<()> {
    Ok(runs::Entity::delete_many().filter(is_queued_for(task_id)).exec(db).await.map(drop)?)
}

/// After many queued tasks have been moved at once.
pub async fn copy_positions(db: &impl ConnectionTrait) -> Result<()> {
    let sql = "UPDATE runs SET position = (SELECT position FROM tasks WHERE id = runs.task_id) WHERE status = 'queued'";
    Ok(store::execute(db, sql, []).await?)
}

pub(super) async fn change_run(db: &impl ConnectionTrait, id: Id, changes: runs::ActiveModel) -> Result<()> {
    Ok(runs::Entity::update_many().set(changes).filter(runs::Column::Id.eq(id)).exec(db).await.map(drop)?)
}
