//! Making and removing worktrees.

use std::{
    fs, io,
    net::TcpListener,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Worktree, branch_ref,
    command::{Git, fields, missing_base, refusal},
    copies,
    repository::top_of,
    seal::snapshot,
};
use crate::{Machine, Request};

/// Below the ports that systems hand out by themselves.
const PORTS: std::ops::Range<u16> = 20_000..32_000;
const NAMES_TRIED: u32 = 20;

/// Chooses a path and a free port for a worktree. Changes nothing.
#[derive(Serialize, Deserialize)]
pub struct PlanWorktree {
    pub name: String,
    /// Ports that other worktrees have been promised.
    pub taken: Vec<u16>,
    /// The path that the task had before, to which some CLIs tie a conversation. Used again if it is free.
    pub earlier: Option<String>,
}

/// Makes the worktree, or replies with `None` if it is there. With no `git_dir` it is new, and starts from the base branch.
#[derive(Serialize, Deserialize)]
pub struct AddWorktree {
    pub worktree: Worktree,
    pub copy: Vec<String>,
}

/// Joins a worktree to its repository again, which has moved to `repository`.
#[derive(Serialize, Deserialize)]
pub struct RepairWorktree(pub Worktree);

/// Replies with the reason for keeping it, if it was kept.
#[derive(Serialize, Deserialize)]
pub struct RemoveWorktree {
    pub worktree: Worktree,
    pub removal: Removal,
}

#[derive(Serialize, Deserialize)]
pub enum Removal {
    /// Only if nothing would be lost. Files that git never sees are spared in a `recent` worktree: edited copies, and
    /// unless its task has `merged` something, all ignored ones.
    IfClean { recent: bool, merged: bool },
    /// The folder goes, unless it holds a repository of its own. The branch stays if it has work that the base branch lacks.
    KeepWork,
    /// The branch goes too.
    Discard,
}

/// The disk space that a folder takes.
#[derive(Serialize, Deserialize)]
pub struct MeasureFolder(pub String);

impl Request for PlanWorktree {
    type Reply = (String, u16);

    async fn serve(self, machine: &Machine) -> io::Result<(String, u16)> {
        let dir = &machine.places.workspaces;
        let made = std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700).create(dir);
        let dir = made.and_then(|()| dir.canonicalize()).map_err(|error| {
            refusal(format!(
                "Worktrees cannot be made in {}: {error}. Choose a place with --workspaces-dir.",
                dir.display()
            ))
        })?;
        // At random, so that two Musters on one machine seldom choose alike.
        let random = uuid::Uuid::new_v4();
        let start = random.as_u128() as usize % PORTS.len();
        let mut ports = PORTS.skip(start).chain(PORTS.take(start));
        let port = ports.find(|port| !self.taken.contains(port) && TcpListener::bind(("127.0.0.1", *port)).is_ok());
        let earlier = self.earlier.map(PathBuf::from).filter(|earlier| earlier.symlink_metadata().is_err());
        let path = earlier.unwrap_or_else(|| dir.join(format!("{}-{}", self.name, &random.to_string()[..4])));
        Ok((path.display().to_string(), port.ok_or_else(|| refusal("No port is free for another worktree."))?))
    }
}

impl Request for AddWorktree {
    type Reply = Option<Worktree>;

    async fn serve(self, machine: &Machine) -> io::Result<Option<Worktree>> {
        let mut worktree = self.worktree.clone();
        let (git, path) = (Git::at(machine, &self.worktree.repository), Path::new(&self.worktree.path));
        let is_new = worktree.git_dir.is_empty();
        if !is_new && path.is_dir() {
            return Ok(None);
        }
        let turn = machine.repositories.lock(worktree.repository.clone()).await;
        if is_new {
            if path.exists() {
                remove_half_made(machine, &worktree).await?;
            }
            worktree.branch = add_with_new_branch(git, &worktree).await?;
        } else {
            // Someone deleted the folder, and the work is on the branch.
            git.call(["worktree", "add", "--quiet", "--force", &worktree.path, &worktree.branch]).bytes().await?;
        }
        drop(turn);

        let top = locate(&mut worktree)?;
        fs::create_dir_all(&worktree.folder)?;
        if is_new {
            worktree.start = Git::within(machine, &worktree).call(["rev-parse", "HEAD"]).text().await?;
        }
        if !self.copy.is_empty() {
            let untracked =
                git.call(["ls-files", "--others", "--full-name", "-z", "--"]).args(&self.copy).bytes().await?;
            let into = worktree.clone();
            tokio::task::spawn_blocking(move || copies::make(&untracked, &top, &into)).await??;
        }
        Ok(Some(worktree))
    }
}

/// Fills in `git_dir` and `folder` from what git has just written, and returns the top of the project's checkout.
fn locate(worktree: &mut Worktree) -> io::Result<PathBuf> {
    let (path, repository) = (Path::new(&worktree.path), Path::new(&worktree.repository));
    let pointer = fs::read_to_string(path.join(".git"))?;
    let git_dir = path.join(pointer.trim_end_matches('\n').trim_start_matches("gitdir: ")).canonicalize()?;
    let top = top_of(repository).unwrap_or(repository);
    let folder: PathBuf = path.join(repository.strip_prefix(top).unwrap_or(Path::new(""))).components().collect();
    (worktree.git_dir, worktree.folder) = (git_dir.display().to_string(), folder.display().to_string());
    Ok(top.to_owned())
}

impl Request for RepairWorktree {
    type Reply = Worktree;

    async fn serve(self, machine: &Machine) -> io::Result<Worktree> {
        let mut worktree = self.0.clone();
        let git = Git::at(machine, &self.0.repository);
        if let [None] = git.resolve([&branch_ref(&worktree.branch)]).await? {
            return Err(refusal(format!("It lacks the branch {}.", worktree.branch)));
        } else if Path::new(&worktree.path).is_dir() {
            git.call(["worktree", "repair"]).bytes().await?;
            locate(&mut worktree)?;
            let common = git.call(["rev-parse", "--path-format=absolute", "--git-common-dir"]).text().await?;
            if !Path::new(&worktree.git_dir).starts_with(Path::new(&common).canonicalize()?) {
                return Err(refusal(format!("The worktree at {} belongs to another repository.", worktree.path)));
            }
        }
        Ok(worktree)
    }
}

/// The server died before it recorded this worktree, so no agent has been in it.
async fn remove_half_made(machine: &Machine, worktree: &Worktree) -> io::Result<()> {
    let git = Git::at(machine, &worktree.repository);
    let branch = Git::at(machine, &worktree.path).call(["symbolic-ref", "--short", "HEAD"]).text().await;
    git.call(["worktree", "remove", "--force", "--force", &worktree.path]).bytes().await?;
    if let Ok(branch) = branch
        && git.is_ancestor(&branch_ref(&branch), &branch_ref(&worktree.base_branch)).await?
    {
        git.call(["branch", "--quiet", "-D", &branch]).bytes().await?;
    }
    Ok(())
}

/// Returns the branch's name, which has a number added if the name was taken.
async fn add_with_new_branch(git: Git<'_>, worktree: &Worktree) -> io::Result<String> {
    let (base, mut name, mut number) = (branch_ref(&worktree.base_branch), worktree.branch.clone(), 1);
    loop {
        let branch = if number == 1 { name.clone() } else { format!("{name}-{number}") };
        let add = git.call(["worktree", "add", "--quiet", "--no-track", "-b", &branch, &worktree.path, &base]);
        let Err(reason) = add.bytes().await else { return Ok(branch) };
        // A branch named as our folder of branches is in the way of them all.
        let folder = branch_ref(name.split('/').next().unwrap_or_default());
        match git.resolve([&base, &folder, &branch_ref(&branch)]).await? {
            [None, ..] => return Err(missing_base(&worktree.base_branch)),
            [_, Some(_), _] if name.contains('/') => name = name.replace('/', "-"),
            [.., Some(_)] if number < NAMES_TRIED && reason.to_string().contains(&branch) => number += 1,
            _ => return Err(reason),
        }
    }
}

impl Request for RemoveWorktree {
    type Reply = Option<String>;

    async fn serve(self, machine: &Machine) -> io::Result<Option<String>> {
        let worktree = &self.worktree;
        let git = Git::at(machine, &worktree.repository);
        let branch = branch_ref(&worktree.branch);
        let [head, base] = git.resolve([&branch, &branch_ref(&worktree.base_branch)]).await?;
        let unmerged = match (&head, base) {
            (None, _) => false,
            (Some(head), Some(base)) if *head == base => false,
            (Some(head), Some(base)) => {
                !git.call(["diff", "--quiet", "--no-ext-diff", "--no-relative", &format!("{base}...{head}")])
                    .answer()
                    .await?
                    .0
            }
            (Some(_), None) => true,
        };
        let exists = Path::new(&worktree.path).is_dir();
        let kept = match self.removal {
            Removal::IfClean { .. } if unmerged => Some("It has work that is not merged."),
            Removal::IfClean { .. } | Removal::KeepWork if exists && holds_a_repository(machine, worktree).await? => {
                Some("It has a submodule or another repository checked out, which may hold work of its own.")
            }
            Removal::IfClean { recent, merged } if exists => would_lose(machine, worktree, recent, merged).await?,
            _ => None,
        };
        if kept.is_some() {
            return Ok(kept.map(str::to_owned));
        }

        let _turn = machine.repositories.lock(worktree.repository.clone()).await;
        if exists {
            // Git checks this file before it removes anything, and an agent may have changed it.
            let pointer = Path::new(&worktree.path).join(".git");
            fs::remove_file(&pointer).or_else(|_| fs::remove_dir_all(&pointer)).ok();
            fs::write(pointer, format!("gitdir: {}\n", worktree.git_dir))?;
        }
        let removed = git.call(["worktree", "remove", "--force", &worktree.path]).bytes().await;
        if exists {
            removed?;
        }
        if head.is_some() && (!unmerged || matches!(self.removal, Removal::Discard)) {
            // Git refuses if the person has checked it out, and then it is theirs.
            git.call(["branch", "--quiet", "-D", &worktree.branch]).finish().await?;
        }
        Ok(None)
    }
}

async fn holds_a_repository(machine: &Machine, worktree: &Worktree) -> io::Result<bool> {
    let tree = Git::within(machine, worktree).call(["ls-tree", "-r", "-d", "-z", "HEAD"]).bytes().await?;
    let mut links =
        fields(&tree).filter_map(|entry| Some(entry.strip_prefix("160000 ")?.split_once('\t')?.1.to_owned()));
    Ok(links.any(|path| Path::new(&worktree.path).join(path).join(".git").exists()))
}

/// What is in the folder and nowhere else.
async fn would_lose(
    machine: &Machine,
    worktree: &Worktree,
    recent: bool,
    merged: bool,
) -> io::Result<Option<&'static str>> {
    let git = Git::within(machine, worktree);
    let branch = branch_ref(&worktree.branch);
    let [head, tip, tree] = git.resolve(["HEAD", &branch, &format!("{branch}^{{tree}}")]).await?;
    let now = Some(snapshot(machine, worktree).await?);
    if head != tip || now != tree {
        return Ok(Some("It has files that are neither committed nor ignored."));
    }
    if recent && copies::any_edited(worktree) {
        return Ok(Some("A copied file was edited in it, so it is kept for a week."));
    } else if recent && !merged {
        let ignored = git.call(["ls-files", "--others", "--ignored", "--exclude-standard", "-z"]).bytes().await?;
        let copied = copies::copied_paths(worktree);
        if fields(&ignored).any(|path| !copied.contains(&path)) {
            return Ok(Some("It has ignored files, which may be the result. They are kept for a week."));
        }
    }
    Ok(None)
}

impl Request for MeasureFolder {
    type Reply = u64;

    async fn serve(self, _: &Machine) -> io::Result<u64> {
        let entries = walkdir::WalkDir::new(self.0).into_iter().flatten();
        Ok(tokio::task::spawn_blocking(|| {
            entries.flat_map(|entry| entry.metadata()).map(|file| file.blocks() * 512).sum()
        })
        .await?)
    }
}
