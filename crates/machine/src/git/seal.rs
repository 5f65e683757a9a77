//! Committing whatever an agent left in its worktree.

use std::{fs, io, path::Path};

use muster_model::DiffSize;
use serde::{Deserialize, Serialize};

use super::{
    Worktree, branch_ref,
    changes::changed_files,
    command::{Git, fields, missing_base, refusal},
    copies::copied,
};
use crate::{Machine, Request};

/// Enough to show, and few enough to keep with every card.
pub const NAMED_FILES: usize = 50;

/// Commits the worktree's files to its branch, and finishes a merge whose conflicts are resolved.
#[derive(Serialize, Deserialize)]
pub struct Seal {
    pub worktree: Worktree,
    pub message: String,
    /// The files that were in conflict, in case the agent staged them with their markers.
    pub conflicts: Vec<String>,
    /// What the setup command left. If the files are just that tree, the agent changed nothing.
    pub ignorable: Option<String>,
    /// Where the task's work was last known to begin.
    pub fork: String,
    /// False if nobody has said that they are done with a merge in progress. Not every conflict has markers.
    pub finish_merge: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sealed {
    pub commit: String,
    pub fork: String,
    /// Somebody other than Muster has merged or rebased.
    pub fork_moved: bool,
    pub size: DiffSize,
    pub flagged: Vec<String>,
    /// Files that are still in conflict. If there are any, nothing was committed.
    pub conflicts: Vec<String>,
}

/// What a command has left in the worktree.
#[derive(Serialize, Deserialize)]
pub struct LookAtLeftovers(pub Worktree);

#[derive(Serialize, Deserialize)]
pub struct Leftovers {
    /// The tree that the files would make.
    pub tree: String,
    /// Files of the commit differ, so whatever ran did not run on that commit.
    pub alters_commit: bool,
}

impl Request for LookAtLeftovers {
    type Reply = Leftovers;

    async fn serve(self, machine: &Machine) -> io::Result<Leftovers> {
        let (tree, branch) = (snapshot(machine, &self.0).await?, branch_ref(&self.0.branch));
        let altered =
            Git::within(machine, &self.0).call(["diff-tree", "-r", "--name-only", "--diff-filter=a", &branch, &tree]);
        Ok(Leftovers { alters_commit: !altered.bytes().await?.is_empty(), tree })
    }
}

/// Works on a copy of the index, so that it never gets in the way of an agent's own git commands.
pub async fn snapshot(machine: &Machine, worktree: &Worktree) -> io::Result<String> {
    let git = Git::within(machine, worktree);
    if !Path::new(&worktree.path).is_dir() {
        return Err(refusal(format!("The worktree at {} is gone. Its branch is {}.", worktree.path, worktree.branch)));
    }
    let scratch = tempfile::tempdir()?;
    let (real, index) = (Path::new(&worktree.git_dir).join("index"), scratch.path().join("index"));
    // Git goes by the index's time to notice a file that changed in the second in which it was written.
    let written = real.metadata()?.modified()?;
    fs::copy(&real, &index)?;
    fs::File::options().write(true).open(&index)?.set_modified(written)?;

    git.call(["add", "--all", "--sparse"]).index(&index).bytes().await?;
    let copied = copied(worktree);
    if !copied.is_empty() {
        git.call(["update-index", "--force-remove", "-z", "--stdin"]).index(&index).input(copied).bytes().await?;
    }
    git.call(["write-tree"]).index(&index).text().await
}

impl Request for Seal {
    type Reply = Sealed;

    async fn serve(self, machine: &Machine) -> io::Result<Sealed> {
        let worktree = &self.worktree;
        let (git, branch) = (Git::within(machine, worktree), branch_ref(&worktree.branch));
        let mut tree = snapshot(machine, worktree).await?;
        let names = [&branch, "HEAD", "MERGE_HEAD", "HEAD^{tree}", &branch_ref(&worktree.base_branch)];
        let [tip, head, merging, head_tree, base] = git.resolve(names).await?;
        let base = base.ok_or_else(|| missing_base(&worktree.base_branch))?;
        let (mut commit, head_tree) = head.zip(head_tree).ok_or_else(|| self.strayed())?;
        if commit == worktree.start && self.ignorable.as_ref() == Some(&tree) {
            tree = head_tree.clone();
        }
        let is_dirty = tree != head_tree || merging.is_some();

        let git_dir = Path::new(&worktree.git_dir);
        if ["rebase-merge", "rebase-apply"].iter().any(|dir| git_dir.join(dir).exists()) {
            return Err(refusal("A rebase is under way in the worktree. Have it finished or aborted."));
        }
        let mut on_branch = fs::read_to_string(git_dir.join("HEAD"))?.trim_end().ends_with(&branch);
        if let Some(tip) = tip.as_ref().filter(|tip| **tip != commit)
            && !git.is_ancestor(tip, &commit).await?
        {
            // Having only looked at another commit is harmless. Work on top of one would undo what came after it.
            if is_dirty || !(git.is_ancestor(&commit, tip).await? || git.is_ancestor(&commit, &base).await?) {
                return Err(self.strayed());
            }
            git.call(["switch", "--quiet", "--no-overwrite-ignore", &worktree.branch]).bytes().await?;
            (commit, on_branch) = (tip.clone(), true);
        }

        let conflicts = if is_dirty { self.in_conflict(git, &tree, merging.is_some()).await? } else { Vec::new() };
        if conflicts.is_empty() {
            if is_dirty {
                let parents: Vec<&str> = [&commit].into_iter().chain(&merging).map(String::as_str).collect();
                commit = git.commit(&tree, &parents, &self.message).await?;
            }
            if tip.as_ref() != Some(&commit) {
                git.call(["update-ref", "-m", "muster", &branch, &commit, tip.as_deref().unwrap_or_default()])
                    .bytes()
                    .await?;
            }
            if !on_branch {
                git.call(["symbolic-ref", "HEAD", &branch]).bytes().await?;
            }
            if commit != worktree.start {
                // The work is safe by now, even if a killed command has left the index locked.
                git.call(["reset", "--quiet"]).finish().await?;
            }
        }

        let fork = self.find_fork(git, &commit, &base, merging.is_some() && conflicts.is_empty()).await?;
        let files = if fork == commit {
            Vec::new()
        } else {
            changed_files(Git::at(machine, &worktree.repository), &fork, &commit).await?
        };
        Ok(Sealed {
            size: DiffSize::of(&files),
            flagged: files
                .into_iter()
                .filter(|file| file.flag.is_some())
                .map(|file| file.path)
                .take(NAMED_FILES)
                .collect(),
            fork_moved: fork != self.fork,
            commit,
            fork,
            conflicts,
        })
    }
}

impl Seal {
    fn strayed(&self) -> io::Error {
        let branch = &self.worktree.branch;
        refusal(format!("The worktree has left {branch} for another line of history. Have it switched back."))
    }

    /// If the base branch has been rewound or rewritten, the commits that it dropped are still not the task's work.
    async fn find_fork(&self, git: Git<'_>, commit: &str, base: &str, merged: bool) -> io::Result<String> {
        if commit == self.fork {
            return Ok(self.fork.clone());
        }
        let shared = git.call(["merge-base", base, commit]).text().await?;
        let dropped = !merged
            && shared != self.fork
            && !git.is_ancestor(&self.fork, base).await?
            && git.is_ancestor(&self.fork, commit).await?;
        Ok(if dropped { self.fork.clone() } else { shared })
    }

    async fn in_conflict(&self, git: Git<'_>, tree: &str, merging: bool) -> io::Result<Vec<String>> {
        let mut suspects = unmerged(git).await?;
        suspects.extend(
            self.conflicts.iter().filter(|path| merging && !suspects.contains(path)).cloned().collect::<Vec<_>>(),
        );
        if suspects.is_empty() || (merging && !self.finish_merge) {
            suspects.truncate(NAMED_FILES);
            return Ok(suspects);
        }
        let grep =
            git.call(["grep", "--no-color", "--files-with-matches", "-z", "-E", "^(<{7}|>{7}) ", tree]).paths(suspects);
        let marked = grep.answer().await?.1;
        Ok(fields(&marked).filter_map(|found| Some(found.split_once(':')?.1.to_owned())).take(NAMED_FILES).collect())
    }
}

pub async fn unmerged(git: Git<'_>) -> io::Result<Vec<String>> {
    let stages = git.call(["ls-files", "--unmerged", "-z"]).bytes().await?;
    let mut paths: Vec<String> =
        fields(&stages).filter_map(|entry| Some(entry.split_once('\t')?.1.to_owned())).collect();
    paths.dedup();
    Ok(paths)
}
