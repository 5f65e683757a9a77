//! Git, through its command line. A request that git refuses fails with git's reason as the error's text.
//!
//! Each request that changes something can be repeated after a crash.

mod changes;
mod command;
mod copies;
mod merge;
mod patch;
mod push;
mod repository;
mod seal;
mod worktree;

use serde::{Deserialize, Serialize};
pub use {
    changes::{ListChanges, ReadDiff},
    merge::{AdvanceWorktree, BeginResolving, Land, Proposal, ProposeSquash, ProposeUpdate},
    push::Push,
    repository::FindBaseBranch,
    seal::{Leftovers, LookAtLeftovers, Seal, Sealed},
    worktree::{AddWorktree, MeasureFolder, PlanWorktree, Removal, RemoveWorktree, RepairWorktree},
};

/// A task's worktree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    /// The project's folder, which may be below the top of its repository.
    pub repository: String,
    pub path: String,
    /// Where the agent works: the project's folder within the worktree.
    pub folder: String,
    /// Recorded when it is made, because an agent can rewrite the `.git` file that points to it.
    pub git_dir: String,
    pub branch: String,
    pub base_branch: String,
    /// The commit that it was made from.
    pub start: String,
}

/// A full name, so that a tag of the same name is never taken for it.
fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}
