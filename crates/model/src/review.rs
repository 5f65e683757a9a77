//! What a task has to show for itself: its workspace, its commit, its checks and its merge.

use crate::{Id, Timestamp};

named! {
    pub enum CheckStatus { Running, Passed, Failed }

    pub enum Side { Old, New }
}

wire! {
    /// A task's own git worktree and branch.
    pub struct Workspace {
        pub path: String,
        pub branch: String,
        pub base_branch: String,
        /// In the environment of its runs as `PORT`.
        pub port: u16,
        /// Cleaned up. A follow-up makes it again from the base branch.
        pub removed: bool,
        /// Hook or MCP files that a run changed here. No agent starts here until a person has accepted that.
        pub changed_config: Vec<String>,
    }

    /// The state of a task's work, as of the end of its last run.
    #[derive(Default)]
    #[serde(default)]
    pub struct Review {
        /// The head of the task's branch, which is what a merge would land. Null for work in the folder itself.
        pub commit: Option<String>,
        /// The base branch's commit that it is compared with.
        pub fork: Option<String>,
        pub size: DiffSize,
        /// Changed files that configure agents or CI, up to 50. They always need a person.
        pub flagged: Vec<String>,
        /// Always about `commit`; null if that has not been checked.
        pub check: Option<Check>,
        /// Checks that have failed since a person last gave the agent something to do.
        pub check_failures: u32,
        /// Files that conflict with the base branch, up to 50.
        pub conflicts: Vec<String>,
        /// The agent was asked to resolve a conflict, which always needs a person's look.
        pub agent_resolved: bool,
        /// It had a conflict, or somebody stepped in, so it is not for auto-merge.
        pub needs_look: bool,
        /// The commit that a person last reviewed.
        pub reviewed_commit: Option<String>,
        /// It is in its project's merge queue.
        pub merging: bool,
        /// Why the last merge did not happen.
        pub merge_error: Option<String>,
        /// The commit on the base branch.
        pub merged_commit: Option<String>,
        pub merged_into: Option<String>,
        pub discarded: bool,
    }

    #[derive(Copy, Default)]
    pub struct DiffSize {
        pub files: u64,
        pub added: u64,
        pub removed: u64,
    }

    #[derive(Copy)]
    pub struct Check {
        pub status: CheckStatus,
        /// The run that has its log.
        pub run_id: Id,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct MergeInput {
        /// The commit that you reviewed. The merge is refused if the task has moved on from it.
        pub commit: Option<String>,
        /// The task's title by default.
        pub message: Option<String>,
        /// Merge although the checks failed, and run none.
        #[serde(default)]
        pub override_checks: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewComment {
        pub path: String,
        pub side: Side,
        pub line: u32,
        /// The line's text, so that the comment still makes sense once the line has moved.
        #[serde(default)]
        pub quote: String,
        pub text: String,
    }

    /// A line comment that has not been sent yet.
    pub struct Comment {
        pub id: Id,
        pub path: String,
        pub side: Side,
        pub line: u32,
        pub quote: String,
        pub text: String,
        pub created_at: Timestamp,
    }

    /// Sends the line comments to the agent as one follow-up.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct ReviewInput {
        /// About the change as a whole. Needed if there are no line comments.
        #[serde(default)]
        pub text: String,
        /// The commit that you looked at; the task's latest by default.
        pub commit: Option<String>,
    }

    pub struct Pushed {
        pub remote: String,
        pub branch: String,
        /// The forge's page for opening a pull request, if the remote is on a web host.
        pub compare_url: Option<String>,
    }

    /// A worktree that is on disk.
    pub struct WorkspaceUse {
        pub task_id: Id,
        pub title: String,
        pub status: crate::TaskStatus,
        pub path: String,
        pub bytes: u64,
        /// Why clean-up left it, if it has tried.
        pub kept_because: Option<String>,
    }
}

impl Review {
    pub fn check_status(&self) -> Option<CheckStatus> {
        self.check.map(|check| check.status)
    }

    /// There is work on the branch that is not on the base branch.
    pub fn has_unmerged_work(&self) -> bool {
        (self.size.files > 0 || !self.conflicts.is_empty()) && self.merged_commit.is_none() && !self.discarded
    }

    pub fn may_merge_unseen(&self) -> bool {
        self.check_status() == Some(CheckStatus::Passed)
            && self.flagged.is_empty()
            && self.conflicts.is_empty()
            && self.reviewed_commit.is_none()
            && !self.needs_look
    }
}

/// The follow-up that carries a review to the agent.
pub fn review_message(text: &str, comments: &[Comment]) -> String {
    let mut parts = vec!["I have reviewed your changes. Please address the following.".to_owned()];
    parts.extend((!text.is_empty()).then(|| text.to_owned()));
    for comment in comments {
        let side = if comment.side == Side::Old { ", before your change" } else { "" };
        let quote = if comment.quote.is_empty() { String::new() } else { format!("\n\n    {}", comment.quote) };
        parts.push(format!("`{}`, line {}{side}:{quote}\n\n{}", comment.path, comment.line, comment.text));
    }
    parts.join("\n\n")
}
