//! Whether a folder is in a git repository, and which branch its work belongs on.

use std::{io, path::Path};

use serde::{Deserialize, Serialize};

use super::{
    branch_ref,
    command::{Git, refusal},
};
use crate::{Machine, Request};

/// Checks the branch that is wanted, or picks one. `None` for a plain folder.
#[derive(Serialize, Deserialize)]
pub struct FindBaseBranch {
    pub folder: String,
    pub wanted: Option<String>,
}

/// The top of the checkout that a folder is in. Sandboxes leave empty `.git` folders about, which do not count.
pub fn top_of(folder: &Path) -> Option<&Path> {
    let is_link = |git: &Path| git.metadata().is_ok_and(|git| git.is_file() && git.len() > 0);
    folder.ancestors().find(|dir| is_link(&dir.join(".git")) || dir.join(".git/HEAD").exists())
}

impl Request for FindBaseBranch {
    type Reply = Option<String>;

    async fn serve(self, machine: &Machine) -> io::Result<Option<String>> {
        let git = Git::at(machine, &self.folder);
        if top_of(Path::new(&self.folder)).is_none() {
            return Ok(None);
        }
        // A folder that merely lies inside a repository, such as one of dotfiles, would not be in its worktrees.
        let is_top = git.call(["rev-parse", "--show-prefix"]).text().await?.is_empty();
        if !is_top && git.call(["ls-files"]).limit(1).finish().await?.stdout.is_empty() {
            return Ok(None);
        }
        let target = async |name: &str, prefix: &str| {
            let target = git.call(["symbolic-ref", "--quiet", name]).text().await.ok()?;
            target.strip_prefix(prefix).map(str::to_owned)
        };
        let branches = git.call(["for-each-ref", "--format=%(refname)", "refs/heads"]).text().await?;
        let current = target("HEAD", "refs/heads/").await;
        // In a repository with no commits, the current branch is the one to come.
        let exists = |branch: &String| {
            branches.lines().any(|name| name == branch_ref(branch)) || Some(branch) == current.as_ref()
        };
        if let Some(wanted) = self.wanted {
            return if exists(&wanted) {
                Ok(Some(wanted))
            } else {
                Err(refusal(format!("There is no local branch {wanted}.")))
            };
        }
        let remotes = target("refs/remotes/origin/HEAD", "refs/remotes/origin/").await;
        let usual = ["main", "master"].map(String::from);
        let found = remotes.into_iter().chain(usual).chain(current.clone()).find(exists);
        found.map(Some).ok_or_else(|| refusal("No branch is checked out here. Name the base branch."))
    }
}
