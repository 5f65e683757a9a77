//! Turning a claimed run into the request that starts its agent.

use std::time::Duration;

use muster_machine::{Prompt, StartRun, Timeouts};
use muster_model::{Error, Failure, FailureKind, Id, Result, RunCause, RunStatus};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect};

use super::briefing::{self, Briefing, Conversation, Turn};
use crate::{
    Engine, agents, attachments, settings,
    store::entities::{conversations, projects, runs, tasks},
    tasks::messages_of,
};

const TRIAL_PROMPT: &str = "This is a test of your set-up. Use no tools, and reply with one short sentence.";

impl Engine {
    /// Does nothing if the run's keeper was started before.
    pub(super) async fn launch(&self, run: &runs::Model) -> Result<Result<(), Failure>> {
        let db = self.0.db.read();
        let (agent, settings) = (agents::find_any(db, run.agent_id).await?, settings::current(db).await?);
        let (folder, resume, briefing) = match run.task_id {
            Some(task_id) => brief(db, run, task_id).await?,
            None => (None, None, Briefing { text: TRIAL_PROMPT.into(), ..Briefing::default() }),
        };
        let prompt = Prompt { text: briefing.text, images: attachments::images(db, briefing.attachment_ids).await? };
        let start = async {
            self.ask_machine(StartRun {
                key: run.key.clone(),
                cli: self.cli_of(&agent)?,
                folder,
                model: agent.model,
                role: agent.role,
                permissions: agent.permissions,
                resume,
                prompt,
                notice: briefing.notice,
                timeouts: Timeouts {
                    idle: Duration::from_secs(settings.idle_timeout_seconds.into()),
                    total: Duration::from_secs(settings.total_timeout_seconds.into()),
                },
            })
            .await
        };
        // Unlike a database error, these will not pass by waiting.
        Ok(start.await.unwrap_or_else(|error| Err(Failure::new(FailureKind::Other, error.message))))
    }
}

/// The task's folder, the conversation to resume, and what to say.
async fn brief(
    db: &impl ConnectionTrait,
    run: &runs::Model,
    task_id: Id,
) -> Result<(Option<String>, Option<String>, Briefing)> {
    let task = tasks::Entity::find_by_id(task_id).one(db).await?.ok_or_else(|| Error::not_found("task"))?;
    let folder = projects::Entity::find_by_id(task.project_id).select_only().column(projects::Column::Path);
    let folder = folder.into_tuple().one(db).await?;

    let (mut resume, mut conversation) = (None, Conversation::None);
    // Ordered by run; within one, the messages come before the result.
    let mut turns: Vec<(Id, Turn)> =
        vec![(0, Turn::Person { text: task.prompt, attachment_ids: task.attachment_ids.0 })];
    for message in messages_of(task_id).all(db).await? {
        let turn = Turn::Person { text: message.text, attachment_ids: message.attachment_ids.0 };
        turns.extend(message.run_id.map(|run_id| (run_id, turn)));
    }
    if let Some(id) = task.conversation_id {
        let own = |found: &conversations::Model| found.agent_id == run.agent_id && Some(found.backend) == run.backend;
        let found = conversations::Entity::find_by_id(id).one(db).await?.filter(own);
        resume = found.filter(|_| run.cause != RunCause::Recap).map(|found| found.session_id);
        conversation = if resume.is_some() { Conversation::Resumable } else { Conversation::Lost };

        let succeeded = runs::Entity::find().filter(runs::Column::TaskId.eq(task_id));
        let results = succeeded.select_only().columns([runs::Column::Id, runs::Column::Status, runs::Column::Result]);
        for (id, status, result) in results.into_tuple::<(Id, RunStatus, Option<String>)>().all(db).await? {
            turns.extend(result.filter(|_| status == RunStatus::Succeeded).map(|result| (id, Turn::Agent { result })));
        }
    }
    turns.sort_by_key(|(run_id, _)| *run_id);
    let first_new = turns.partition_point(|(run_id, _)| *run_id < run.id);
    let turns: Vec<Turn> = turns.into_iter().map(|(_, turn)| turn).collect();
    let (earlier, new) = turns.split_at(first_new);
    Ok((folder, resume, briefing::compose(run.cause, conversation, earlier, new)))
}
