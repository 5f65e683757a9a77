//! Removing worktrees, and showing what is on disk.

use std::time::Duration;

use muster_machine::git::{MeasureFolder, Removal, RemoveWorktree};
use muster_model::{Id, Lane, Page, Paging, Result, Timestamp, WorkspaceUse};
use sea_orm::{ColumnTrait, FromQueryResult, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Set};

use super::{change, on_disk};
use crate::{
    Caller, Engine,
    runs::live_for,
    settings,
    store::{self, entities::workspaces},
    tasks::{self, Head},
};

const HOUR: Duration = Duration::from_secs(3600);
const LOOK_EVERY: Duration = Duration::from_secs(600);
/// For a worktree that had to be kept.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(24 * 3600);
/// A task that committed nothing may have made its result among the ignored files.
const KEEP_IGNORED: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(FromQueryResult)]
struct Due {
    task_id: Id,
    updated_at: Timestamp,
}

impl Engine {
    pub(crate) async fn clean_up_workspaces(self) {
        loop {
            let next_look = self.now().plus(LOOK_EVERY);
            // An error is logged where it arises, and the next round tries again.
            self.clean_up_once().await.ok();
            tokio::select! {
                () = self.0.clock.sleep_until(next_look) => {}
                () = self.0.hub.cleanup.notified() => {}
            }
        }
    }

    async fn clean_up_once(&self) -> Result<()> {
        let (db, now) = (self.0.db.read(), self.now());
        let keep = HOUR * settings::current(db).await?.keep_workspaces_hours;
        let sql = "
            SELECT w.task_id, t.updated_at FROM workspaces w CROSS JOIN tasks t
            WHERE t.id = w.task_id AND w.removed_at IS NULL AND t.lane = 'done' AND t.updated_at <= $1
                AND (w.looked_at IS NULL OR w.looked_at < t.updated_at OR w.looked_at <= $2)";
        for due in store::query::<Due>(db, sql, [now.minus(keep).into(), now.minus(LOOK_AGAIN_AFTER).into()]).await? {
            let _lock = self.0.workspace_locks.lock(due.task_id).await;
            let (Ok(task), Some(workspace)) = (tasks::head(db, due.task_id).await, super::find(db, due.task_id).await?)
            else {
                continue;
            };
            if task.status.lane() == Lane::Done && live_for(task.id).one(db).await?.is_none() {
                let (recent, merged) =
                    (now.since(due.updated_at) < KEEP_IGNORED, task.review.0.merged_commit.is_some());
                self.remove_workspace(workspace, Removal::IfClean { recent, merged }).await?;
            }
        }
        Ok(())
    }

    /// Returns why it was kept, if it was. The caller holds the task's lock.
    pub(crate) async fn remove_workspace(
        &self,
        workspace: workspaces::Model,
        removal: Removal,
    ) -> Result<Option<String>> {
        let kept = self
            .ask_git(RemoveWorktree { worktree: workspace.worktree.0, removal })
            .await
            .unwrap_or_else(|error| Some(error.message));
        let mut changes = workspaces::ActiveModel {
            looked_at: Set(Some(self.now())),
            kept_because: Set(kept.clone()),
            ..Default::default()
        };
        if kept.is_none() {
            (changes.removed_at, changes.changed_config) = (Set(Some(self.now())), Set(None));
        }
        change(self.0.db.unlocked(), workspace.task_id, changes).await?;
        self.0.hub.changed();
        Ok(kept)
    }

    /// For a task that has been deleted. Its work stays on its branch; if it cannot be put there, the folder stays.
    pub(crate) async fn release_workspace(&self, task: &Head, workspace: workspaces::Model) -> Result<()> {
        let _lock = self.0.workspace_locks.lock(task.id).await;
        let removal = match self.seal(task, &workspace, false).await {
            Ok(sealed) if sealed.conflicts.is_empty() => Removal::KeepWork,
            _ => Removal::IfClean { recent: false, merged: false },
        };
        self.remove_workspace(workspace, removal).await.map(drop)
    }

    /// The worktrees on disk, each measured now.
    pub async fn workspaces(&self, caller: &Caller, paging: Paging) -> Result<Page<WorkspaceUse>> {
        use workspaces::Column::TaskId;

        caller.require_admin()?;
        let (db, limit) = (self.0.db.read(), paging.limit()?);
        let query = on_disk().apply_if(paging.after, |query, after| query.filter(TaskId.gt(after)));
        let page =
            Page::of(query.order_by_asc(TaskId).limit(limit + 1).all(db).await?, limit, |workspace| workspace.task_id);
        let mut items = Vec::new();
        for workspaces::Model { task_id, kept_because, worktree, .. } in page.items {
            let Ok(Head { title, status, .. }) = tasks::head(db, task_id).await else { continue };
            let bytes = self.ask_machine(MeasureFolder(worktree.0.path.clone())).await?;
            items.push(WorkspaceUse { task_id, title, status, path: worktree.0.path, bytes, kept_because });
        }
        Ok(Page { items, next: page.next })
    }
}
