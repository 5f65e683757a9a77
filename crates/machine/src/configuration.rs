//! Noticing that a run changed the files from which CLIs start programs unasked: hooks, plugins and MCP servers.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// Files, and folders whose files count.
const WATCHED: &[&str] = &[
    ".claude/hooks",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/rules",
    ".gemini/settings.json",
    ".kimi-code/config.toml",
    ".kimi-code/mcp.json",
    ".mcp.json",
    ".opencode/opencode.json",
    ".opencode/plugin",
    ".opencode/plugins",
    "opencode.json",
    "opencode.jsonc",
];
const FILES_PER_FOLDER: usize = 10_000;
const NAMED: usize = 50;
const BYTES_PER_FILE: u64 = 1024 * 1024;

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    folder: PathBuf,
    digests: BTreeMap<String, String>,
}

impl Snapshot {
    pub fn of(folder: &Path) -> Self {
        let mut digests = BTreeMap::new();
        for watched in WATCHED {
            let mut entries = WalkDir::new(folder.join(watched)).follow_links(true).into_iter().flatten();
            for entry in entries.by_ref().take(FILES_PER_FOLDER) {
                let name = entry.path().strip_prefix(folder).map(|name| name.display().to_string());
                digests.extend(name.ok().zip(digest(entry.path())));
            }
            // What is too much to read counts as changed.
            digests.extend(entries.next().map(|_| (watched.to_string(), uuid::Uuid::new_v4().to_string())));
        }
        Self { folder: folder.to_owned(), digests }
    }

    /// The files added, changed or removed since the snapshot was taken.
    pub fn changes(self) -> Vec<String> {
        let (before, now) = (&self.digests, &Self::of(&self.folder).digests);
        let names: BTreeSet<_> = before.keys().chain(now.keys()).collect();
        names.into_iter().filter(|name| before.get(*name) != now.get(*name)).take(NAMED).cloned().collect()
    }
}

fn digest(path: &Path) -> Option<String> {
    // Opening a pipe would block.
    let length = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len();
    let mut bytes = length.to_le_bytes().to_vec();
    File::open(path).ok()?.take(BYTES_PER_FILE).read_to_end(&mut bytes).ok()?;
    Some(hex::encode(Sha256::digest(bytes)))
}
