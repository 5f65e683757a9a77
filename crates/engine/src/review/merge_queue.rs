//! Each project's merge queue. A step that moves a branch is recorded before it is taken, and taken again after a crash.

use muster_machine::git::{AdvanceWorktree, Land, LookAtLeftovers, Proposal, ProposeSquash, ProposeUpdate};
use muster_model::{CheckStatus, ErrorCode, Id, Result, TaskStatus};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, FromQueryResult, QueryFilter, Set};

use super::{absorb, save};
use crate::{
    Engine, projects,
    runs::RETRY_PAUSE,
    store::{
        self, Stored,
        entities::{MergeStep, merges, tasks, workspaces},
    },
    tasks::{Head, change, entering, head},
    workspaces::{change as change_workspace, require as require_workspace},
};

/// Saves `task.review`.
pub async fn join(db: &impl ConnectionTrait, task: &mut Head, message: String, override_checks: bool) -> Result<()> {
    let merge = merges::ActiveModel {
        task_id: Set(task.id),
        project_id: Set(task.project_id),
        override_checks: Set(override_checks),
        message: Set(message),
        ..Default::default()
    };
    merges::Entity::insert(merge).exec_without_returning(db).await?;
    mark(db, task, true, None).await
}

/// Saves `task.review`.
pub async fn leave(db: &impl ConnectionTrait, task: &mut Head, error: Option<String>) -> Result<()> {
    merges::Entity::delete_many().filter(merges::Column::TaskId.eq(task.id)).exec(db).await?;
    mark(db, task, false, error).await
}

/// A task in the queue needs nobody, so it is out of the Inbox for that long.
async fn mark(db: &impl ConnectionTrait, task: &mut Head, merging: bool, error: Option<String>) -> Result<()> {
    (task.review.0.merging, task.review.0.merge_error) = (merging, error);
    let marked = tasks::ActiveModel { in_inbox: Set(!merging), review: Set(task.review.clone()), ..Default::default() };
    change(db, task.id, marked).await
}

async fn record(db: &impl ConnectionTrait, task_id: Id, step: Option<MergeStep>) -> Result<()> {
    let changes = merges::ActiveModel { step: Set(step.map(Stored)), ..Default::default() };
    Ok(merges::Entity::update_many()
        .set(changes)
        .filter(merges::Column::TaskId.eq(task_id))
        .exec(db)
        .await
        .map(drop)?)
}

impl Engine {
    pub(crate) async fn work_merge_queues(self) {
        loop {
            match self.step_each_queue().await {
                Ok(true) => {}
                Ok(false) => self.0.hub.merges.notified().await,
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
    }

    /// False if no queue can move: each is empty, or waits for a check.
    async fn step_each_queue(&self) -> Result<bool> {
        #[derive(FromQueryResult)]
        struct First {
            task_id: Id,
        }
        let sql = "
            SELECT task_id FROM merges m
            WHERE id IN (SELECT MIN(id) FROM merges GROUP BY project_id)
                AND project_id IN (SELECT id FROM projects WHERE machine_id = $1)
                AND NOT EXISTS (SELECT 1 FROM runs WHERE task_id = m.task_id AND finished_at IS NULL)";
        let firsts: Vec<First> = store::query(self.0.db.read(), sql, [self.0.machine_id.into()]).await?;
        for &First { task_id } in &firsts {
            let _lock = self.0.workspace_locks.lock(task_id).await;
            match self.take_step(task_id).await {
                Err(refusal) if refusal.code == ErrorCode::Conflict => {
                    let txn = self.0.db.write().await?;
                    leave(&txn, &mut head(&txn, task_id).await?, Some(refusal.message)).await?;
                    self.commit(txn).await?;
                }
                stepped => stepped?,
            }
        }
        Ok(!firsts.is_empty())
    }

    /// Nothing else changes a merging task's review without its lock, so what is read here stays true.
    async fn take_step(&self, task_id: Id) -> Result<()> {
        let db = self.0.db.read();
        let Some(merge) = merges::Entity::find().filter(merges::Column::TaskId.eq(task_id)).one(db).await? else {
            return Ok(());
        };
        let mut task = head(db, task_id).await?;
        require_workspace(db, task_id).await?;
        // Someone may have deleted its folder.
        let workspace = self.ensure_workspace(&task, &projects::find_any(db, task.project_id).await?).await?;
        let (worktree, review) = (workspace.worktree.0.clone(), &mut task.review.0);
        match merge.step.clone().map(|step| step.0) {
            None => self.plan_step(task, workspace, merge).await,
            Some(MergeStep::Update { commit, base }) => {
                self.ask_git(AdvanceWorktree { worktree: worktree.clone(), commit: commit.clone() }).await?;
                let leftovers = Some(self.ask_git(LookAtLeftovers(worktree)).await?.tree);
                // Muster's own clean merge needs no second look.
                if review.reviewed_commit == review.commit {
                    review.reviewed_commit = Some(commit.clone());
                }
                (review.commit, review.fork, review.check, review.conflicts) =
                    (Some(commit), Some(base), None, Vec::new());
                let txn = self.0.db.write().await?;
                change_workspace(
                    &txn,
                    task_id,
                    workspaces::ActiveModel { leftovers: Set(leftovers), ..Default::default() },
                )
                .await?;
                save(&txn, task_id, review).await?;
                record(&txn, task_id, None).await?;
                self.commit(txn).await
            }
            Some(MergeStep::Land { base, squash }) => {
                let (commit, branch) = (review.commit.clone().unwrap_or_default(), worktree.base_branch.clone());
                if !self.ask_git(Land { worktree, commit, base: base.clone(), squash: squash.clone() }).await? {
                    return record(self.0.db.unlocked(), task_id, None).await;
                }
                (review.fork, review.commit, review.merged_commit) = (Some(base), Some(squash.clone()), Some(squash));
                (review.merged_into, review.reviewed_commit, review.conflicts) = (Some(branch), None, Vec::new());
                let txn = self.0.db.write().await?;
                leave(&txn, &mut task, None).await?;
                change(&txn, task_id, entering(TaskStatus::Done, self.now())).await?;
                self.commit(txn).await.inspect(|()| self.0.hub.cleanup.notify_one())
            }
        }
    }

    async fn plan_step(&self, mut task: Head, workspace: workspaces::Model, merge: merges::Model) -> Result<()> {
        let (worktree, commit) = (workspace.worktree.0.clone(), task.review.0.commit.clone().unwrap_or_default());
        let proposal = ProposeUpdate {
            worktree: worktree.clone(),
            commit: commit.clone(),
            fork: task.review.0.fork.clone().unwrap_or_default(),
            leftovers: workspace.leftovers.clone(),
        };
        let step = match self.ask_git(proposal).await? {
            Proposal::Update { commit, base } => MergeStep::Update { commit, base },
            Proposal::Empty { base } => MergeStep::Land { squash: base.clone(), base },
            Proposal::Current { base } => {
                let unchecked = !merge.override_checks && task.review.0.check_status() != Some(CheckStatus::Passed);
                let command = projects::find_any(self.0.db.read(), task.project_id).await?.check_command;
                if let Some(command) = command.filter(|_| unchecked) {
                    let txn = self.0.db.write().await?;
                    self.start_check(&txn, &mut task, command, 1).await?;
                    return self.commit(txn).await;
                }
                let squash = self
                    .ask_git(ProposeSquash { worktree, commit, base: base.clone(), message: merge.message })
                    .await?;
                MergeStep::Land { base, squash }
            }
            Proposal::Conflicts(files) => {
                (task.review.0.conflicts, task.review.0.needs_look) = (files, true);
                let txn = self.0.db.write().await?;
                leave(&txn, &mut task, Some(format!("It conflicts with {}.", worktree.base_branch))).await?;
                return self.commit(txn).await;
            }
            Proposal::Changed => {
                let sealed = self.seal(&task, &workspace, false).await?;
                let error = match sealed.conflicts.is_empty() {
                    true => "The worktree changed after the review. Look at it again.",
                    false => "The worktree still has conflicts.",
                };
                absorb(&mut task.review.0, sealed);
                task.review.0.needs_look = true;
                let txn = self.0.db.write().await?;
                leave(&txn, &mut task, Some(error.into())).await?;
                self.assess(&txn, task).await?;
                return self.commit(txn).await;
            }
        };
        record(self.0.db.unlocked(), task.id, Some(step)).await?;
        // A branch must not move on the strength of a record that a power cut could take back.
        self.0.db.sync().await?;
        Ok(())
    }
}
