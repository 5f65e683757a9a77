//! Committing whatever an agent left in its worktree.

use std::{fs, io, path::Path};

use muster_model::DiffSize;
use serde::{Deserialize, Serialize};

use super::{
    Worktree, branch_ref,
    changes::changed_files,
    command::{Git, fields, missing_base, refusal},
    worktree::copied,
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
    /// If the files are just this tree, the agent changed nothing.
    pub ignorable: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sealed {
    pub commit: String,
    pub fork: String,
    pub size: DiffSize,
    pub flagged: Vec<String>,
    /// Files that still have conflict markers. If there are any, nothing was committed.
    pub conflicts: Vec<String>,
}

/// The id of the tree that the worktree's files would make.
#[derive(Serialize, Deserialize)]
pub struct SnapshotTree(pub Worktree);

impl Request for SnapshotTree {
    type Reply = String;

    async fn serve(self, machine: &Machine) -> io::Result<String> {
        snapshot(machine, &self.0).await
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

    git.call(["add", "--all"]).index(&index).bytes().await?;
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
        let tree = snapshot(machine, worktree).await?;
        let names = [&branch, "HEAD", "MERGE_HEAD", "HEAD^{tree}", &branch_ref(&worktree.base_branch)];
        let [tip, head, merging, head_tree, base] = git.resolve(names).await?;
        let tree = head_tree.clone().filter(|_| self.ignorable.as_ref() == Some(&tree)).unwrap_or(tree);
        let base = base.ok_or_else(|| missing_base(&worktree.base_branch))?;
        let conflicts = if merging.is_some() { self.still_marked(git, &tree).await? } else { Vec::new() };

        // An agent may have gone to another branch. Its commits there and those on ours are all kept.
        let mut parents: Vec<&str> = [&tip, &head, &merging].into_iter().flatten().map(String::as_str).collect();
        parents.dedup();
        let mut commit = (*parents.first().unwrap_or(&base.as_str())).to_owned();
        let strayed = !fs::read_to_string(Path::new(&worktree.git_dir).join("HEAD"))?.trim_end().ends_with(&branch);
        if conflicts.is_empty() && (strayed || parents.len() != 1 || head_tree.as_ref() != Some(&tree)) {
            if parents.len() != 1 || head_tree.as_ref() != Some(&tree) {
                commit = git.commit(&tree, &parents, &self.message).await?;
            }
            git.call(["update-ref", "-m", "muster", &branch, &commit, tip.as_deref().unwrap_or_default()])
                .bytes()
                .await?;
            if strayed {
                git.call(["symbolic-ref", "HEAD", &branch]).bytes().await?;
            }
        }
        if conflicts.is_empty() && commit != base {
            // The work is safe by now, even if a killed command has left the index locked.
            git.call(["reset", "--quiet"]).finish().await?;
        }

        let mut sealed = Sealed { fork: base, commit, size: DiffSize::default(), flagged: Vec::new(), conflicts };
        if sealed.commit != sealed.fork {
            sealed.fork = git.call(["merge-base", &sealed.fork, &sealed.commit]).text().await?;
            let files = changed_files(Git::at(machine, &worktree.repository), &sealed.fork, &sealed.commit).await?;
            sealed.size = DiffSize::of(&files);
            sealed.flagged =
                files.into_iter().filter(|file| file.flag.is_some()).map(|file| file.path).take(NAMED_FILES).collect();
        }
        Ok(sealed)
    }
}

impl Seal {
    async fn still_marked(&self, git: Git<'_>, tree: &str) -> io::Result<Vec<String>> {
        let mut suspects = unmerged(git).await?;
        suspects.extend(self.conflicts.clone());
        if suspects.is_empty() {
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
