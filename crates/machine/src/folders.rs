//! Checking and browsing folders.

use std::{fs, io, path::PathBuf};

use muster_model::{Folder, FolderListing};
use serde::{Deserialize, Serialize};

use crate::{Machine, Request};

const LISTED: usize = 1000;

/// The real path of a folder that can be a project, or why it cannot.
#[derive(Serialize, Deserialize)]
pub struct ResolveFolder(pub String);

/// The visible folders in a folder; a blank path is the home folder.
#[derive(Serialize, Deserialize)]
pub struct ListFolders(pub String);

impl Request for ResolveFolder {
    type Reply = Result<String, String>;

    async fn serve(self, machine: &Machine) -> io::Result<Self::Reply> {
        Ok(resolve(machine, &self.0).and_then(|path| {
            if path.starts_with(&machine.places.private) {
                return Err("That is Muster's own data folder. Choose another.".into());
            }
            path.into_os_string().into_string().map_err(|_| "The folder's real path is not valid UTF-8.".into())
        }))
    }
}

impl Request for ListFolders {
    type Reply = Result<FolderListing, String>;

    async fn serve(self, machine: &Machine) -> io::Result<Self::Reply> {
        let path = resolve(machine, if self.0.trim().is_empty() { "~" } else { &self.0 });
        Ok(tokio::task::spawn_blocking(|| list(path?)).await?)
    }
}

fn resolve(machine: &Machine, typed: &str) -> Result<PathBuf, String> {
    // File managers copy a path with quotes around it.
    let path = machine.expand_home(typed.trim().trim_matches(['"', '\'']));
    let shown = path.display();
    if path.is_relative() {
        return Err("Give the folder's full path, starting with / or ~.".into());
    }
    match path.canonicalize() {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(format!("{shown} is a file, not a folder.")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(format!("There is no folder at {shown}.")),
        Err(error) => Err(format!("{shown} cannot be opened: {error}.")),
    }
}

fn list(path: PathBuf) -> Result<FolderListing, String> {
    let entries = fs::read_dir(&path).map_err(|error| format!("{} cannot be read: {error}.", path.display()))?;
    let mut names: Vec<String> = entries
        .flatten()
        .filter(|entry| entry.path().is_dir())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| !name.starts_with('.'))
        .collect();
    names.sort_by_cached_key(|name| name.to_lowercase());
    let cut = names.len() > LISTED;
    let folders = names.into_iter().take(LISTED).map(|name| {
        let path = path.join(&name);
        Folder { name, is_repository: path.join(".git").exists(), path: path.display().to_string() }
    });
    Ok(FolderListing {
        folders: folders.collect(),
        parent: path.parent().map(|parent| parent.display().to_string()),
        path: path.display().to_string(),
        cut,
    })
}
