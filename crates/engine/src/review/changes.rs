//! Reading a task's changes.

use muster_machine::git::{ListChanges, ReadDiff, Worktree};
use muster_model::{Changes, CheckStatus, DiffQuery, DiffSize, Error, FileDiff, Id, Result, TaskStatus};
use sea_orm::EntityTrait;

use crate::{
    Caller, Engine,
    store::entities::workspaces,
    tasks::{Head, readable},
};

/// Of SHA-1 and of SHA-256.
const OBJECT_ID_DIGITS: [usize; 2] = [40, 64];

impl Engine {
    /// Against the base branch, or against what was last reviewed. Empty for a task with no branch.
    pub async fn changes(&self, caller: &Caller, id: Id, since_review: bool) -> Result<Changes> {
        let (task, worktree) = self.with_worktree(caller, id).await?;
        let review = task.review.0;
        let sealed = review.fork.clone().zip(review.commit.clone());
        let at_work = task.status == TaskStatus::Running && review.check_status() != Some(CheckStatus::Running);
        let live = at_work && crate::workspaces::find(self.0.db.read(), id).await?.is_some();
        let Some(worktree) = worktree.filter(|_| live || sealed.is_some()) else {
            return Ok(Changes {
                from: String::new(),
                to: String::new(),
                live,
                size: DiffSize::default(),
                files: Vec::new(),
            });
        };
        let since = review.reviewed_commit.filter(|_| since_review);
        self.ask_git(ListChanges { worktree, sealed: sealed.filter(|_| !live), since }).await
    }

    pub async fn file_diff(&self, caller: &Caller, id: Id, query: DiffQuery) -> Result<FileDiff> {
        for (field, object) in [("from", &query.from), ("to", &query.to)] {
            if !OBJECT_ID_DIGITS.contains(&object.len()) || !object.chars().all(|c| c.is_ascii_hexdigit()) {
                return Err(Error::invalid(field, "This must be as in the list of changes."));
            }
        }
        if [&query.path].into_iter().chain(&query.old_path).any(|path| path.is_empty() || path.contains('\0')) {
            return Err(Error::invalid("path", "This must be a path from the list of changes."));
        }
        let worktree =
            self.with_worktree(caller, id).await?.1.ok_or_else(|| Error::conflict("This task has no branch."))?;
        self.ask_git(ReadDiff { repository: worktree.repository, query }).await
    }

    /// A removed one too: what it merged is still in the repository.
    async fn with_worktree(&self, caller: &Caller, id: Id) -> Result<(Head, Option<Worktree>)> {
        let task = readable(self.0.db.read(), caller, id).await?;
        Ok((
            task,
            workspaces::Entity::find_by_id(id).one(self.0.db.read()).await?.map(|workspace| workspace.worktree.0),
        ))
    }
}
