//! Where a task goes once its agent has finished, and once its check has.

use muster_model::{Check, CheckStatus, Failure, FailureKind, Outcome, Result, RunCause, TaskStatus};
use sea_orm::{DatabaseTransaction, EntityTrait, Set};

use super::{comments, merge_queue, save};
use crate::{
    Engine, agents, projects,
    runs::{self as queue, Next},
    settings,
    store::entities::runs,
    tasks::{Head, change, entering, failing, undelivered},
    workspaces,
};

/// A formatter or a lock file needs two.
const CHECKS_TO_SETTLE: i64 = 3;

impl Engine {
    /// For a task whose agent has nothing more to do. Saves `task.review`.
    pub(crate) async fn assess(&self, txn: &DatabaseTransaction, mut task: Head) -> Result<()> {
        let (project, review) = (projects::find_any(txn, task.project_id).await?, &task.review.0);
        let has_work = task.in_folder || review.has_unmerged_work();
        let unchecked = has_work && review.conflicts.is_empty() && review.check_status() != Some(CheckStatus::Passed);
        if let Some(command) = project.check_command.filter(|_| unchecked) {
            change(txn, task.id, entering(TaskStatus::Running, self.now())).await?;
            return self.start_check(txn, &mut task, command, 1).await;
        }
        let status = if review.has_unmerged_work() { TaskStatus::Review } else { TaskStatus::Done };
        change(txn, task.id, entering(status, self.now())).await?;
        save(txn, task.id, review).await?;
        if project.auto_merge
            && status == TaskStatus::Review
            && review.may_merge_unseen()
            && comments::of_task(txn, task.id).await?.is_empty()
            && workspaces::require(txn, task.id).await?.changed_config.is_none()
        {
            let message = task.title.clone();
            merge_queue::join(txn, &mut task, message, false).await?;
        }
        Ok(())
    }

    /// Starts at once: a check never queues behind tasks.
    pub(super) async fn start_check(
        &self,
        txn: &DatabaseTransaction,
        task: &mut Head,
        command: String,
        attempt: i64,
    ) -> Result<()> {
        let next = Next { attempt, instruction: Some(command), ..Next::new(RunCause::Check) };
        let run = runs::ActiveModel {
            commit_id: Set(task.review.0.commit.clone()),
            ..queue::run_for(task, next, self.now())
        };
        let run_id = runs::Entity::insert(run).exec(txn).await?.last_insert_id;
        self.claim(txn, run_id, None).await?;
        task.review.0.check = Some(Check { status: CheckStatus::Running, run_id });
        save(txn, task.id, &task.review.0).await
    }

    pub(crate) async fn after_check(
        &self,
        txn: &DatabaseTransaction,
        run: &runs::Model,
        mut task: Head,
        outcome: &Outcome,
    ) -> Result<()> {
        let command = run.instruction.clone().unwrap_or_default();
        let stopped = Failure::new(FailureKind::Command, "The command was stopped.");
        let restless =
            Failure::new(FailureKind::Command, "The command changes tracked files each time, so no commit can pass.");
        let failure = match outcome {
            // It passed, but on other files than the commit's, and those have now been committed.
            Outcome::Succeeded { .. } if run.commit_id != task.review.0.commit => {
                if task.review.0.merging {
                    merge_queue::leave(txn, &mut task, Some("The check changed files. Look at the task again.".into()))
                        .await?;
                    change(txn, task.id, entering(TaskStatus::Running, self.now())).await?;
                }
                if run.attempt < CHECKS_TO_SETTLE {
                    return self.start_check(txn, &mut task, command, run.attempt + 1).await;
                }
                Some(&restless)
            }
            Outcome::Succeeded { .. } => None,
            Outcome::Failed { failure } => Some(failure),
            Outcome::Stopped => Some(&stopped),
        };
        if failure.is_some_and(|failure| failure.kind == FailureKind::Interrupted)
            && run.attempt <= settings::current(txn).await?.max_retries.into()
        {
            return self.start_check(txn, &mut task, command, run.attempt + 1).await;
        }
        let review = &mut task.review.0;
        review.check =
            Some(Check { status: failure.map_or(CheckStatus::Passed, |_| CheckStatus::Failed), run_id: run.id });
        review.check_failures += u32::from(failure.is_some());
        save(txn, task.id, review).await?;
        let was_merging = review.merging;
        match failure {
            None if was_merging => return Ok(()),
            Some(_) if was_merging => {
                merge_queue::leave(txn, &mut task, Some("The check fails on the branch as it would be merged.".into()))
                    .await?;
            }
            _ => {}
        }

        let may_fix = i64::from(task.review.0.check_failures)
            <= projects::find_any(txn, task.project_id).await?.max_check_fixes
            && agents::find_any(txn, task.agent_id).await?.deleted_at.is_none();
        let now = self.now();
        match failure {
            Some(failure) if may_fix => {
                let next =
                    Next { instruction: Some(fix_request(&command, failure, was_merging)), ..Next::new(RunCause::Fix) };
                queue::enqueue(txn, &task, next, now).await
            }
            _ if undelivered(task.id).one(txn).await?.is_some() => {
                queue::enqueue(txn, &task, Next::new(RunCause::FollowUp), now).await
            }
            None => self.assess(txn, task).await,
            // With no branch there is nothing to review, and Done would read as passed.
            Some(failure) if task.in_folder => {
                let message = format!("The check still fails. {}", failure.message);
                change(txn, task.id, failing(&Failure::new(failure.kind, message), now)).await
            }
            Some(_) => change(txn, task.id, entering(TaskStatus::Review, now)).await,
        }
    }
}

fn fix_request(command: &str, failure: &Failure, after_update: bool) -> String {
    let indented = |text: &str| format!("    {}", text.replace('\n', "\n    "));
    let when =
        if after_update { "now that the base branch has been merged into your work" } else { "after your changes" };
    format!(
        "The project's check fails {when}. Find the cause and fix it, without weakening the check. It will run again \
         when you finish.\n\nThe command:\n\n{}\n\nThe end of its output:\n\n{}",
        indented(command),
        indented(&failure.message)
    )
}
