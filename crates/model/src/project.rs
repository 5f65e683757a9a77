//! Projects: a folder on a machine.

use crate::{Id, Timestamp};

wire! {
    pub struct Project {
        pub id: Id,
        pub name: String,
        pub path: String,
        pub allow_rules: Vec<String>,
        pub max_runs: u32,
        /// Hook or MCP files that changed during a run. No agent starts here until an admin trusts the project again.
        pub changed_config: Vec<String>,
        /// Null for a folder that is not in a git repository.
        pub base_branch: Option<String>,
        pub max_worktree_runs: Option<u32>,
        pub copy_files: Vec<String>,
        pub setup_command: Option<String>,
        pub check_command: Option<String>,
        pub max_check_fixes: u32,
        pub auto_merge: bool,
        pub created_at: Timestamp,
    }

    /// Creates a project, or replaces its configuration.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct ProjectInput {
        /// The folder's name by default.
        #[serde(default)]
        pub name: String,
        /// An absolute path, or one that starts with `~`.
        pub path: String,
        /// Commands that run without asking: `cargo test` exactly, or `cargo test *` with any arguments.
        #[serde(default)]
        pub allow_rules: Vec<String>,
        /// How many tasks may work in the folder itself at once; 1 by default.
        pub max_runs: Option<u32>,
        /// Where tasks start and merge. By default the remote's default branch, else `main`, `master` or the current one.
        pub base_branch: Option<String>,
        /// How many tasks may work in worktrees at once; no limit of its own by default.
        pub max_worktree_runs: Option<u32>,
        /// Untracked files to copy into each worktree and never commit: paths, folders or patterns such as `.env*`.
        #[serde(default)]
        pub copy_files: Vec<String>,
        /// A shell command that makes a new worktree ready, such as `npm ci`.
        pub setup_command: Option<String>,
        /// A shell command that runs after the agent and must succeed, such as `cargo test`.
        pub check_command: Option<String>,
        /// How often a failed check goes back to the agent; 3 by default.
        pub max_check_fixes: Option<u32>,
        /// Merge when the check passes, unless something needs a person.
        #[serde(default)]
        pub auto_merge: bool,
    }

    /// One step of the folder picker.
    pub struct FolderListing {
        pub path: String,
        pub parent: Option<String>,
        pub folders: Vec<Folder>,
        /// There were more folders than are listed.
        pub cut: bool,
    }

    pub struct Folder {
        pub name: String,
        pub path: String,
        pub is_repository: bool,
    }
}
