//! What a run's notable events and its end do to the run and its task.

use muster_machine::{Chunk, Signal};
use muster_model::{Error, EventBody, FailureKind, Id, Outcome, Result, RunCause, RunStatus, TaskStatus, Usage};
use sea_orm::{ColumnTrait, DatabaseTransaction, EntityTrait, IntoActiveModel, QueryFilter, QuerySelect, Set};

use super::{Place, enqueue, live_runs, queue::change_run};
use crate::{
    Engine, projects, requests, search, settings,
    store::{
        Stored,
        entities::{conversations, events, messages, runs, tasks},
    },
    tasks::{Head, change, entering, failing, head, undelivered},
};

impl Engine {
    /// Stores a chunk's events, their effects and the cursor in one transaction.
    pub(super) async fn settle(&self, run: &runs::Model, row: Option<events::Model>, chunk: &Chunk) -> Result<()> {
        let txn = self.0.db.write().await?;
        let Some(run) = live_runs().filter(runs::Column::Id.eq(run.id)).one(&txn).await? else { return Ok(()) };
        if let Some(row) = row {
            events::Entity::insert(row.into_active_model()).exec_without_returning(&txn).await?;
        }
        let mut changes = runs::ActiveModel { cursor: Set(chunk.cursor as i64), ..Default::default() };
        let (mut spent, mut answered) = (None, false);
        for event in &chunk.notable {
            match &event.body {
                EventBody::Usage { usage } => spent = Some(usage.plus(spent.unwrap_or_default())),
                EventBody::Plan { steps } => changes.plan = Set(Some(Stored(steps.clone()))),
                EventBody::Request { key, ask } if run.status == RunStatus::Running => {
                    answered |= requests::record(&txn, &run, event, key, ask).await?;
                }
                EventBody::RequestClosed { key, .. } => requests::close(&txn, run.id, Some(key), event.at).await?,
                EventBody::Steered { message_id } => {
                    let joined =
                        messages::ActiveModel { run_id: Set(Some(run.id)), steered: Set(true), ..Default::default() };
                    messages::Entity::update_many()
                        .set(joined)
                        .filter(messages::Column::Id.eq(*message_id))
                        .exec(&txn)
                        .await?;
                }
                _ => {}
            }
        }
        if let Some(spent) = spent {
            changes.usage = Set(added(run.usage.clone(), spent));
            if let Some(task_id) = run.task_id {
                let total = tasks::Entity::find_by_id(task_id).select_only().column(tasks::Column::Usage);
                let total = total.into_tuple::<(Option<Stored<Usage>>,)>().one(&txn).await?.and_then(|(total,)| total);
                change(&txn, task_id, tasks::ActiveModel { usage: Set(added(total, spent)), ..Default::default() })
                    .await?;
            }
        }
        change_run(&txn, run.id, changes).await?;
        for signal in &chunk.signals {
            match signal {
                Signal::Session(session_id) => remember_conversation(&txn, &run, session_id).await?,
                Signal::Ended(outcome) => self.finish(&txn, &run, outcome).await?,
                Signal::Started { .. } | Signal::Activity(_) => {}
            }
        }
        if let Some(project_id) = run.project_id.filter(|_| !chunk.changed_config.is_empty()) {
            projects::hold(&txn, project_id, &chunk.changed_config).await?;
        }
        self.commit(txn).await?;
        if answered {
            self.0.hub.post_mail(run.id);
        }
        Ok(())
    }

    async fn finish(&self, txn: &DatabaseTransaction, run: &runs::Model, outcome: &Outcome) -> Result<()> {
        let mut ended = runs::ActiveModel { finished_at: Set(Some(self.now())), ..Default::default() };
        requests::close(txn, run.id, None, self.now()).await?;
        if run.status == RunStatus::Cancelled {
            return change_run(txn, run.id, ended).await;
        }
        match outcome {
            Outcome::Succeeded { result } => {
                (ended.status, ended.result) = (Set(RunStatus::Succeeded), Set(Some(result.clone())))
            }
            Outcome::Stopped => ended.status = Set(RunStatus::Cancelled),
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
        change_run(txn, run.id, ended).await?;
        match run.task_id {
            Some(task_id) => self.move_task_on(txn, run, task_id, outcome).await,
            None => Ok(()),
        }
    }

    async fn move_task_on(
        &self,
        txn: &DatabaseTransaction,
        run: &runs::Model,
        task_id: Id,
        outcome: &Outcome,
    ) -> Result<()> {
        let now = self.now();
        match outcome {
            Outcome::Succeeded { result } => {
                change(
                    txn,
                    task_id,
                    tasks::ActiveModel { result: Set(Some(result.clone())), ..entering(TaskStatus::Done, now) },
                )
                .await?;
                search::refresh(txn, task_id).await?;
                if undelivered(task_id).one(txn).await?.is_some() {
                    let task = Head { start_at: None, ..head(txn, task_id).await? };
                    enqueue(txn, &task, RunCause::FollowUp, 1, Place::Front, now).await?;
                }
                Ok(())
            }
            Outcome::Stopped => change(txn, task_id, entering(TaskStatus::Cancelled, now)).await,
            Outcome::Failed { failure } => {
                let max_retries = settings::current(txn).await?.max_retries;
                let Some((cause, pause)) = failure.recovery(run.cause, run.attempt as u32, max_retries) else {
                    return change(txn, task_id, failing(failure, now)).await;
                };
                let task = Head { start_at: Some(now.plus(pause)), ..head(txn, task_id).await? };
                enqueue(txn, &task, cause, run.attempt + 1, Place::Front, now).await
            }
        }
    }
}

fn added(total: Option<Stored<Usage>>, spent: Usage) -> Option<Stored<Usage>> {
    Some(Stored(total.unwrap_or_default().0.plus(spent)))
}

async fn remember_conversation(txn: &DatabaseTransaction, run: &runs::Model, session_id: &str) -> Result<()> {
    let Some(task_id) = run.task_id else { return Ok(()) };
    let same = conversations::Entity::delete_many().filter(conversations::Column::TaskId.eq(task_id));
    same.filter(conversations::Column::SessionId.eq(session_id)).exec(txn).await?;
    let conversation = conversations::ActiveModel {
        task_id: Set(Some(task_id)),
        agent_id: Set(run.agent_id),
        backend: Set(run.backend.ok_or_else(|| Error::not_found("backend"))?),
        session_id: Set(session_id.to_owned()),
        ..Default::default()
    };
    let id = conversations::Entity::insert(conversation).exec(txn).await?.last_insert_id;
    change(txn, task_id, tasks::ActiveModel { conversation_id: Set(Some(id)), ..Default::default() }).await
}
