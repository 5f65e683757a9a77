//! Which files a task changed, and how.
//!
//! Diffs are made in the project's own folder, so that attributes which an agent wrote cannot hide a change.

use std::io;

use muster_model::{ChangedFile, Changes, DiffQuery, DiffSize, FileDiff, FileStatus, Flag, limits};
use serde::{Deserialize, Serialize};

use super::{
    Worktree,
    command::{Git, refusal},
    patch,
    seal::snapshot,
};
use crate::{Machine, Request};

const DIFF: &[&str] =
    &["diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];
const SUBMODULE_MODE: &str = "160000";

#[derive(Serialize, Deserialize)]
pub struct ListChanges {
    pub worktree: Worktree,
    /// The fork and the commit; `None` for the files as they are now.
    pub sealed: Option<(String, String)>,
    /// Leave out what this commit already had.
    pub since: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ReadDiff {
    pub repository: String,
    /// Its ends must be object ids.
    pub query: DiffQuery,
}

impl Request for ListChanges {
    type Reply = Changes;

    async fn serve(self, machine: &Machine) -> io::Result<Changes> {
        let (git, live) = (Git::at(machine, &self.worktree.repository), self.sealed.is_none());
        let (fork, to) = match self.sealed {
            Some(ends) => ends,
            None => {
                let within = Git::within(machine, &self.worktree);
                let (base, [merging]) = (git.base_commit(&self.worktree).await?, within.resolve(["MERGE_HEAD"]).await?);
                let fork = within.call(["merge-base", &base, "HEAD"]).args(merging).text().await?;
                (fork, snapshot(machine, &self.worktree).await?)
            }
        };
        // What came in from the base branch since then is not the agent's work.
        let from = match self.since {
            Some(since) => git.merge_trees(&since, &fork).await?.0,
            None => fork,
        };
        let mut files = changed_files(git, &from, &to).await?;
        let size = DiffSize::of(&files);
        files.truncate(limits::CHANGED_FILES);
        Ok(Changes { from, to, live, size, files })
    }
}

pub async fn changed_files(git: Git<'_>, from: &str, to: &str) -> io::Result<Vec<ChangedFile>> {
    // `:/` is the top of the repository, which the project's folder may be below.
    let output = git.call(DIFF).args(["--raw", "--numstat", "-z", from, to, "--", ":/"]).abortable().bytes().await?;
    parse_listing(&String::from_utf8_lossy(&output))
        .ok_or_else(|| refusal("Git's list of changed files was not understood."))
}

/// First a raw record for each file, then its counts, in the same order.
fn parse_listing(output: &str) -> Option<Vec<ChangedFile>> {
    let mut fields = output.split('\0').peekable();
    let mut files = Vec::new();
    while let Some(record) = fields.next_if(|field| field.starts_with(':')) {
        let words: Vec<&str> = record[1..].split(' ').collect();
        let status = match words.get(4)?.as_bytes().first()? {
            b'A' => FileStatus::Added,
            b'D' => FileStatus::Deleted,
            b'R' => FileStatus::Renamed,
            _ => FileStatus::Modified,
        };
        let old_path = if status == FileStatus::Renamed { Some(fields.next()?.to_owned()) } else { None };
        let path = fields.next()?.to_owned();
        let submodule = words[..2].contains(&SUBMODULE_MODE).then_some(Flag::Submodule);
        let flag = Flag::of(&path).or(old_path.as_deref().and_then(Flag::of)).or(submodule);
        files.push(ChangedFile { path, old_path, status, added: 0, removed: 0, binary: false, flag });
    }
    for file in &mut files {
        let mut counts = fields.next()?.splitn(3, '\t').map(str::parse::<u64>);
        match (counts.next()?, counts.next()?) {
            (Ok(added), Ok(removed)) => (file.added, file.removed) = (added, removed),
            _ => file.binary = true,
        }
        if file.old_path.is_some() {
            fields.nth(1)?;
        }
    }
    Some(files)
}

impl Request for ReadDiff {
    type Reply = FileDiff;

    async fn serve(self, machine: &Machine) -> io::Result<FileDiff> {
        let DiffQuery { from, to, path, old_path, after } = &self.query;
        let exactly = [path].into_iter().chain(old_path).map(|path| format!(":(top,literal){path}"));
        let diff = Git::at(machine, &self.repository).call(DIFF).args(["--patch", from, to, "--"]).args(exactly);
        let finished = diff.limit(limits::DIFF_BYTES).abortable().finish().await?;
        if finished.code.is_some_and(|code| code != 0) {
            return Err(finished.reason());
        }
        let after = after.unwrap_or(0) as usize;
        let parse = move || FileDiff {
            too_large: finished.code.is_none(),
            ..patch::stretch(&String::from_utf8_lossy(&finished.stdout), after)
        };
        Ok(tokio::task::spawn_blocking(parse).await?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const NAME: &str = "[:\t\n -9a/é]{1,6}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_file_name_is_taken_for_a_record_or_a_count(
            files in prop::collection::vec((NAME, prop::option::of(NAME), prop::option::of(0..99u64)), 0..6),
        ) {
            let (mut records, mut counts) = (String::new(), String::new());
            for (path, old_path, added) in &files {
                let (status, names) = old_path.as_ref().map_or(("M", path.clone()), |old| ("R90", format!("{old}\0{path}")));
                records += &format!(":100644 100644 a b {status}\0{names}\0");
                let lines = added.map_or("-\t-".to_owned(), |added| format!("{added}\t1"));
                counts += &format!("{lines}\t{}{names}\0", if old_path.is_some() { "\0" } else { "" });
            }
            let parsed = parse_listing(&(records + &counts)).unwrap().into_iter();
            prop_assert_eq!(parsed.map(|file| (file.path, file.old_path, (!file.binary).then_some(file.added))).collect::<Vec<_>>(), files);
        }
    }
}
