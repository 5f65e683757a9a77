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
        /// How many tasks may work in the folder at once; 1 by default.
        pub max_runs: Option<u32>,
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
