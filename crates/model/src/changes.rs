//! A task's changed files, and their diffs.

use crate::DiffSize;

named! {
    pub enum FileStatus { Added, Modified, Deleted, Renamed }

    /// Why a changed file needs a person's attention.
    pub enum Flag { AgentConfiguration, Ci, Submodule }

    pub enum LineKind {
        /// `@@ -1,2 +1,3 @@` and the enclosing function, where git knows it.
        Hunk,
        Context,
        Added,
        Removed,
        /// Such as "No newline at end of file", or a change of mode.
        Note,
    }
}

wire! {
    pub struct Changes {
        /// The two ends, to pass on when asking for a file's diff. They are object ids, not always of commits.
        pub from: String,
        pub to: String,
        /// `to` is the worktree as it is now, with an agent still at work in it.
        pub live: bool,
        pub size: DiffSize,
        /// In order of path. Fewer than `size.files` past the limit of 20,000.
        pub files: Vec<ChangedFile>,
    }

    pub struct ChangedFile {
        pub path: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub old_path: Option<String>,
        pub status: FileStatus,
        pub added: u64,
        pub removed: u64,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub binary: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub flag: Option<Flag>,
    }

    /// A stretch of one file's diff.
    #[derive(Default)]
    pub struct FileDiff {
        pub lines: Vec<DiffLine>,
        /// Pass as `after` for the next stretch; null on the last.
        pub next: Option<u64>,
        /// The diff goes on past the 8 MiB that Muster reads. Use git to see the rest.
        pub too_large: bool,
    }

    pub struct DiffLine {
        pub kind: LineKind,
        pub old: Option<u32>,
        pub new: Option<u32>,
        /// Without its marker and line end. Very long lines are cut, and end in "…".
        pub text: String,
        /// The byte ranges in `text` of the words that differ from the line that it replaces or is replaced by.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub changed: Vec<[u32; 2]>,
    }
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct DiffQuery {
    /// As in the list of changes.
    pub from: String,
    pub to: String,
    pub path: String,
    pub old_path: Option<String>,
    /// The `next` of the previous stretch.
    pub after: Option<u64>,
}

const AGENT_FILES: &[&str] = &[
    ".agents",
    ".claude",
    ".codex",
    ".gemini",
    ".kimi-code",
    ".mcp.json",
    ".opencode",
    "agents.md",
    "agents.override.md",
    "claude.md",
    "claude.local.md",
    "gemini.md",
    "opencode.json",
    "opencode.jsonc",
];
/// What runs on a CI server, or in a person's checkout at their next git command.
const CI_FILES: &[&str] = &[
    ".buildkite",
    ".ci",
    ".circleci",
    ".drone.yml",
    ".forgejo",
    ".gitattributes",
    ".gitea",
    ".githooks",
    ".github",
    ".gitlab",
    ".gitlab-ci.yml",
    ".gitmodules",
    ".husky",
    ".pre-commit-config.yaml",
    ".travis.yml",
    ".woodpecker",
    ".woodpecker.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "jenkinsfile",
    "lefthook.yml",
];

impl Flag {
    /// By any part of the path, in any letter case: CLIs read nested files, and some disks ignore case.
    pub fn of(path: &str) -> Option<Self> {
        let has = |names: &[&str]| path.split('/').any(|part| names.iter().any(|name| part.eq_ignore_ascii_case(name)));
        if has(AGENT_FILES) { Some(Self::AgentConfiguration) } else { has(CI_FILES).then_some(Self::Ci) }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::AgentConfiguration => "Agent configuration",
            Self::Ci => "CI or git configuration",
            Self::Submodule => "Submodule",
        }
    }
}

impl DiffSize {
    pub fn of(files: &[ChangedFile]) -> Self {
        let (added, removed) =
            files.iter().fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
        Self { files: files.len() as u64, added, removed }
    }
}
