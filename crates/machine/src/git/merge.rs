//! The steps of a merge. A *proposal* makes a commit that nothing points to, so the caller can record it before
//! anything moves.

use std::{fs, io, path::Path, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Worktree, branch_ref,
    command::{Git, refusal},
    copies::make_way,
    seal::{NAMED_FILES, snapshot, unmerged},
};
use crate::{Machine, Request};

/// A person's settings must not make `git merge` do anything else.
const MERGE: &[&str] =
    &["merge", "--quiet", "--no-autostash", "--no-overwrite-ignore", "--no-squash", "--no-verify-signatures"];
/// An editor that is refreshing its view holds the index for a moment.
const LOCKED_TRIES: u32 = 10;

/// What it takes to bring `commit` up to date with the base branch.
#[derive(Serialize, Deserialize)]
pub struct ProposeUpdate {
    pub worktree: Worktree,
    pub commit: String,
    pub fork: String,
    /// The tree that the check command left, which is no change of anyone's.
    pub leftovers: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Proposal {
    /// The branch or its files are no longer that commit.
    Changed,
    Conflicts(Vec<String>),
    /// The base branch already has all of it.
    Empty {
        base: String,
    },
    Current {
        base: String,
    },
    Update {
        commit: String,
        base: String,
    },
}

/// Fast-forwards the worktree.
#[derive(Serialize, Deserialize)]
pub struct AdvanceWorktree {
    pub worktree: Worktree,
    pub commit: String,
}

/// One commit on `base` with the files of `commit`.
#[derive(Serialize, Deserialize)]
pub struct ProposeSquash {
    pub worktree: Worktree,
    pub commit: String,
    pub base: String,
    pub message: String,
}

/// Moves the base branch from `base` to `squash`, and the task's branch from `commit` to it. False if the base branch
/// has moved elsewhere.
#[derive(Serialize, Deserialize)]
pub struct Land {
    pub worktree: Worktree,
    pub commit: String,
    pub base: String,
    pub squash: String,
}

/// Starts merging the base branch into the worktree, and lists the conflicts. A sandboxed agent could not.
#[derive(Serialize, Deserialize)]
pub struct BeginResolving {
    pub worktree: Worktree,
    pub fork: String,
}

/// What to merge to catch up with `base`. If the base branch has dropped `fork`, that is a commit with its files and
/// both as parents, so that what it dropped goes from the task's branch too instead of coming back with it.
async fn incoming(git: Git<'_>, base: &str, fork: &str) -> io::Result<String> {
    if git.is_ancestor(fork, base).await? {
        return Ok(base.to_owned());
    }
    git.commit(&format!("{base}^{{tree}}"), &[fork, base], "Follow the rewritten base branch").await
}

impl Request for ProposeUpdate {
    type Reply = Proposal;

    async fn serve(self, machine: &Machine) -> io::Result<Proposal> {
        let (worktree, git) = (&self.worktree, Git::at(machine, &self.worktree.repository));
        let base = git.base_commit(worktree).await?;
        let tree_of = |commit| format!("{commit}^{{tree}}");
        let [tip, tree, base_tree] =
            git.resolve([&branch_ref(&worktree.branch), &tree_of(&self.commit), &tree_of(&base)]).await?;
        let files = Some(snapshot(machine, worktree).await?);
        let [head] = Git::within(machine, worktree).resolve(["HEAD"]).await?;
        if tip.as_ref() != Some(&self.commit) || head != tip || (files != tree && files != self.leftovers) {
            return Ok(Proposal::Changed);
        }
        let incoming = incoming(git, &base, &self.fork).await?;
        if tree != base_tree && git.is_ancestor(&incoming, &self.commit).await? {
            return Ok(Proposal::Current { base });
        }
        let (merged, mut conflicts) = git.merge_trees(&self.commit, &incoming).await?;
        conflicts.truncate(NAMED_FILES);
        Ok(if !conflicts.is_empty() {
            Proposal::Conflicts(conflicts)
        } else if Some(&merged) == base_tree.as_ref() {
            Proposal::Empty { base }
        } else {
            let message = format!("Merge {} into {}", worktree.base_branch, worktree.branch);
            Proposal::Update { commit: git.commit(&merged, &[&self.commit, &incoming], &message).await?, base }
        })
    }
}

/// Git changes no file unless it can change them all without overwriting anything.
async fn fast_forward(git: Git<'_>, commit: &str) -> io::Result<()> {
    git.call(MERGE).args(["--ff-only", commit]).bytes().await.map(drop)
}

fn is_about_a_lock(reason: &io::Error) -> bool {
    reason.to_string().contains(".lock")
}

async fn patiently<F: Future<Output = io::Result<()>>>(step: impl Fn() -> F) -> io::Result<()> {
    for _ in 1..LOCKED_TRIES {
        match step().await {
            Err(reason) if is_about_a_lock(&reason) => tokio::time::sleep(Duration::from_millis(100)).await,
            done => return done,
        }
    }
    step().await
}

impl Request for AdvanceWorktree {
    type Reply = ();

    async fn serve(self, machine: &Machine) -> io::Result<()> {
        let git = Git::within(machine, &self.worktree);
        git.call(["reset", "--quiet"]).finish().await?;
        make_way(git, &self.worktree, &self.commit).await?;
        patiently(|| fast_forward(git, &self.commit)).await
    }
}

impl Request for ProposeSquash {
    type Reply = String;

    async fn serve(self, machine: &Machine) -> io::Result<String> {
        Git::at(machine, &self.worktree.repository)
            .commit(&format!("{}^{{tree}}", self.commit), &[&self.base], &self.message)
            .await
    }
}

impl Request for Land {
    type Reply = bool;

    async fn serve(self, machine: &Machine) -> io::Result<bool> {
        let git = Git::at(machine, &self.worktree.repository);
        let at_base = async || Ok::<_, io::Error>(git.base_commit(&self.worktree).await? == self.base);
        if at_base().await?
            && let Err(reason) = patiently(|| self.move_base(machine)).await
            && at_base().await?
        {
            return Err(reason);
        }
        let landed = git.is_ancestor(&self.squash, &branch_ref(&self.worktree.base_branch)).await?;
        if landed {
            // So that a follow-up starts with nothing unmerged. If the branch has moved on, it is left alone.
            let branch = branch_ref(&self.worktree.branch);
            let within = Git::within(machine, &self.worktree);
            within.call(["read-tree", "-m", "-u", &self.commit, &self.squash]).finish().await?;
            git.call(["update-ref", "-m", "muster: merged", &branch, &self.squash, &self.commit]).finish().await?;
        }
        Ok(landed)
    }
}

impl Land {
    /// Looks afresh for where the branch is checked out, since whoever held a lock may have switched it.
    async fn move_base(&self, machine: &Machine) -> io::Result<()> {
        if self.squash == self.base {
            return Ok(());
        }
        let (git, base_ref) = (Git::at(machine, &self.worktree.repository), branch_ref(&self.worktree.base_branch));
        let turn = machine.repositories.lock(self.worktree.repository.clone()).await;
        let listing = git.call(["worktree", "list", "--porcelain", "-z"]).text().await?;
        drop(turn);
        for entry in listing.split("\0\0") {
            let has = |wanted: &str| entry.split('\0').any(|field| field == wanted);
            let path = entry.split('\0').find_map(|field| field.strip_prefix("worktree "));
            let Some(path) = path.filter(|path| Path::new(path).is_dir()) else { continue };
            let checkout = Git::at(machine, path);
            if has(&format!("branch {base_ref}")) {
                // Git moves the files before the branch, so first see that the branch can be moved.
                let rehearsal = format!("start\nupdate HEAD {} {}\nprepare\nabort\n", self.squash, self.base);
                checkout.call(["update-ref", "--stdin"]).input(rehearsal).bytes().await?;
                return fast_forward(checkout, &self.squash).await;
            } else if has("detached") && is_rebasing(checkout, &base_ref).await? {
                let branch = &self.worktree.base_branch;
                return Err(refusal(format!("{branch} is being rebased in {path}. Finish that, then merge again.")));
            }
        }
        git.call(["update-ref", "-m", "muster: merge", &base_ref, &self.squash, &self.base]).bytes().await.map(drop)
    }
}

async fn is_rebasing(checkout: Git<'_>, branch: &str) -> io::Result<bool> {
    let git_dir = checkout.call(["rev-parse", "--absolute-git-dir"]).text().await?;
    let names =
        ["rebase-merge", "rebase-apply"].map(|dir| fs::read_to_string(Path::new(&git_dir).join(dir).join("head-name")));
    Ok(names.into_iter().flatten().any(|name| name.trim_end() == branch))
}

impl Request for BeginResolving {
    type Reply = Vec<String>;

    async fn serve(self, machine: &Machine) -> io::Result<Vec<String>> {
        let git = Git::within(machine, &self.worktree);
        if let [None] = git.resolve(["MERGE_HEAD"]).await? {
            git.call(["reset", "--quiet"]).finish().await?;
            let base = git.base_commit(&self.worktree).await?;
            make_way(git, &self.worktree, &base).await?;
            // By name where it can be, since that goes into the conflict markers.
            let incoming = Some(incoming(git, &base, &self.fork).await?).filter(|incoming| *incoming != base);
            let incoming = incoming.unwrap_or_else(|| branch_ref(&self.worktree.base_branch));
            let merge = git.call(MERGE).args(["--no-commit", "--no-ff", &incoming]);
            let finished = git.signed(merge).await?.finish().await?;
            if finished.code != Some(0) && matches!(git.resolve(["MERGE_HEAD"]).await?, [None]) {
                return Err(finished.reason());
            }
        }
        Ok(unmerged(git).await?.into_iter().take(NAMED_FILES).collect())
    }
}
