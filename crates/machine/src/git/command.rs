//! Running git.

use std::{ffi::OsStr, io, path::Path, process::Stdio};

use muster_model::text;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use super::Worktree;
use crate::Machine;

/// Muster's own commands run nothing that an agent could have written, and leave nothing running.
const QUIET: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "rerere.enabled=false",
];
/// These would point git at another repository, as they do when Muster is started from a hook.
const LOCATIONS: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];
const OUTPUT_BYTES: usize = 256 * 1024 * 1024;
const REASON_BYTES: usize = 4000;

#[derive(Clone, Copy)]
pub struct Git<'a> {
    machine: &'a Machine,
    dir: &'a str,
    git_dir: Option<&'a str>,
}

pub struct Call {
    command: Command,
    input: Vec<u8>,
    limit: usize,
}

pub struct Finished {
    /// `None` if it was stopped at the limit.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    stderr: Vec<u8>,
}

pub fn refusal(reason: impl Into<String>) -> io::Error {
    io::Error::other(reason.into())
}

impl<'a> Git<'a> {
    pub fn at(machine: &'a Machine, dir: &'a str) -> Self {
        Self { machine, dir, git_dir: None }
    }

    pub fn within(machine: &'a Machine, worktree: &'a Worktree) -> Self {
        Self { machine, dir: &worktree.path, git_dir: Some(&worktree.git_dir) }
    }

    pub fn call<A: AsRef<OsStr>>(self, args: impl IntoIterator<Item = A>) -> Call {
        self.call_with_hooks(QUIET.iter().flat_map(|setting| ["-c", setting])).args(args)
    }

    pub fn call_with_hooks<A: AsRef<OsStr>>(self, args: impl IntoIterator<Item = A>) -> Call {
        let mut command = Command::new("git");
        let inherited = self.machine.env.iter().filter(|(name, _)| !LOCATIONS.contains(&name.as_str()));
        command.env_clear().envs(inherited).env("GIT_TERMINAL_PROMPT", "0").args(["-C", self.dir]).args(args);
        if let Some(git_dir) = self.git_dir {
            command.env("GIT_DIR", git_dir).env("GIT_WORK_TREE", self.dir);
        }
        // Its own group, so that Ctrl-C on the server never stops it halfway through a person's checkout.
        command.process_group(0);
        Call { command, input: Vec::new(), limit: OUTPUT_BYTES }
    }

    /// The object that each name stands for, if any, in one call.
    pub async fn resolve<const N: usize>(self, names: [&str; N]) -> io::Result<[Option<String>; N]> {
        let found =
            self.call(["cat-file", "--batch-check=%(objectname)"]).input(names.join("\n") + "\n").text().await?;
        let mut lines = found.lines();
        Ok(names.map(|_| lines.next().filter(|line| !line.contains(' ')).map(str::to_owned)))
    }

    pub async fn base_commit(self, worktree: &Worktree) -> io::Result<String> {
        let [base] = self.resolve([&super::branch_ref(&worktree.base_branch)]).await?;
        base.ok_or_else(|| missing_base(&worktree.base_branch))
    }

    pub async fn is_ancestor(self, ancestor: &str, descendant: &str) -> io::Result<bool> {
        self.call(["merge-base", "--is-ancestor", ancestor, descendant]).answer().await.map(|(yes, _)| yes)
    }

    /// The same call with Muster's name, if the person has not given git one.
    pub async fn signed(self, mut call: Call) -> io::Result<Call> {
        if self.call(["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"]).finish().await?.code != Some(0) {
            for role in ["AUTHOR", "COMMITTER"] {
                call = call
                    .env(&format!("GIT_{role}_NAME"), "Muster")
                    .env(&format!("GIT_{role}_EMAIL"), "muster@localhost");
            }
        }
        Ok(call)
    }

    /// Makes a commit that no branch points to yet.
    pub async fn commit(self, tree: &str, parents: &[&str], message: &str) -> io::Result<String> {
        let call = self.call(["commit-tree", tree]).args(parents.iter().flat_map(|parent| ["-p", parent]));
        self.signed(call.input(format!("{message}\n"))).await?.text().await
    }

    /// Merges without touching any files: the tree, with markers where there are conflicts, and those files.
    pub async fn merge_trees(self, ours: &str, theirs: &str) -> io::Result<(String, Vec<String>)> {
        let merge = self.call(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs]);
        let (clean, output) = merge.answer().await?;
        let mut fields = fields(&output);
        let tree = fields.next().ok_or_else(|| refusal("Git could not work out the merge."))?;
        let conflicts: Vec<String> = fields.collect();
        // A conflict between folders may name no file.
        Ok((tree, if !clean && conflicts.is_empty() { vec![".".into()] } else { conflicts }))
    }
}

pub fn missing_base(branch: &str) -> io::Error {
    refusal(format!(
        "The base branch {branch} has no commits, or is gone. Commit to it, choose another in the project, or work in \
         the folder itself."
    ))
}

/// The fields of `-z` output.
pub fn fields(output: &[u8]) -> impl Iterator<Item = String> {
    output
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
        .map(|field| String::from_utf8_lossy(field).into_owned())
}

impl Call {
    pub fn args<A: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = A>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn index(self, index: &Path) -> Self {
        self.env("GIT_INDEX_FILE", index)
    }

    /// Paths that are names, not patterns.
    pub fn paths<A: AsRef<OsStr>>(self, paths: impl IntoIterator<Item = A>) -> Self {
        self.env("GIT_LITERAL_PATHSPECS", "1").args(["--"]).args(paths)
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// For a command that changes nothing here, so that it may be given up on.
    pub fn abortable(mut self) -> Self {
        self.command.kill_on_drop(true);
        self
    }

    pub async fn finish(mut self) -> io::Result<Finished> {
        let spawned = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child =
            spawned.map_err(|error| refusal(format!("Git did not start: {error}. Install git 2.38 or later.")))?;
        let (Some(mut stdin), Some(out), Some(mut err)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three streams are piped")
        };
        let (mut stdout, mut stderr, limit) = (Vec::new(), Vec::new(), self.limit);
        // A git that stops reading has failed, and says why itself. One that writes past the limit gets SIGPIPE.
        let write = async move { stdin.write_all(&self.input).await.or(Ok::<_, io::Error>(())) };
        tokio::try_join!(
            write,
            async { out.take(limit as u64).read_to_end(&mut stdout).await },
            err.read_to_end(&mut stderr)
        )?;
        Ok(Finished { code: child.wait().await?.code().filter(|_| stdout.len() < limit), stdout, stderr })
    }

    pub async fn bytes(self) -> io::Result<Vec<u8>> {
        let finished = self.finish().await?;
        if finished.code == Some(0) { Ok(finished.stdout) } else { Err(finished.reason()) }
    }

    pub async fn text(self) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).trim_end_matches('\n').to_owned())
    }

    /// For a command that exits with 1 to say no.
    pub async fn answer(self) -> io::Result<(bool, Vec<u8>)> {
        match self.finish().await? {
            Finished { code: Some(code @ (0 | 1)), stdout, .. } => Ok((code == 0, stdout)),
            finished => Err(finished.reason()),
        }
    }
}

impl Finished {
    pub fn reason(&self) -> io::Error {
        let said = String::from_utf8_lossy(if self.stderr.is_empty() { &self.stdout } else { &self.stderr })
            .replace('\0', " ");
        refusal(format!("Git says: {}", text::head(said.trim(), REASON_BYTES)))
    }
}
