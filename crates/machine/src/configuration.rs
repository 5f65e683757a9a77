//! Noticing that a run changed the files from which CLIs start programs unasked: hooks, plugins and MCP servers.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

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
const FILES_PER_FOLDER: usize = 100;
const BYTES_PER_FILE: u64 = 1024 * 1024;

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    folder: PathBuf,
    digests: BTreeMap<String, String>,
}

impl Snapshot {
    pub fn of(folder: &Path) -> Self {
        let files = WATCHED.iter().map(|name| folder.join(name)).flat_map(|path| match fs::read_dir(&path) {
            Ok(entries) => entries.flatten().take(FILES_PER_FOLDER).map(|entry| entry.path()).collect(),
            Err(_) => vec![path],
        });
        let digests = files
            .filter_map(|path| Some((path.strip_prefix(folder).ok()?.display().to_string(), digest(&path)?)))
            .collect();
        Self { folder: folder.to_owned(), digests }
    }

    /// The files added, changed or removed since the snapshot was taken.
    pub fn changes(self) -> Vec<String> {
        let (before, now) = (&self.digests, &Self::of(&self.folder).digests);
        let names: BTreeSet<_> = before.keys().chain(now.keys()).collect();
        names.into_iter().filter(|name| before.get(*name) != now.get(*name)).cloned().collect()
    }
}

fn digest(path: &Path) -> Option<String> {
    // Opening a pipe would block.
    let length = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len();
    let mut bytes = length.to_le_bytes().to_vec();
    File::open(path).ok()?.take(BYTES_PER_FILE).read_to_end(&mut bytes).ok()?;
    Some(hex::encode(Sha256::digest(bytes)))
}
