//! What the end of a run does to the run and its task.

use muster_machine::git::{LookAtLeftovers, Sealed};
use muster_model::{ErrorCode, FailureKind, Outcome, Result, RunCause, RunStatus, TaskStatus};
use sea_orm::{ColumnTrait, DatabaseTransaction, EntityTrait, QueryFilter, Set};

use super::{Next, enqueue, queue::change_run, queued, unqueue};
use crate::{
    Engine, projects, requests, review, search, settings,
    store::{
        Stored,
        entities::{conversations, runs, tasks, workspaces},
    },
    tasks::{Head, change, entering, failing, head, take_back, undelivered},
    workspaces::{change as change_workspace, find as find_workspace},
};

pub struct Ending {
    outcome: Outcome,
    /// Agent configuration files that changed during the run.
    changed_config: Vec<String>,
    /// After an agent: its work, committed.
    sealed: Option<Sealed>,
    /// After a command: the tree that it left.
    leftovers: Option<String>,
}

impl Ending {
    pub fn new(outcome: Outcome, changed_config: Vec<String>) -> Self {
        Self { outcome, changed_config, sealed: None, leftovers: None }
    }
}

impl Engine {
    /// Sees to the run's worktree, however the run ended.
    pub(super) async fn secure_work(&self, run: &runs::Model, mut ending: Ending) -> Result<Ending> {
        let Some(task_id) = run.task_id.filter(|_| !run.in_folder) else { return Ok(ending) };
        let _lock = self.0.workspace_locks.lock(task_id).await;
        let Some(workspace) = find_workspace(self.0.db.read(), task_id).await? else { return Ok(ending) };
        let succeeded = matches!(ending.outcome, Outcome::Succeeded { .. });
        let sealed = async {
            let task = head(self.0.db.read(), task_id).await?;
            if run.cause.is_command() {
                let left = self.ask_git(LookAtLeftovers(workspace.worktree.0.clone())).await?;
                ending.leftovers = Some(left.tree);
                if !(succeeded && run.cause == RunCause::Check && left.alters_commit) {
                    return Ok(None);
                }
            }
            self.seal(&task, &workspace, succeeded).await.map(Some)
        };
        match sealed.await {
            Ok(sealed) => ending.sealed = sealed,
            Err(error) if error.code != ErrorCode::Conflict => return Err(error),
            Err(refusal) if succeeded => {
                let message = format!("The run finished, but its work could not be committed. {}", refusal.message);
                ending.outcome = Outcome::failed(FailureKind::Other, message);
            }
            Err(_) => {}
        }
        Ok(ending)
    }

    pub(super) async fn finish(&self, txn: &DatabaseTransaction, run: &runs::Model, ending: Ending) -> Result<()> {
        requests::close(txn, run.id, None, self.now()).await?;
        change_run(txn, run.id, self.ended(run, &ending.outcome)).await?;
        let Some(task_id) = run.task_id else { return Ok(()) };
        let mut task = head(txn, task_id).await?;
        let begun = conversations::Entity::find().filter(conversations::Column::TaskId.eq(task_id));
        if !matches!(ending.outcome, Outcome::Succeeded { .. })
            && begun.filter(conversations::Column::LastRunId.eq(run.id)).one(txn).await?.is_none()
        {
            // The CLI never got as far as reading them.
            take_back(txn, task_id, run.id).await?;
        }
        self.note_aftermath(txn, run, &mut task, &ending).await?;
        match (run.status, run.cause) {
            (RunStatus::Cancelled, _) => Ok(()),
            (_, RunCause::Setup) => self.after_setup(txn, &task, &ending.outcome).await,
            (_, RunCause::Check) => self.after_check(txn, run, task, &ending.outcome).await,
            _ => self.after_turn(txn, run, task, &ending.outcome).await,
        }
    }

    fn ended(&self, run: &runs::Model, outcome: &Outcome) -> runs::ActiveModel {
        let mut ended = runs::ActiveModel { finished_at: Set(Some(self.now())), ..Default::default() };
        match outcome {
            _ if run.status == RunStatus::Cancelled => {}
            Outcome::Stopped => ended.status = Set(RunStatus::Cancelled),
            Outcome::Succeeded { result } => {
                (ended.status, ended.result) =
                    (Set(RunStatus::Succeeded), Set((!run.cause.is_command()).then(|| result.clone())));
            }
            Outcome::Failed { failure } => {
                ended.status = Set(if failure.kind == FailureKind::Interrupted {
                    RunStatus::Interrupted
                } else {
                    RunStatus::Failed
                });
                ended.failure = Set(Some(Stored(failure.clone())));
                if matches!(failure.kind, FailureKind::SignedOut | FailureKind::CliMissing) {
                    self.0.statuses.forget(run.agent_id);
                }
            }
        }
        ended
    }

    /// Records what the run left behind, which counts even if it was cancelled.
    async fn note_aftermath(
        &self,
        txn: &DatabaseTransaction,
        run: &runs::Model,
        task: &mut Head,
        ending: &Ending,
    ) -> Result<()> {
        let (before, review) = (task.review.0.clone(), &mut task.review.0);
        ending.sealed.iter().for_each(|sealed| review::absorb(review, sealed.clone()));
        // In a folder there is no commit to tie a check to, so any turn outdates it.
        if (task.in_folder && !run.cause.is_command())
            || (run.cause == RunCause::Check && run.status == RunStatus::Cancelled)
        {
            review.check = None;
        }
        if run.attempt == 1 && matches!(run.cause, RunCause::FollowUp | RunCause::Retry | RunCause::Resolve) {
            review.check_failures = 0;
        }
        if *review != before {
            review::save(txn, task.id, review).await?;
        }

        if let Some(tree) = &ending.leftovers {
            change_workspace(
                txn,
                task.id,
                workspaces::ActiveModel { leftovers: Set(Some(tree.clone())), ..Default::default() },
            )
            .await?;
        }
        if ending.changed_config.is_empty() || run.cause == RunCause::Setup {
            Ok(())
        } else if let Some(workspace) = find_workspace(txn, task.id).await? {
            let changed_config = Set(projects::with_changes(workspace.changed_config, &ending.changed_config));
            change_workspace(txn, task.id, workspaces::ActiveModel { changed_config, ..Default::default() }).await
        } else {
            projects::hold(txn, task.project_id, &ending.changed_config).await
        }
    }

    /// The run that the setup stood in for has been waiting in the queue.
    async fn after_setup(&self, txn: &DatabaseTransaction, task: &Head, outcome: &Outcome) -> Result<()> {
        if let Outcome::Failed { failure } = outcome {
            unqueue(txn, task.id).await?;
            let message =
                format!("The project's setup command failed, so the agent did not start. {}", failure.message);
            return change(txn, task.id, failing(&muster_model::Failure::new(failure.kind, message), self.now())).await;
        }
        change_workspace(txn, task.id, workspaces::ActiveModel { ready: Set(true), ..Default::default() }).await?;
        let position = queued(task.id).one(txn).await?.map_or(task.position, |run| run.position);
        change(txn, task.id, tasks::ActiveModel { position: Set(position), ..entering(TaskStatus::Queued, self.now()) })
            .await
    }

    async fn after_turn(
        &self,
        txn: &DatabaseTransaction,
        run: &runs::Model,
        task: Head,
        outcome: &Outcome,
    ) -> Result<()> {
        let now = self.now();
        match outcome {
            Outcome::Succeeded { result } => {
                change(txn, task.id, tasks::ActiveModel { result: Set(Some(result.clone())), ..Default::default() })
                    .await?;
                search::refresh(txn, task.id).await?;
                match undelivered(task.id).one(txn).await? {
                    Some(_) => enqueue(txn, &task, Next::new(RunCause::FollowUp), now).await,
                    None => self.assess(txn, task).await,
                }
            }
            Outcome::Stopped => change(txn, task.id, entering(TaskStatus::Cancelled, now)).await,
            Outcome::Failed { failure } => {
                match failure.recovery(run.cause, run.attempt as u32, settings::current(txn).await?.max_retries) {
                    Some((cause, pause)) => {
                        let next =
                            Next { attempt: run.attempt + 1, not_before: Some(now.plus(pause)), ..Next::new(cause) };
                        enqueue(txn, &task, next, now).await
                    }
                    None => change(txn, task.id, failing(failure, now)).await,
                }
            }
        }
    }
}
