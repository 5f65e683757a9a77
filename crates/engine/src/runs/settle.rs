//! What a run's notable events do to the run and its task.

use muster_machine::{Chunk, Signal};
use muster_model::{Error, EventBody, Result, RunStatus, Usage};
use sea_orm::{ColumnTrait, DatabaseTransaction, EntityTrait, IntoActiveModel, QueryFilter, QuerySelect, Set};

use super::{finish::Ending, live_run, queue::change_run};
use crate::{
    Engine, requests,
    store::{
        Stored,
        entities::{conversations, events, messages, runs, tasks},
    },
    tasks::change,
};

impl Engine {
    /// Stores a chunk's events, their effects and the cursor in one transaction.
    pub(super) async fn settle(&self, run: &runs::Model, row: Option<events::Model>, chunk: &Chunk) -> Result<()> {
        let ending = match chunk.signals.last() {
            Some(Signal::Ended(outcome)) => {
                Some(self.secure_work(run, Ending::new(outcome.clone(), chunk.changed_config.clone())).await?)
            }
            _ => None,
        };
        let txn = self.0.db.write().await?;
        let Some(run) = live_run(run.id).one(&txn).await? else { return Ok(()) };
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
        if let Some(Signal::Session(session_id)) =
            chunk.signals.iter().rfind(|signal| matches!(signal, Signal::Session(_)))
        {
            remember_conversation(&txn, &run, session_id).await?;
        }
        if let Some(ending) = ending {
            self.finish(&txn, &run, ending).await?;
        }
        self.commit(txn).await?;
        if answered {
            self.0.hub.post_mail(run.id);
        }
        Ok(())
    }
}

fn added(total: Option<Stored<Usage>>, spent: Usage) -> Option<Stored<Usage>> {
    Some(Stored(total.unwrap_or_default().0.plus(spent)))
}

async fn remember_conversation(txn: &DatabaseTransaction, run: &runs::Model, session_id: &str) -> Result<()> {
    let Some(task_id) = run.task_id else { return Ok(()) };
    conversations::Entity::delete_many().filter(conversations::Column::TaskId.eq(task_id)).exec(txn).await?;
    let conversation = conversations::ActiveModel {
        task_id: Set(Some(task_id)),
        agent_id: Set(run.agent_id),
        backend: Set(run.backend.ok_or_else(|| Error::not_found("backend"))?),
        last_run_id: Set(run.id),
        session_id: Set(session_id.to_owned()),
        ..Default::default()
    };
    let id = conversations::Entity::insert(conversation).exec(txn).await?.last_insert_id;
    change(txn, task_id, tasks::ActiveModel { conversation_id: Set(Some(id)), ..Default::default() }).await
}
