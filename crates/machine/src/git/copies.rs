//! The untracked files that are copied into a worktree, and never committed.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{
    Worktree,
    command::{Git, fields},
};

/// The list is in the worktree's git folder, each name ended by NUL. It is newer than every unedited copy.
fn list(worktree: &Worktree) -> PathBuf {
    Path::new(&worktree.git_dir).join("muster-copied")
}

fn names(list: &[u8]) -> impl Iterator<Item = &OsStr> {
    list.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(OsStr::from_bytes)
}

fn joined<'a>(names: impl IntoIterator<Item = &'a OsStr>) -> Vec<u8> {
    names.into_iter().flat_map(|name| name.as_bytes().iter().chain(&[0])).copied().collect()
}

/// What the base branch tracks is left as checked out.
pub fn make(files: &[u8], from: &Path, worktree: &Worktree) -> io::Result<()> {
    let mut copied = Vec::new();
    for name in names(files) {
        let (source, target) = (from.join(name), Path::new(&worktree.path).join(name));
        let kind = source.symlink_metadata()?.file_type();
        if target.symlink_metadata().is_ok() || !(kind.is_file() || kind.is_symlink()) {
            continue;
        }
        fs::create_dir_all(target.parent().unwrap_or(&target))?;
        if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(&source)?, &target)?;
        } else {
            fs::copy(&source, &target)?;
        }
        copied.push(name);
    }
    fs::write(list(worktree), joined(copied))
}

pub fn copied(worktree: &Worktree) -> Vec<u8> {
    fs::read(list(worktree)).unwrap_or_default()
}

/// For comparing with the paths that git prints.
pub fn copied_paths(worktree: &Worktree) -> HashSet<String> {
    fields(&copied(worktree)).collect()
}

fn is_edited(worktree: &Worktree, name: &OsStr) -> bool {
    let time = |path: PathBuf| path.symlink_metadata().and_then(|file| file.modified()).ok();
    time(Path::new(&worktree.path).join(name)) > time(list(worktree))
}

pub fn any_edited(worktree: &Worktree) -> bool {
    names(&copied(worktree)).any(|name| is_edited(worktree, name))
}

/// Makes way for the copied files that `incoming` has come to track. An edited one stays, and git then names it.
pub async fn make_way(git: Git<'_>, worktree: &Worktree, incoming: &str) -> io::Result<()> {
    let copied = copied(worktree);
    if copied.is_empty() {
        return Ok(());
    }
    let tracked = git.call(["ls-tree", "-r", "--name-only", "-z", incoming]).bytes().await?;
    let tracked: HashSet<&OsStr> = names(&tracked).collect();
    let (replaced, kept): (Vec<_>, Vec<_>) =
        names(&copied).partition(|name| tracked.contains(name) && !is_edited(worktree, name));
    if !replaced.is_empty() {
        let copied_at = list(worktree).metadata()?.modified()?;
        replaced.iter().for_each(|name| drop(fs::remove_file(Path::new(&worktree.path).join(name))));
        fs::write(list(worktree), joined(kept))?;
        fs::File::options().write(true).open(list(worktree))?.set_modified(copied_at)?;
    }
    Ok(())
}
