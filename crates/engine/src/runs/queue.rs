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

/// A task's next run.
pub struct Next {
    pub cause: RunCause,
    pub attempt: i64,
    pub instruction: Option<String>,
    pub not_before: Option<Timestamp>,
    /// Ahead of the tasks that have not begun, as suits a conversation that is under way.
    pub at_front: bool,
}

impl Next {
    pub fn new(cause: RunCause) -> Self {
        Self { cause, attempt: 1, instruction: None, not_before: None, at_front: true }
    }
}

pub fn live_runs() -> Select<runs::Entity> {
    runs::Entity::find().filter(runs::Column::StartedAt.is_not_null().and(runs::Column::FinishedAt.is_null()))
}

pub fn live_run(id: Id) -> Select<runs::Entity> {
    live_runs().filter(runs::Column::Id.eq(id))
}

pub fn live_for(task_id: Id) -> Select<runs::Entity> {
    live_runs().filter(runs::Column::TaskId.eq(task_id))
}

/// By its times and not its status, which would tempt SQLite to search the whole queue.
fn is_queued_for(task_id: Id) -> Expr {
    runs::Column::TaskId.eq(task_id).and(runs::Column::StartedAt.is_null()).and(runs::Column::FinishedAt.is_null())
}

pub fn queued(task_id: Id) -> Select<runs::Entity> {
    runs::Entity::find().filter(is_queued_for(task_id))
}

/// The task's runs that have left the queue to work, latest first.
pub fn started(task_id: Id) -> Select<runs::Entity> {
    let started = runs::Column::TaskId.eq(task_id).and(runs::Column::StartedAt.is_not_null());
    runs::Entity::find().filter(started).order_by_desc(runs::Column::Id)
}

/// The latest of those that had an agent.
pub async fn last_turn(db: &impl ConnectionTrait, task_id: Id) -> Result<Option<runs::Model>> {
    Ok(started(task_id).filter(runs::Column::Cause.is_not_in([RunCause::Setup, RunCause::Check])).one(db).await?)
}

pub fn new_run(agent_id: Id, cause: RunCause, now: Timestamp) -> runs::ActiveModel {
    runs::ActiveModel {
        key: Set(uuid::Uuid::new_v4().simple().to_string()),
        agent_id: Set(agent_id),
        in_folder: Set(true),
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

/// A queued run at the task's position.
pub fn run_for(task: &Head, next: Next, now: Timestamp) -> runs::ActiveModel {
    runs::ActiveModel {
        task_id: Set(Some(task.id)),
        project_id: Set(Some(task.project_id)),
        in_folder: Set(task.in_folder),
        attempt: Set(next.attempt),
        position: Set(task.position),
        not_before: Set(next.not_before.unwrap_or_default()),
        instruction: Set(next.instruction),
        ..new_run(task.agent_id, next.cause, now)
    }
}

pub async fn enqueue(db: &impl ConnectionTrait, task: &Head, next: Next, now: Timestamp) -> Result<()> {
    let position = if next.at_front { now.0 - HEAD_START } else { now.0 };
    let mut queued = tasks::entering(TaskStatus::Queued, now);
    queued.position = Set(position);
    tasks::change(db, task.id, queued).await?;
    let run = runs::ActiveModel { position: Set(position), ..run_for(task, next, now) };
    Ok(runs::Entity::insert(run).exec_without_returning(db).await.map(drop)?)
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

pub async fn change_run(db: &impl ConnectionTrait, id: Id, changes: runs::ActiveModel) -> Result<()> {
    Ok(runs::Entity::update_many().set(changes).filter(runs::Column::Id.eq(id)).exec(db).await.map(drop)?)
}
