//! What a person does with a task's work.

use muster_machine::git::{BeginResolving, Push, Removal};
use muster_model::{
    CheckStatus, Error, Id, MergeInput, Pushed, Result, Review, RunCause, Task, TaskStatus, limits, text,
};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, Set};

use super::{absorb, merge_queue, save};
use crate::{
    Caller, Engine, projects,
    runs::{self as queue, Next, live_for},
    store::entities::{merges, workspaces},
    tasks::{Head, change, entering, require_agent, writable},
    workspaces::{change as change_workspace, find as find_workspace, require as require_workspace},
};

/// The shortest abbreviation that git itself prints.
const SHORT_COMMIT: usize = 7;

/// A task that the caller may change, and on which neither an agent, a command nor a merge is at work.
async fn idle(db: &impl ConnectionTrait, caller: &Caller, id: Id) -> Result<Head> {
    let task = writable(db, caller, id).await?;
    task.require_not_merging()?;
    if task.status.can_cancel() {
        return Err(Error::conflict(format!("The task is {}. Let it finish, or stop it first.", task.status)));
    } else if live_for(id).one(db).await?.is_some() {
        return Err(Error::conflict("The task's last run is still stopping. Try again in a moment."));
    }
    Ok(task)
}

fn require_review(task: &Head) -> Result<()> {
    match task.status {
        TaskStatus::Review => Ok(()),
        status => Err(Error::conflict(format!("The task is {status}, not in review."))),
    }
}

/// The task's commit, provided that it is the one that the person saw.
pub(super) fn seen_commit(review: &Review, seen: Option<&str>) -> Result<Option<String>> {
    let Some(seen) = seen.map(|seen| seen.trim().to_ascii_lowercase()) else { return Ok(review.commit.clone()) };
    if seen.len() < SHORT_COMMIT || !seen.chars().all(|c| c.is_ascii_hexdigit()) {
        return Err(Error::invalid("commit", format!("Give at least {SHORT_COMMIT} hex digits of the commit's id.")));
    }
    let current = review.commit.clone().filter(|commit| commit.starts_with(&seen));
    current
        .map(Some)
        .ok_or_else(|| Error::conflict("The task has changed since that commit. Look at it again.").at("commit"))
}

impl Engine {
    /// Joins the project's merge queue. The task stays in review until the base branch has moved.
    pub async fn merge_task(&self, caller: &Caller, id: Id, input: MergeInput) -> Result<Task> {
        let message = text::paragraphs("message", input.message.as_deref().unwrap_or_default(), limits::ROLE_BYTES)?;
        let _lock = self.0.workspace_locks.lock(id).await;
        let txn = self.0.db.write().await?;
        let mut task = idle(&txn, caller, id).await?;
        require_review(&task)?;
        task.review.0.reviewed_commit = seen_commit(&task.review.0, input.commit.as_deref())?;
        let has_check = projects::find_any(&txn, task.project_id).await?.check_command.is_some();
        if has_check && task.review.0.check_status() == Some(CheckStatus::Failed) && !input.override_checks {
            return Err(Error::conflict("The check failed. Have it fixed, or override it to merge anyway.")
                .at("override_checks"));
        }
        let message = if message.is_empty() { task.title.clone() } else { message };
        merge_queue::join(&txn, &mut task, message, input.override_checks).await?;
        self.commit_by(txn, caller, if input.override_checks { "merge_unchecked" } else { "merge_task" }, id).await?;
        let queued = self.task(caller, id).await;
        self.0.hub.merges.notify_one();
        queued
    }

    /// Takes a task out of the merge queue, and stops its check.
    pub async fn cancel_merge(&self, caller: &Caller, id: Id) -> Result<Task> {
        let _lock = self.0.workspace_locks.lock(id).await;
        let txn = self.0.db.write().await?;
        let mut task = writable(&txn, caller, id).await?;
        match merges::Entity::find().filter(merges::Column::TaskId.eq(id)).one(&txn).await? {
            None => return Err(Error::conflict("The task is not being merged.")),
            Some(merge) if merge.step.is_some() => {
                return Err(Error::conflict("A branch is being moved. Try again in a moment."));
            }
            Some(_) => {}
        }
        task.review.0.needs_look = true;
        merge_queue::leave(&txn, &mut task, None).await?;
        self.stop_runs(txn, caller, "cancel_merge", id).await?;
        self.0.hub.merges.notify_one();
        self.task(caller, id).await
    }

    /// Commits what is in the worktree and checks it, with no agent. The way to review for work that was stopped or
    /// edited by hand.
    pub async fn check_task(&self, caller: &Caller, id: Id) -> Result<Task> {
        let _lock = self.0.workspace_locks.lock(id).await;
        let db = self.0.db.read();
        let task = idle(db, caller, id).await?;
        let sealed = match find_workspace(db, id).await? {
            Some(workspace) => Some(self.seal(&task, &workspace, true).await?),
            None if task.in_folder && projects::find_any(db, task.project_id).await?.check_command.is_some() => None,
            None => return Err(Error::conflict("This task has nothing to check.")),
        };
        let txn = self.0.db.write().await?;
        let mut task = idle(&txn, caller, id).await?;
        let review = &mut task.review.0;
        sealed.into_iter().for_each(|sealed| absorb(review, sealed));
        if !task.in_folder && !review.has_unmerged_work() {
            return Err(Error::conflict("The worktree has no changes to check."));
        }
        (review.check, review.check_failures, review.merge_error, review.needs_look) = (None, 0, None, true);
        self.assess(&txn, task).await?;
        self.commit_by(txn, caller, "check_task", id).await?;
        self.task(caller, id).await
    }

    /// Starts merging the base branch into the worktree, and has the agent resolve the conflicts.
    pub async fn resolve_conflicts(&self, caller: &Caller, id: Id) -> Result<Task> {
        let _lock = self.0.workspace_locks.lock(id).await;
        let db = self.0.db.read();
        let task = idle(db, caller, id).await?;
        require_review(&task)?;
        require_agent(db, &task).await?;
        if task.review.0.conflicts.is_empty() {
            return Err(Error::conflict("The task has no conflict."));
        }
        let workspace = require_workspace(db, id).await?;
        let conflicts = self
            .ask_git(BeginResolving {
                worktree: workspace.worktree.0.clone(),
                fork: task.review.0.fork.clone().unwrap_or_default(),
            })
            .await?;
        // The base branch may have moved on to where there is no conflict.
        let sealed = if conflicts.is_empty() { Some(self.seal(&task, &workspace, true).await?) } else { None };

        let txn = self.0.db.write().await?;
        let mut task = idle(&txn, caller, id).await?;
        let review = &mut task.review.0;
        review.merge_error = None;
        if let Some(sealed) = sealed {
            absorb(review, sealed);
            self.assess(&txn, task).await?;
        } else {
            let instruction = format!(
                "The branch {} has moved on, and is being merged into your work. These files conflict:\n\n- {}\n\n\
                 Edit them so that the intent of both sides is kept and no conflict marker is left. Do not commit, and \
                 do not abort the merge: it is finished for you.",
                workspace.worktree.0.base_branch,
                conflicts.join("\n- ")
            );
            (review.conflicts, review.agent_resolved) = (conflicts, true);
            save(&txn, id, review).await?;
            queue::enqueue(
                &txn,
                &task,
                Next { instruction: Some(instruction), ..Next::new(RunCause::Resolve) },
                self.now(),
            )
            .await?;
        }
        self.commit_by(txn, caller, "resolve_conflicts", id).await?;
        self.task(caller, id).await
    }

    pub async fn push_task(&self, caller: &Caller, id: Id) -> Result<Pushed> {
        if !writable(self.0.db.read(), caller, id).await?.review.0.has_unmerged_work() {
            return Err(Error::conflict("The task has no unmerged work to push."));
        }
        let pushed = self.ask_git(Push(require_workspace(self.0.db.read(), id).await?.worktree.0)).await?;
        self.commit_by(self.0.db.write().await?, caller, "push_task", id).await?;
        Ok(pushed)
    }

    /// Removes the worktree and its branch, with whatever they hold.
    pub async fn discard_task(&self, caller: &Caller, id: Id) -> Result<Task> {
        let _lock = self.0.workspace_locks.lock(id).await;
        idle(self.0.db.read(), caller, id).await?;
        if let Some(reason) =
            self.remove_workspace(require_workspace(self.0.db.read(), id).await?, Removal::Discard).await?
        {
            return Err(Error::conflict(reason));
        }
        let txn = self.0.db.write().await?;
        let task = writable(&txn, caller, id).await?;
        if task.review.0.has_unmerged_work() {
            save(&txn, id, &Review { discarded: true, ..Review::default() }).await?;
            if !task.status.can_cancel() {
                change(&txn, id, entering(TaskStatus::Cancelled, self.now())).await?;
            }
        }
        self.commit_by(txn, caller, "discard_task", id).await?;
        self.task(caller, id).await
    }

    /// Says that the changes to the agents' configuration in the worktree have been seen, so that work can go on.
    pub async fn trust_task(&self, caller: &Caller, id: Id) -> Result<Task> {
        caller.require_admin()?;
        let txn = self.0.db.write().await?;
        writable(&txn, caller, id).await?;
        change_workspace(&txn, id, workspaces::ActiveModel { changed_config: Set(None), ..Default::default() }).await?;
        self.commit_by(txn, caller, "trust_task", id).await?;
        self.task(caller, id).await
    }
}
