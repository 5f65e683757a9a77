//! Follow-ups. Each is stored first; it then joins the turn in progress or opens the next.

use muster_model::{
    Error, Id, Message, NewMessage, Page, Paging, Result, RunCause, RunStatus, TaskStatus, limits, text,
};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, ModelTrait, PaginatorTrait,
    QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select, Set,
};

use super::{Head, actions::require_agent, change, entering, failing, readable, writable};
use crate::{
    Caller, Engine, attachments,
    runs::{self as queue, Next, live_for},
    store::{
        Stored,
        entities::{messages, runs},
    },
};

const UNDELIVERED: u64 = 50;

pub fn of_task(task_id: Id) -> Select<messages::Entity> {
    messages::Entity::find().filter(messages::Column::TaskId.eq(task_id)).order_by_asc(messages::Column::Id)
}

pub fn undelivered(task_id: Id) -> Select<messages::Entity> {
    of_task(task_id).filter(messages::Column::RunId.is_null())
}

/// Puts the messages that opened a run back among the undelivered.
pub async fn take_back(db: &impl ConnectionTrait, task_id: Id, run_id: Id) -> Result<()> {
    let waiting =
        messages::Entity::update_many().set(messages::ActiveModel { run_id: Set(None), ..Default::default() });
    let theirs = waiting.filter(messages::Column::TaskId.eq(task_id)).filter(messages::Column::RunId.eq(run_id));
    Ok(theirs.filter(messages::Column::Steered.eq(false)).exec(db).await.map(drop)?)
}

pub fn view(message: messages::Model) -> Message {
    Message {
        id: message.id,
        text: message.text,
        attachment_ids: message.attachment_ids.0,
        run_id: message.run_id,
        steered: message.steered,
        created_at: message.created_at,
    }
}

impl Engine {
    pub async fn messages(&self, caller: &Caller, task_id: Id, paging: Paging) -> Result<Page<Message>> {
        let (db, limit) = (self.0.db.read(), paging.limit()?);
        readable(db, caller, task_id).await?;
        let query =
            of_task(task_id).apply_if(paging.after, |query, after| query.filter(messages::Column::Id.gt(after)));
        Ok(Page::of(query.limit(limit + 1).all(db).await?.into_iter().map(view).collect(), limit, |message| message.id))
    }

    pub async fn send_message(&self, caller: &Caller, task_id: Id, new: NewMessage) -> Result<Message> {
        let text =
            text::required("text", text::paragraphs("text", &new.text, limits::PROMPT_BYTES)?, "Write a message.")?;
        let txn = self.0.db.write().await?;
        let task = writable(&txn, caller, task_id).await?;
        self.post_message(txn, caller, task, NewMessage { text, ..new }).await
    }

    /// Stores a message whose text has been checked, and commits.
    pub(crate) async fn post_message(
        &self,
        txn: DatabaseTransaction,
        caller: &Caller,
        task: Head,
        new: NewMessage,
    ) -> Result<Message> {
        let task_id = task.id;
        task.require_not_merging()?;
        if undelivered(task_id).count(&txn).await? >= UNDELIVERED {
            return Err(Error::conflict(format!("{UNDELIVERED} messages are already waiting for the agent.")));
        }
        attachments::attach(&txn, caller, task_id, &new.attachment_ids).await?;
        let message = messages::ActiveModel {
            task_id: Set(task_id),
            steered: Set(false),
            created_by: Set(caller.user_id),
            created_at: Set(self.now()),
            attachment_ids: Set(Stored(new.attachment_ids)),
            text: Set(new.text),
            ..Default::default()
        };
        let message = message.insert(&txn).await?;
        if !task.status.can_cancel() {
            require_agent(&txn, &task).await?;
            queue::enqueue(&txn, &task, Next::new(RunCause::FollowUp), self.now()).await?;
        }
        let live = live_for(task_id).one(&txn).await?;
        self.commit_by(txn, caller, "send_message", message.id).await?;
        live.inspect(|run| self.0.hub.post_mail(run.id));
        Ok(view(message))
    }

    /// Takes back a message that no agent has been given.
    pub async fn withdraw_message(&self, caller: &Caller, task_id: Id, id: Id) -> Result<()> {
        let txn = self.0.db.write().await?;
        let task = writable(&txn, caller, task_id).await?;
        let message = of_task(task_id).filter(messages::Column::Id.eq(id)).one(&txn).await?;
        let message = message.ok_or_else(|| Error::not_found("message"))?;
        let live = live_for(task_id).one(&txn).await?;
        let steering = live
            .is_some_and(|run| run.status == RunStatus::Running && run.backend.is_some_and(|backend| backend.steers()));
        if message.run_id.is_some() || steering {
            return Err(Error::conflict("The agent has already been given this message."));
        }
        message.delete(&txn).await?;

        // A run that was queued only to deliver messages has no reason left.
        let follow_up = queue::queued(task_id).filter(runs::Column::Cause.eq(RunCause::FollowUp)).one(&txn).await?;
        if task.status == TaskStatus::Queued && follow_up.is_some() && undelivered(task_id).one(&txn).await?.is_none() {
            queue::unqueue(&txn, task.id).await?;
            let last = queue::started(task_id).one(&txn).await?;
            let finished = queue::last_turn(&txn, task_id).await?.is_some_and(|run| run.status == RunStatus::Succeeded);
            let restored = match last.map(|run| (run.status, run.failure)) {
                _ if finished && task.review.0.has_unmerged_work() => entering(TaskStatus::Review, self.now()),
                Some((RunStatus::Succeeded, _)) if !task.review.0.discarded => entering(TaskStatus::Done, self.now()),
                Some((_, Some(failure))) => failing(&failure.0, self.now()),
                _ => entering(TaskStatus::Cancelled, self.now()),
            };
            change(&txn, task_id, restored).await?;
        }
        self.commit_by(txn, caller, "withdraw_message", id).await
    }
}
