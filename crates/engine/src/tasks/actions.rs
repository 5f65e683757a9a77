//! Moving a task between statuses by hand.

use muster_model::{Error, Id, Lane, Result, RunCause, RunStatus, Task, TaskMove, TaskStatus};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect,
    Set, sea_query::Expr,
};

use super::{Head, change, entering, head, undelivered, writable};
use crate::{
    Caller, Engine, agents, requests,
    runs::{self as queue, Next},
    store::entities::{runs, tasks},
};

/// The room made between two neighbours when none is left.
const GAP: i64 = 1 << 20;

pub async fn require_agent(db: &impl ConnectionTrait, task: &Head) -> Result<()> {
    match agents::find_any(db, task.agent_id).await?.deleted_at {
        Some(_) => Err(Error::conflict("This task's agent was deleted. Edit the task to give it another.")),
        None => Ok(()),
    }
}

/// A position just above `below`, which is in the lane.
async fn position_above(db: &impl ConnectionTrait, lane: Lane, below: &Head, moving: Id) -> Result<i64> {
    use tasks::Column::{Id, Lane, Position};

    let above =
        tasks::Entity::find().select_only().column(Position).filter(Lane.eq(lane)).filter(Position.lte(below.position));
    let above =
        above.filter(Id.is_not_in([moving, below.id])).order_by_desc(Position).into_tuple::<i64>().one(db).await?;
    let room = above.map_or(GAP, |above| below.position - above);
    if room < 2 {
        // Upwards, because new tasks join at the end with the time as their position.
        let earlier = Lane.eq(lane).and(Position.lte(below.position)).and(Id.ne(below.id));
        tasks::Entity::update_many().col_expr(Position, Expr::col(Position).sub(GAP)).filter(earlier).exec(db).await?;
        queue::copy_positions(db).await?;
        return Ok(below.position - GAP / 2);
    }
    Ok(below.position - room / 2)
}

impl Engine {
    /// Has a task with no queued run begin, or take up where it left off.
    async fn queue_again(&self, txn: &DatabaseTransaction, mut task: Head) -> Result<()> {
        let cause = match queue::last_turn(txn, task.id).await?.map(|run| run.status) {
            None => RunCause::Prompt,
            Some(RunStatus::Succeeded) if undelivered(task.id).one(txn).await?.is_some() => RunCause::FollowUp,
            Some(RunStatus::Succeeded) if task.review.0.discarded => {
                return Err(Error::conflict("Its work was discarded. Fork the task, or send a follow-up."));
            }
            // Nothing is left for the agent to do. Whatever check is missing runs before a merge.
            Some(RunStatus::Succeeded) if task.review.0.has_unmerged_work() => {
                return change(txn, task.id, entering(TaskStatus::Review, self.now())).await;
            }
            Some(RunStatus::Succeeded) if queue::live_for(task.id).one(txn).await?.is_some() => {
                return Err(Error::conflict("Its check is still stopping. Try again in a moment."));
            }
            Some(RunStatus::Succeeded) => {
                task.review.0.check_failures = 0;
                return self.assess(txn, task).await;
            }
            Some(_) => RunCause::Retry,
        };
        require_agent(txn, &task).await?;
        queue::enqueue(txn, &task, Next { not_before: task.start_at, at_front: false, ..Next::new(cause) }, self.now())
            .await
    }

    pub async fn move_task(&self, caller: &Caller, id: Id, to: TaskMove) -> Result<Task> {
        let txn = self.0.db.write().await?;
        let (task, now) = (writable(&txn, caller, id).await?, self.now());
        if !task.status.can_move() {
            return Err(Error::conflict(format!("The task is {}, so it cannot be moved.", task.status)));
        }
        match (task.status, to.lane) {
            (TaskStatus::Backlog, Lane::Queued) => self.queue_again(&txn, task).await?,
            (TaskStatus::Queued, Lane::Backlog) => {
                queue::unqueue(&txn, id).await?;
                change(&txn, id, entering(TaskStatus::Backlog, now)).await?;
            }
            (_, Lane::Backlog | Lane::Queued) => {}
            _ => return Err(Error::invalid("lane", "A task can be moved to the backlog or the queue.")),
        }
        // The card that it was dropped on may have left the lane meanwhile.
        let below = match to.before.filter(|&before| before != id) {
            Some(before) => head(&txn, before).await.ok().filter(|below| below.status.lane() == to.lane),
            None => None,
        };
        let position = match below {
            Some(below) => position_above(&txn, to.lane, &below, id).await?,
            None if to.before == Some(id) => head(&txn, id).await?.position,
            None => now.0,
        };
        change(&txn, id, tasks::ActiveModel { position: Set(position), ..Default::default() }).await?;
        queue::change_queued(&txn, id, runs::ActiveModel { position: Set(position), ..Default::default() }).await?;
        self.commit_by(txn, caller, "move_task", id).await?;
        self.task(caller, id).await
    }

    /// Queues a task from the backlog, and drops any start time or pause that it was waiting for.
    pub async fn start_task(&self, caller: &Caller, id: Id) -> Result<Task> {
        let txn = self.0.db.write().await?;
        let task = Head { start_at: None, ..writable(&txn, caller, id).await? };
        match task.status {
            TaskStatus::Backlog => self.queue_again(&txn, task).await?,
            TaskStatus::Queued => {
                queue::change_queued(&txn, id, runs::ActiveModel { not_before: Set(self.now()), ..Default::default() })
                    .await?;
            }
            status => return Err(Error::conflict(format!("The task is {status}, so it cannot be started."))),
        }
        change(&txn, id, tasks::ActiveModel { start_at: Set(None), ..Default::default() }).await?;
        self.commit_by(txn, caller, "start_task", id).await?;
        self.task(caller, id).await
    }

    /// The task is cancelled at once. Its agent is stopped behind it, and nothing that it still says changes that.
    pub async fn cancel_task(&self, caller: &Caller, id: Id) -> Result<Task> {
        let txn = self.0.db.write().await?;
        match writable(&txn, caller, id).await?.status {
            TaskStatus::Cancelled => txn.rollback().await?,
            status if status.can_cancel() => self.cancel(txn, caller, id).await?,
            TaskStatus::Review => return Err(Error::conflict("The task is in review. Merge it or discard it.")),
            status => return Err(Error::conflict(format!("The task is already {status}."))),
        }
        self.task(caller, id).await
    }

    pub(super) async fn cancel(&self, txn: DatabaseTransaction, caller: &Caller, id: Id) -> Result<()> {
        change(&txn, id, entering(TaskStatus::Cancelled, self.now())).await?;
        self.stop_runs(txn, caller, "cancel_task", id).await
    }

    /// Cancels the task's queued and running runs, and commits.
    pub(crate) async fn stop_runs(
        &self,
        txn: DatabaseTransaction,
        caller: &Caller,
        action: &str,
        id: Id,
    ) -> Result<()> {
        let now = self.now();
        let cancelled = runs::ActiveModel { status: Set(RunStatus::Cancelled), ..Default::default() };
        queue::change_queued(&txn, id, runs::ActiveModel { finished_at: Set(Some(now)), ..cancelled.clone() }).await?;
        let running = runs::Column::TaskId.eq(id).and(runs::Column::Status.eq(RunStatus::Running));
        let stopping = runs::Entity::update_many().set(cancelled).filter(running).exec_with_returning(&txn).await?;
        for run in &stopping {
            // Nobody here could ever see its end.
            if run.machine_id != Some(self.0.machine_id) {
                queue::change_run(
                    &txn,
                    run.id,
                    runs::ActiveModel { finished_at: Set(Some(now)), ..Default::default() },
                )
                .await?;
            }
            requests::close(&txn, run.id, None, now).await?;
        }
        self.commit_by(txn, caller, action, id).await?;
        stopping.iter().for_each(|run| self.0.hub.post_mail(run.id));
        Ok(())
    }

    /// Goes on in the same conversation, where there is one.
    pub async fn retry_task(&self, caller: &Caller, id: Id) -> Result<Task> {
        let txn = self.0.db.write().await?;
        let task = Head { start_at: None, ..writable(&txn, caller, id).await? };
        if !task.status.can_retry() {
            return Err(Error::conflict(format!(
                "The task is {}. Only a failed or cancelled one can be retried.",
                task.status
            )));
        }
        self.queue_again(&txn, task).await?;
        change(&txn, id, tasks::ActiveModel { start_at: Set(None), ..Default::default() }).await?;
        self.commit_by(txn, caller, "retry_task", id).await?;
        match self.task(caller, id).await? {
            // It was the check that had been stopped.
            task if task.status == TaskStatus::Review && task.review.check.is_none() => {
                self.check_task(caller, id).await
            }
            task => Ok(task),
        }
    }

    /// Takes a failed task out of the Inbox.
    pub async fn dismiss_failure(&self, caller: &Caller, id: Id) -> Result<()> {
        let txn = self.0.db.write().await?;
        writable(&txn, caller, id).await?;
        change(&txn, id, tasks::ActiveModel { in_inbox: Set(false), ..Default::default() }).await?;
        self.commit_by(txn, caller, "dismiss_failure", id).await
    }
}
