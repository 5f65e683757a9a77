//! Settings that apply to the whole installation.

wire! {
    #[derive(Copy)]
    #[serde(default, deny_unknown_fields)]
    pub struct Settings {
        /// Runs working at once. One that waits for a person does not count.
        pub max_runs: u32,
        /// Agent processes alive at once, waiting ones included. Never less than `max_runs`.
        pub max_processes: u32,
        /// A run ends after this long without output. Waiting for a person does not count.
        pub idle_timeout_seconds: u32,
        /// A run ends after working this long. Waiting for a person does not count.
        pub total_timeout_seconds: u32,
        /// How often a run is tried again after a passing fault.
        pub max_retries: u32,
        /// How long a finished task keeps its worktree. One with unmerged work is always kept.
        pub keep_workspaces_hours: u32,
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_runs: 4,
            max_processes: 16,
            idle_timeout_seconds: 30 * 60,
            total_timeout_seconds: 4 * 60 * 60,
            max_retries: 3,
            keep_workspaces_hours: 24,
        }
    }
}
