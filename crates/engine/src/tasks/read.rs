//! Reading tasks whole.

use std::collections::HashMap;

use muster_model::{Id, Lane, Page, Paging, Result, Task, TaskDetail, TaskStatus};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, sea_query::Expr,
};

use super::{messages, visible};
use crate::{
    Caller, Engine, agents, projects, requests,
    runs::{self as queue, Waits},
    store::{
        Stored,
        entities::{conversations, runs, tasks, workspaces},
    },
};

/// A page of tasks ends early once their prompts and results come to this.
const PAGE_BYTES: i64 = 16 * 1024 * 1024;

impl Engine {
    pub async fn task(&self, caller: &Caller, id: Id) -> Result<Task> {
        let db = self.0.db.snapshot().await?;
        let task = visible(&db, caller, id).await?;
        Ok(self.task_views(&db, vec![task]).await?.remove(0))
    }

    /// Oldest first.
    pub async fn tasks(
        &self,
        caller: &Caller,
        project_id: Option<Id>,
        status: Option<TaskStatus>,
        paging: Paging,
    ) -> Result<Page<Task>> {
        let (db, limit) = (self.0.db.snapshot().await?, paging.limit()?);
        let matching = tasks::Entity::find()
            .filter(caller.visible(tasks::Column::ProjectId))
            .apply_if(paging.after, |query, after| query.filter(tasks::Column::Id.gt(after)))
            .apply_if(project_id, |query, id| query.filter(tasks::Column::ProjectId.eq(id)))
            .apply_if(status, |query, status| query.filter(tasks::Column::Status.eq(status)))
            // The lanes of unfinished tasks are small, and have an index.
            .apply_if(status.map(TaskStatus::lane).filter(|lane| *lane != Lane::Done), |query, lane| {
                query.filter(tasks::Column::Lane.eq(lane))
            })
            .order_by_asc(tasks::Column::Id);
        let size = Expr::cust("CAST(octet_length(prompt) + COALESCE(octet_length(result), 0) AS BIGINT)");
        let sizes = matching.clone().select_only().column(tasks::Column::Id).expr(size).limit(limit + 1);
        let sizes: Vec<(Id, i64)> = sizes.into_tuple().all(&db).await?;
        let limit = limit.min(crate::store::fitting(sizes.iter().map(|(_, bytes)| *bytes), PAGE_BYTES).max(1) as u64);
        let next = Page::of(sizes, limit, |(id, _)| *id).next;
        Ok(Page { items: self.task_views(&db, matching.limit(limit).all(&db).await?).await?, next })
    }

    pub async fn task_detail(&self, caller: &Caller, id: Id) -> Result<TaskDetail> {
        let db = self.0.db.snapshot().await?;
        let task = visible(&db, caller, id).await?;
        let agent = agents::find_any(&db, task.agent_id).await?;
        let planned = runs::Entity::find().filter(runs::Column::TaskId.eq(id)).filter(runs::Column::Plan.is_not_null());
        let plan = planned.select_only().column(runs::Column::Plan).order_by_desc(runs::Column::Id);
        let project = projects::view(projects::find(&db, caller, task.project_id).await?);
        let conversation =
            conversations::Entity::find().filter(conversations::Column::Id.eq(task.conversation_id)).one(&db).await?;
        let task = self.task_views(&db, vec![task]).await?.remove(0);
        let folder = match &task.workspace {
            Some(workspace) => Some(&workspace.path).filter(|_| !workspace.removed),
            None => Some(&project.path),
        };
        let terminal_command = conversation.zip(folder).and_then(|(conversation, folder)| {
            let program = agent.command.as_deref().filter(|_| agent.backend == conversation.backend);
            conversation.backend.terminal_command(program, folder, &conversation.session_id)
        });
        Ok(TaskDetail {
            project,
            terminal_command,
            comments: crate::review::comments_of(&db, id).await?,
            agent: agents::Refs::load(&db).await?.get(agent.id)?,
            permissions: agent.permissions,
            model: agent.model,
            messages: messages::of_task(id).all(&db).await?.into_iter().map(messages::view).collect(),
            requests: requests::open(&db, caller, runs::Column::TaskId.eq(id), Paging::MAX).await?.items,
            plan: plan.into_tuple::<(Stored<_>,)>().one(&db).await?.unwrap_or_default().0.0,
            task,
        })
    }

    async fn task_views(&self, db: &impl ConnectionTrait, tasks: Vec<tasks::Model>) -> Result<Vec<Task>> {
        let mut runs = queue::of_tasks(db, tasks.iter().map(|task| task.id)).await?;
        let waits = Waits::load(self, db, tasks.iter().map(|task| (task.id, task.status))).await?;
        let isolated: Vec<Id> = tasks.iter().filter(|task| !task.in_folder).map(|task| task.id).collect();
        let mut workspaces = HashMap::new();
        if !isolated.is_empty() {
            let found = workspaces::Entity::find().filter(workspaces::Column::TaskId.is_in(isolated)).all(db).await?;
            workspaces
                .extend(found.into_iter().map(|workspace| (workspace.task_id, crate::workspaces::view(workspace))));
        }
        let views = tasks.into_iter().map(|task| Task {
            id: task.id,
            project_id: task.project_id,
            agent_id: task.agent_id,
            title: task.title,
            prompt: task.prompt,
            tags: task.tags.0,
            attachment_ids: task.attachment_ids.0,
            status: task.status,
            waiting: waits.of(task.id, task.status, &task.review.0),
            in_folder: task.in_folder,
            workspace: workspaces.remove(&task.id),
            review: task.review.0,
            result: task.result,
            error: task.error,
            usage: task.usage.map(|usage| usage.0),
            runs: runs.remove(&task.id).unwrap_or_default(),
            start_at: task.start_at,
            created_at: task.created_at,
            updated_at: task.updated_at,
        });
        Ok(views.collect())
    }
}
