//! Turning a claimed run into the request that starts its agent or command.

use std::time::Duration;

use muster_machine::{Prompt, StartRun, Timeouts, Turn as AgentTurn, Work};
use muster_model::{Error, ErrorCode, Failure, FailureKind, Id, Result, RunCause, RunStatus};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, Set};

use super::{
    Next,
    briefing::{self, Briefing, Conversation, Turn},
    live_run,
    queue::{change_run, run_for},
};
use crate::{
    Engine, agents, attachments, projects, settings,
    store::entities::{conversations, runs, tasks},
    tasks::{Head, head, messages_of, take_back},
};

const TRIAL_PROMPT: &str = "This is a test of your set-up. Use no tools, and reply with one short sentence.";
const DISCARDED: &str = "Your earlier changes were discarded, and this folder is fresh from the base branch.";

impl Engine {
    /// Does nothing if the run's keeper was started before. The run may become its task's setup.
    pub(super) async fn launch(&self, run: &mut runs::Model) -> Result<Result<(), Failure>> {
        let started = match self.start_request(run).await {
            // Only a database error passes by waiting.
            Err(error) if error.code == ErrorCode::Internal => return Err(error),
            Err(error) => Err(error),
            Ok(request) => self.ask_machine(request).await,
        };
        Ok(started.unwrap_or_else(|error| Err(Failure::new(FailureKind::Other, error.message))))
    }

    async fn start_request(&self, run: &mut runs::Model) -> Result<StartRun> {
        let db = self.0.db.read();
        let (mut folder, mut port, mut trusted) = (None, None, false);
        if let Some((task_id, project_id)) = run.task_id.zip(run.project_id) {
            let project = projects::find_any(db, project_id).await?;
            folder = Some(project.path.clone());
            if !run.in_folder {
                let _lock = self.0.workspace_locks.lock(task_id).await;
                let task = head(db, task_id).await?;
                let workspace = self.ensure_workspace(&task, &project).await?;
                if let Some(command) = project.setup_command.filter(|_| !workspace.ready && !run.cause.is_command()) {
                    self.become_setup(run, &task, command).await?;
                }
                (folder, port) = (Some(workspace.worktree.0.folder), Some(workspace.port as u16));
                trusted = run.cause == RunCause::Setup && !task.review.0.has_unmerged_work();
            }
        }
        let work = match run.cause.is_command() {
            true => Work::Shell { command: run.instruction.clone().unwrap_or_default(), trusted },
            false => Work::Agent(Box::new(self.agent_turn(run).await?)),
        };
        let settings = settings::current(db).await?;
        let timeouts = Timeouts {
            idle: Duration::from_secs(settings.idle_timeout_seconds.into()),
            total: Duration::from_secs(settings.total_timeout_seconds.into()),
        };
        Ok(StartRun { key: run.key.clone(), folder, port, work, timeouts })
    }

    /// Gives the run's slot to the setup command, and queues a copy of the run behind it.
    async fn become_setup(&self, run: &mut runs::Model, task: &Head, command: String) -> Result<()> {
        let txn = self.0.db.write().await?;
        let running = live_run(run.id).filter(runs::Column::Status.eq(RunStatus::Running));
        running.one(&txn).await?.ok_or_else(|| Error::conflict("The run was stopped."))?;
        let next = Next { attempt: run.attempt, instruction: run.instruction.clone(), ..Next::new(run.cause) };
        let copy = runs::ActiveModel { position: Set(run.position), ..run_for(task, next, self.now()) };
        runs::Entity::insert(copy).exec_without_returning(&txn).await?;
        take_back(&txn, task.id, run.id).await?;

        (run.cause, run.backend, run.instruction) = (RunCause::Setup, None, Some(command));
        let changes = runs::ActiveModel {
            cause: Set(run.cause),
            backend: Set(None),
            instruction: Set(run.instruction.clone()),
            ..Default::default()
        };
        change_run(&txn, run.id, changes).await?;
        self.commit(txn).await
    }

    async fn agent_turn(&self, run: &runs::Model) -> Result<AgentTurn> {
        let db = self.0.db.read();
        let agent = agents::find_any(db, run.agent_id).await?;
        let (resume, briefing) = match run.task_id {
            Some(task_id) => brief(db, run, task_id).await?,
            None => (None, Briefing { text: TRIAL_PROMPT.into(), ..Briefing::default() }),
        };
        Ok(AgentTurn {
            cli: self.cli_of(&agent)?,
            model: agent.model,
            role: agent.role,
            permissions: agent.permissions,
            resume,
            prompt: Prompt { text: briefing.text, images: attachments::images(db, briefing.attachment_ids).await? },
            notice: briefing.notice,
        })
    }
}

/// The conversation to resume, and what to say.
async fn brief(db: &impl ConnectionTrait, run: &runs::Model, task_id: Id) -> Result<(Option<String>, Briefing)> {
    use runs::Column::{Cause, Id as RunId, Instruction, Result as Reply, StartedAt, TaskId};

    let task = tasks::Entity::find_by_id(task_id).one(db).await?.ok_or_else(|| Error::not_found("task"))?;
    let (mut resume, mut conversation) = (None, Conversation::None);
    let plain = |text| Turn::Person { text, attachment_ids: Vec::new() };
    // Sorted by run below; within one, what the agent is told comes before its result.
    let mut turns: Vec<(Id, Turn)> =
        vec![(0, Turn::Person { text: task.prompt, attachment_ids: task.attachment_ids.0 })];
    turns.extend(task.review.0.discarded.then(|| (run.id, plain(DISCARDED.into()))));
    for message in messages_of(task_id).all(db).await? {
        let turn = Turn::Person { text: message.text, attachment_ids: message.attachment_ids.0 };
        turns.extend(message.run_id.map(|run_id| (run_id, turn)));
    }
    if run.cause != RunCause::Prompt {
        let begun = runs::Entity::find().filter(TaskId.eq(task_id)).filter(StartedAt.is_not_null());
        let begun = begun.select_only().columns([RunId, Cause, Instruction, Reply]);
        for (id, cause, instruction, result) in
            begun.into_tuple::<(Id, RunCause, Option<String>, Option<String>)>().all(db).await?
        {
            turns.extend(instruction.filter(|_| !cause.is_command()).map(|text| (id, plain(text))));
            turns.extend(result.map(|result| (id, Turn::Agent { result })));
        }
    }
    if let Some(id) = task.conversation_id {
        let own = |found: &conversations::Model| found.agent_id == run.agent_id && Some(found.backend) == run.backend;
        let found = conversations::Entity::find_by_id(id).one(db).await?.filter(own);
        resume = found.filter(|_| run.cause != RunCause::Recap).map(|found| found.session_id);
        conversation = if resume.is_some() { Conversation::Resumable } else { Conversation::Lost };
    }
    turns.sort_by_key(|(run_id, _)| *run_id);
    let first_new = turns.partition_point(|(run_id, _)| *run_id < run.id);
    let turns: Vec<Turn> = turns.into_iter().map(|(_, turn)| turn).collect();
    let (earlier, new) = turns.split_at(first_new);
    Ok((resume, briefing::compose(run.cause, conversation, earlier, new)))
}
