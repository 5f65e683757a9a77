//! Creating, editing and deleting tasks.

use std::time::Duration;

use muster_model::{Error, ErrorCode, Id, NewTask, Result, Run, RunCause, Task, TaskPatch, TaskStatus, limits, text};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, Set};

use super::{Head, change, entering, visible, writable};
use crate::{
    Caller, Engine, agents, attachments, projects,
    runs::{self as queue, Next, live_for},
    search,
    store::{
        Stored,
        entities::{runs, task_tags, tasks},
    },
    workspaces,
};

const TITLE_FROM_PROMPT_CHARS: usize = 80;
/// Longer than a keeper takes to end the most stubborn agent.
const STOP_PATIENCE: Duration = Duration::from_secs(20);

fn prompt(given: &str) -> Result<String> {
    text::required("prompt", text::paragraphs("prompt", given, limits::PROMPT_BYTES)?, "Say what the agent should do.")
}

fn title(given: &str, prompt: &str) -> Result<String> {
    let title = text::line("title", given, limits::NAME_CHARS)?;
    Ok(if title.is_empty() { text::headline(prompt, TITLE_FROM_PROMPT_CHARS) } else { title })
}

/// A missing thing that a field names is bad input at that field.
fn named_by<T>(field: &str, found: Result<T>) -> Result<T> {
    found.map_err(|error| if error.code == ErrorCode::NotFound { Error::invalid(field, error.message) } else { error })
}

async fn add_tags(db: &impl ConnectionTrait, task_id: Id, tags: &[String]) -> Result<()> {
    let rows = tags.iter().map(|tag| task_tags::ActiveModel { tag: Set(tag.clone()), task_id: Set(task_id) });
    Ok(task_tags::Entity::insert_many(rows).exec_without_returning(db).await.map(drop)?)
}

impl Engine {
    pub async fn create_task(&self, caller: &Caller, new: NewTask) -> Result<Task> {
        caller.require_member()?;
        let (prompt, tags) = (prompt(&new.prompt)?, text::tags(&new.tags)?);
        let title = title(new.title.as_deref().unwrap_or_default(), &prompt)?;
        let document = search::document(&title, &tags, &prompt, []);
        let status = if new.backlog { TaskStatus::Backlog } else { TaskStatus::Queued };

        let txn = self.0.db.write().await?;
        let now = self.now();
        let project = named_by("project_id", projects::find(&txn, caller, new.project_id).await)?;
        let (in_folder, review) = (new.in_folder || project.base_branch.is_none(), Stored::default());
        named_by("agent_id", agents::find(&txn, new.agent_id).await)?;
        let task = tasks::ActiveModel {
            project_id: Set(new.project_id),
            agent_id: Set(new.agent_id),
            start_at: Set(new.start_at),
            created_by: Set(caller.user_id),
            created_at: Set(now),
            in_folder: Set(in_folder),
            review: Set(Stored::default()),
            title: Set(title.clone()),
            tags: Set(Stored(tags.clone())),
            attachment_ids: Set(Stored(new.attachment_ids.clone())),
            allow_rules: Set(Stored::default()),
            prompt: Set(prompt),
            ..entering(status, now)
        };
        let id = tasks::Entity::insert(task).exec(&txn).await?.last_insert_id;
        if !new.backlog {
            let (project_id, agent_id, start_at) = (new.project_id, new.agent_id, new.start_at);
            let head = Head { id, project_id, agent_id, status, position: now.0, start_at, title, in_folder, review };
            let run = queue::run_for(&head, Next { not_before: start_at, ..Next::new(RunCause::Prompt) }, now);
            runs::Entity::insert(run).exec_without_returning(&txn).await?;
        }
        add_tags(&txn, id, &tags).await?;
        attachments::attach(&txn, caller, id, &new.attachment_ids).await?;
        search::add(&txn, id, document).await?;
        self.commit_by(txn, caller, "create_task", id).await?;
        self.task(caller, id).await
    }

    pub async fn update_task(&self, caller: &Caller, id: Id, patch: TaskPatch) -> Result<Task> {
        caller.require_member()?;
        let txn = self.0.db.write().await?;
        let task = visible(&txn, caller, id).await?;
        let prompt = patch.prompt.as_deref().map_or(Ok(task.prompt.clone()), prompt)?;
        let project_id = patch.project_id.unwrap_or(task.project_id);
        let agent_id = patch.agent_id.unwrap_or(task.agent_id);
        let attachment_ids = patch.attachment_ids.unwrap_or_else(|| task.attachment_ids.0.clone());
        let tags = text::tags(patch.tags.as_ref().unwrap_or(&task.tags.0))?;
        // A title that was made from the prompt follows it.
        let own_title = if task.title == title("", &task.prompt)? { "" } else { &task.title };
        let title = title(patch.title.as_deref().unwrap_or(own_title), &prompt)?;

        let project = named_by("project_id", projects::find(&txn, caller, project_id).await)?;
        let in_folder = match patch.in_folder {
            None if project_id == task.project_id => task.in_folder,
            chosen => chosen.unwrap_or(false) || project.base_branch.is_none(),
        };

        let started = queue::of_tasks(&txn, [id]).await?.values().flatten().any(Run::reached_an_agent);
        let has_worktree = crate::store::entities::workspaces::Entity::find_by_id(id).one(&txn).await?.is_some();
        let placed = started || has_worktree || task.conversation_id.is_some() || task.status == TaskStatus::Running;
        let fixed = [
            ("project_id", placed && project_id != task.project_id),
            ("in_folder", placed && in_folder != task.in_folder),
            ("prompt", started && prompt != task.prompt),
            ("attachment_ids", started && attachment_ids != task.attachment_ids.0),
        ];
        if let Some((field, _)) = fixed.iter().find(|(_, changed)| *changed) {
            return Err(
                Error::conflict("The task has started, so this is fixed. Send a follow-up, or fork it.").at(field)
            );
        }
        if agent_id != task.agent_id {
            named_by("agent_id", agents::find(&txn, agent_id).await)?;
            if task.status == TaskStatus::Running {
                return Err(Error::conflict("Stop the task before giving it to another agent.").at("agent_id"));
            }
        }
        attachments::attach(&txn, caller, id, &attachment_ids).await?;
        task_tags::Entity::delete_many().filter(task_tags::Column::TaskId.eq(id)).exec(&txn).await?;
        add_tags(&txn, id, &tags).await?;
        let changes = tasks::ActiveModel {
            project_id: Set(project_id),
            agent_id: Set(agent_id),
            in_folder: Set(in_folder),
            title: Set(title),
            tags: Set(Stored(tags)),
            attachment_ids: Set(Stored(attachment_ids)),
            prompt: Set(prompt),
            ..Default::default()
        };
        change(&txn, id, changes).await?;
        let place = runs::ActiveModel {
            project_id: Set(Some(project_id)),
            agent_id: Set(agent_id),
            in_folder: Set(in_folder),
            ..Default::default()
        };
        queue::change_queued(&txn, id, place).await?;
        search::refresh(&txn, id).await?;
        self.commit_by(txn, caller, "update_task", id).await?;
        self.task(caller, id).await
    }

    /// Stops the agent first, and waits until it is gone. Unmerged work stays on the task's branch.
    pub async fn delete_task(&self, caller: &Caller, id: Id) -> Result<()> {
        let mut changes = self.announcements().changes;
        loop {
            let txn = self.0.db.write().await?;
            let task = writable(&txn, caller, id).await?;
            task.require_not_merging()?;
            if live_for(id).one(&txn).await?.is_none() {
                let workspace = workspaces::find(&txn, id).await?;
                attachments::delete_with_tasks(&txn, tasks::Column::Id.eq(id)).await?;
                self.commit_by(txn, caller, "delete_task", id).await?;
                return match workspace {
                    Some(workspace) => self.release_workspace(&task, workspace).await,
                    None => Ok(()),
                };
            }
            if task.status.can_cancel() {
                self.cancel(txn, caller, id).await?;
            } else {
                txn.rollback().await?;
            }
            if tokio::time::timeout(STOP_PATIENCE, changes.changed()).await.is_err() {
                return Err(Error::conflict(
                    "The task is cancelled, but its agent has not stopped yet. Try again soon.",
                ));
            }
        }
    }
}
