//! A task's worktree: making it, and committing what is left in it.
//!
//! Whoever runs git on a worktree holds that task's lock, taken before any transaction.

mod cleanup;

use muster_machine::git::{AddWorktree, PlanWorktree, RepairWorktree, Seal, Sealed, Worktree};
use muster_model::{Error, Id, Result, Workspace, text};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, QuerySelect, QueryTrait, Select, Set,
};

use crate::{
    Engine,
    store::{
        Stored,
        entities::{projects, tasks, workspaces},
    },
    tasks::Head,
};

const BRANCH_WORDS_BYTES: usize = 30;

pub fn on_disk() -> Select<workspaces::Entity> {
    workspaces::Entity::find().filter(workspaces::Column::RemovedAt.is_null())
}

/// Those of a project that have been made and not removed.
pub async fn of_project(db: &impl ConnectionTrait, project_id: Id) -> Result<Vec<workspaces::Model>> {
    let theirs =
        tasks::Entity::find().select_only().column(tasks::Column::Id).filter(tasks::Column::ProjectId.eq(project_id));
    let found = on_disk().filter(workspaces::Column::TaskId.in_subquery(theirs.into_query())).all(db).await?;
    Ok(found.into_iter().filter(is_made).collect())
}

fn is_made(workspace: &workspaces::Model) -> bool {
    !workspace.worktree.0.git_dir.is_empty()
}

/// The task's worktree, if it has been made and not removed.
pub async fn find(db: &impl ConnectionTrait, task_id: Id) -> Result<Option<workspaces::Model>> {
    let found = on_disk().filter(workspaces::Column::TaskId.eq(task_id)).one(db).await?;
    Ok(found.filter(is_made))
}

pub async fn require(db: &impl ConnectionTrait, task_id: Id) -> Result<workspaces::Model> {
    find(db, task_id).await?.ok_or_else(|| Error::conflict("This task has no worktree."))
}

pub async fn change(db: &impl ConnectionTrait, task_id: Id, changes: workspaces::ActiveModel) -> Result<()> {
    let update = workspaces::Entity::update_many().set(changes).filter(workspaces::Column::TaskId.eq(task_id));
    Ok(update.exec(db).await.map(drop)?)
}

/// The tasks in whose worktrees no agent may start.
pub fn held() -> Select<workspaces::Entity> {
    workspaces::Entity::find()
        .select_only()
        .column(workspaces::Column::TaskId)
        .filter(workspaces::Column::ChangedConfig.is_not_null())
}

pub fn view(workspace: workspaces::Model) -> Workspace {
    let Worktree { folder, path, branch, base_branch, .. } = workspace.worktree.0;
    Workspace {
        path: if folder.is_empty() { path } else { folder },
        branch,
        base_branch,
        port: workspace.port as u16,
        removed: workspace.removed_at.is_some(),
        changed_config: workspace.changed_config.unwrap_or_default().0,
    }
}

/// Such as `12-fix-the-flaky-test`.
fn short_name(task: &Head) -> String {
    let words = text::handle_from(&task.title);
    let kept = text::head(&words, BRANCH_WORDS_BYTES);
    let whole_words =
        if kept.len() < words.len() { kept.rsplit_once('-').map_or(kept, |(whole, _)| whole) } else { kept };
    format!("{}-{whole_words}", task.id).trim_end_matches('-').to_owned()
}

impl Engine {
    /// Makes the worktree unless it is there. It is recorded first, so a crash leaves none that is unknown.
    pub(crate) async fn ensure_workspace(&self, task: &Head, project: &projects::Model) -> Result<workspaces::Model> {
        let mut workspace = match find(self.0.db.read(), task.id).await? {
            Some(workspace) => workspace,
            None => self.plan_workspace(task, project).await?,
        };
        let add = AddWorktree { worktree: workspace.worktree.0.clone(), copy: project.copy_files.0.clone() };
        if let Some(made) = self.ask_git(add).await? {
            (workspace.worktree, workspace.ready) = (Stored(made), project.setup_command.is_none());
            let changes = workspaces::ActiveModel {
                worktree: Set(workspace.worktree.clone()),
                ready: Set(workspace.ready),
                ..Default::default()
            };
            change(self.0.db.unlocked(), task.id, changes).await?;
            self.0.hub.changed();
        }
        Ok(workspace)
    }

    async fn plan_workspace(&self, task: &Head, project: &projects::Model) -> Result<workspaces::Model> {
        let no_repository = || {
            Error::conflict(
                "The project is no longer in a git repository. Fork this task to work in the folder itself.",
            )
        };
        let base_branch = project.base_branch.clone().ok_or_else(no_repository)?;
        let txn = self.0.db.write().await?;
        let taken: Vec<i64> = on_disk().select_only().column(workspaces::Column::Port).into_tuple().all(&txn).await?;
        let name = format!("{}-{}", text::handle_from(&project.name), task.id).trim_start_matches('-').to_owned();
        let earlier = workspaces::Entity::delete_by_id(task.id).exec_with_returning(&txn).await?;
        let half_made = earlier
            .as_ref()
            .filter(|earlier| earlier.removed_at.is_none())
            .map(|earlier| earlier.worktree.0.path.clone());
        let taken = taken.into_iter().map(|port| port as u16).collect();
        let (path, port) =
            self.ask_git(PlanWorktree { name, taken, earlier: earlier.map(|earlier| earlier.worktree.0.path) }).await?;
        let worktree = Worktree {
            repository: project.path.clone(),
            path: half_made.unwrap_or(path),
            branch: format!("muster/{}", short_name(task)),
            base_branch,
            ..Worktree::default()
        };
        let workspace = workspaces::Model {
            task_id: task.id,
            port: port.into(),
            ready: false,
            removed_at: None,
            looked_at: None,
            kept_because: None,
            leftovers: None,
            changed_config: None,
            worktree: Stored(worktree),
        };
        workspaces::Entity::insert(workspace.clone().into_active_model()).exec_without_returning(&txn).await?;
        txn.commit().await?;
        Ok(workspace)
    }

    /// Has a project's worktrees follow its repository to another path.
    pub(crate) async fn move_workspaces(&self, txn: &impl ConnectionTrait, project_id: Id, path: &str) -> Result<()> {
        for workspace in of_project(txn, project_id).await? {
            let repaired =
                self.ask_git(RepairWorktree(Worktree { repository: path.to_owned(), ..workspace.worktree.0 })).await;
            let repaired = repaired.map_err(|refusal| {
                let id = workspace.task_id;
                Error::invalid(
                    "path",
                    format!("Task {id} has a worktree, so this must be the same repository. {refusal}"),
                )
            })?;
            change(
                txn,
                workspace.task_id,
                workspaces::ActiveModel { worktree: Set(Stored(repaired)), ..Default::default() },
            )
            .await?;
        }
        Ok(())
    }

    pub(crate) async fn seal(&self, task: &Head, workspace: &workspaces::Model, finish_merge: bool) -> Result<Sealed> {
        let review = &task.review.0;
        self.ask_git(Seal {
            worktree: workspace.worktree.0.clone(),
            message: task.title.clone(),
            conflicts: review.conflicts.clone(),
            ignorable: workspace.leftovers.clone(),
            fork: review
                .fork
                .clone()
                .filter(|_| review.has_unmerged_work())
                .unwrap_or_else(|| workspace.worktree.0.start.clone()),
            finish_merge,
        })
        .await
    }
}
