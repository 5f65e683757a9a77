//! Tasks: making, reading and changing them.

mod actions;
mod edit;
mod messages;
mod read;

pub use actions::require_agent;
pub use messages::{of_task as messages_of, take_back, undelivered};
use muster_model::{Error, Failure, Id, Result, Review, TaskStatus, Timestamp};
use sea_orm::{ColumnTrait, ConnectionTrait, DerivePartialModel, EntityTrait, QueryFilter, Set};

use crate::{
    Caller,
    store::{Stored, entities::tasks},
};

/// A task without its long texts.
#[derive(Clone, DerivePartialModel)]
#[sea_orm(entity = "tasks::Entity")]
pub struct Head {
    pub id: Id,
    pub project_id: Id,
    pub agent_id: Id,
    pub status: TaskStatus,
    pub position: i64,
    pub start_at: Option<Timestamp>,
    pub title: String,
    pub in_folder: bool,
    pub review: Stored<Review>,
}

impl Head {
    pub fn require_not_merging(&self) -> Result<()> {
        match self.review.0.merging {
            true => Err(Error::conflict("The task is being merged. Let that finish, or cancel the merge first.")),
            false => Ok(()),
        }
    }
}

pub async fn head(db: &impl ConnectionTrait, id: Id) -> Result<Head> {
    tasks::Entity::find_by_id(id).into_partial_model().one(db).await?.ok_or_else(|| Error::not_found("task"))
}

pub async fn readable(db: &impl ConnectionTrait, caller: &Caller, id: Id) -> Result<Head> {
    Some(head(db, id).await?).filter(|task| caller.sees(task.project_id)).ok_or_else(|| Error::not_found("task"))
}

pub async fn writable(db: &impl ConnectionTrait, caller: &Caller, id: Id) -> Result<Head> {
    caller.require_member()?;
    readable(db, caller, id).await
}

async fn visible(db: &impl ConnectionTrait, caller: &Caller, id: Id) -> Result<tasks::Model> {
    let task = tasks::Entity::find_by_id(id).one(db).await?;
    task.filter(|task| caller.sees(task.project_id)).ok_or_else(|| Error::not_found("task"))
}

/// The changes that put a task in a status: at the end of its new lane, or for a finished one at the top.
pub fn entering(status: TaskStatus, now: Timestamp) -> tasks::ActiveModel {
    tasks::ActiveModel {
        status: Set(status),
        lane: Set(status.lane()),
        position: Set(if status.can_cancel() { now.0 } else { -now.0 }),
        in_inbox: Set(matches!(status, TaskStatus::Failed | TaskStatus::Review)),
        error: Set(None),
        updated_at: Set(now),
        ..Default::default()
    }
}

pub fn failing(failure: &Failure, now: Timestamp) -> tasks::ActiveModel {
    tasks::ActiveModel { error: Set(Some(failure.message.clone())), ..entering(TaskStatus::Failed, now) }
}

pub async fn change(db: &impl ConnectionTrait, id: Id, changes: tasks::ActiveModel) -> Result<()> {
    Ok(tasks::Entity::update_many().set(changes).filter(tasks::Column::Id.eq(id)).exec(db).await.map(drop)?)
}
