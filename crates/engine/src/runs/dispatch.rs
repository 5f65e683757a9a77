//! The dispatcher, which starts what may start, and the sweeper, which deletes spools that are safely stored.

use std::time::Duration;

use muster_machine::{ForgetRun, ListRuns};
use muster_model::{Id, Result, RunStatus, TaskStatus, Timestamp};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Set,
    sea_query::Expr,
};

use super::{Load, live_runs, load::closed_projects};
use crate::{
    Engine, settings,
    store::entities::{messages, runs},
    tasks, workspaces,
};

/// After a database error.
pub const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// Lets one sync to disk serve many runs.
const SWEEP_PAUSE: Duration = Duration::from_secs(2);

impl Engine {
    pub(crate) async fn dispatch(self) {
        loop {
            let due = self.dispatch_once().await.unwrap_or_else(|_| Some(self.now().plus(RETRY_PAUSE)));
            tokio::select! {
                () = self.0.hub.work.notified() => {}
                Some(()) = async { self.0.clock.sleep_until(due?).await; Some(()) } => {}
            }
        }
    }

    /// Returns when the next run that waits for a time is due.
    async fn dispatch_once(&self) -> Result<Option<Timestamp>> {
        use runs::Column::{AgentId, Id as RunId, InFolder, NotBefore, Position, ProjectId, Status, TaskId};

        let txn = self.0.db.write().await?;
        let (settings, now) = (settings::current(&txn).await?, self.now());
        let queue = runs::Entity::find().select_only().filter(Status.eq(RunStatus::Queued));
        let closed = closed_projects(&txn, self.0.machine_id).await?;
        let mut load = Load::read(&txn).await?;
        while load.has_slot(&settings) {
            let next = (queue.clone().columns([RunId, TaskId]).order_by_asc(Position).order_by_asc(RunId))
                // As a sum, so that the queue is read in order from its own index.
                .filter(Expr::col(NotBefore).add(0).lte(now))
                .filter(ProjectId.is_not_in(closed.keys().copied()))
                .filter(Expr::col(InFolder).not().or(ProjectId.is_not_in(load.full_projects(true))))
                .filter(Expr::col(InFolder).or(ProjectId.is_not_in(load.full_projects(false))))
                .filter(TaskId.not_in_subquery(workspaces::held().into_query()))
                .filter(AgentId.is_not_in(load.full_agents()))
                // A task's cancelled agent may not have gone yet.
                .filter(TaskId.is_not_in(load.0.iter().filter_map(|run| run.task_id)));
            let Some((id, task_id)) = next.into_tuple().one(&txn).await? else { break };
            self.claim(&txn, id, task_id).await?;
            load = Load::read(&txn).await?;
        }
        txn.commit().await?;

        // New claims, and after a restart the runs that were under way.
        let ours = load.0.iter().filter(|run| run.machine_id == Some(self.0.machine_id));
        let unfollowed: Vec<Id> = ours.map(|run| run.id).filter(|&id| !self.0.hub.is_following(id)).collect();
        for &id in &unfollowed {
            tokio::spawn(self.clone().follow(id, self.0.hub.add_run(id)));
        }
        if !unfollowed.is_empty() {
            self.0.hub.changed();
        }
        let due = queue.column(NotBefore).filter(NotBefore.gt(now)).order_by_asc(NotBefore);
        Ok(due.into_tuple().one(self.0.db.read()).await?)
    }

    /// Makes a queued run this machine's, which the dispatcher then follows. With `task_id`, it is that task's turn, and takes
    /// the messages that were waiting.
    pub(crate) async fn claim(&self, txn: &impl ConnectionTrait, id: Id, task_id: Option<Id>) -> Result<()> {
        let claimed = runs::Entity::update_many()
            .set(runs::ActiveModel {
                status: Set(RunStatus::Running),
                machine_id: Set(Some(self.0.machine_id)),
                started_at: Set(Some(self.now())),
                ..Default::default()
            })
            .col_expr(
                runs::Column::Backend,
                Expr::cust("(SELECT backend FROM agents WHERE id = runs.agent_id AND runs.cause <> 'check')"),
            );
        claimed.filter(runs::Column::Id.eq(id)).exec(txn).await?;
        if let Some(task_id) = task_id {
            let mut running = tasks::entering(TaskStatus::Running, self.now());
            running.result = Set(None);
            tasks::change(txn, task_id, running).await?;
            let taken = messages::Entity::update_many().col_expr(messages::Column::RunId, id.into());
            taken
                .filter(messages::Column::TaskId.eq(task_id))
                .filter(messages::Column::RunId.is_null())
                .exec(txn)
                .await?;
        }
        Ok(())
    }

    pub(crate) async fn sweep_spools(self) {
        loop {
            tokio::time::sleep(SWEEP_PAUSE).await;
            if self.sweep_once().await.unwrap_or(false) {
                self.0.hub.run_ends.notified().await;
            }
        }
    }

    /// False if it should be tried again.
    async fn sweep_once(&self) -> Result<bool> {
        // Listed first: a run is live before it has a spool, so one that is not live afterwards has ended.
        let mut keys = self.ask_machine(ListRuns).await?;
        let live: Vec<String> =
            live_runs().select_only().column(runs::Column::Key).into_tuple().all(self.0.db.read()).await?;
        keys.retain(|key| !live.contains(key));
        if !keys.is_empty() && !self.0.db.sync().await? {
            return Ok(false);
        }
        for key in keys {
            self.ask_machine(ForgetRun { key }).await.ok();
        }
        Ok(true)
    }
}
