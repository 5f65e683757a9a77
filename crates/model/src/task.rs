//! Tasks: a prompt, an agent and a place to work.

use crate::{AgentRef, Id, Lane, Permissions, PlanStep, Project, Request, Review, Run, Timestamp, Usage, Workspace};

named! {
    pub enum TaskStatus { Backlog, Queued, Running, Review, Done, Failed, Cancelled }

    pub enum WaitReason {
        StartTime,
        /// The pause before an automatic retry.
        Retry,
        /// The project is at its limit, for its own folder or for worktrees.
        Folder,
        /// The agent is at its own limit.
        Agent,
        Slot,
        /// The project is on another server's machine.
        Machine,
        /// A run changed the agents' configuration in the project, and nobody has looked at that yet.
        Configuration,
        Person,
        /// It is in its project's merge queue.
        Merge,
    }
}

wire! {
    /// Why a task is not progressing.
    #[derive(Copy)]
    pub struct Waiting {
        pub reason: WaitReason,
        pub until: Option<Timestamp>,
    }

    pub struct Task {
        pub id: Id,
        pub project_id: Id,
        pub agent_id: Id,
        pub title: String,
        pub prompt: String,
        pub tags: Vec<String>,
        pub attachment_ids: Vec<Id>,
        pub status: TaskStatus,
        pub waiting: Option<Waiting>,
        /// The agent's last reply.
        pub result: Option<String>,
        pub error: Option<String>,
        /// Null where the CLI reports none.
        pub usage: Option<Usage>,
        /// It works in the project's folder itself, not in a worktree.
        pub in_folder: bool,
        /// Null until it has begun, and for work in the folder itself.
        pub workspace: Option<Workspace>,
        pub review: Review,
        /// Oldest first.
        pub runs: Vec<Run>,
        pub start_at: Option<Timestamp>,
        pub created_at: Timestamp,
        pub updated_at: Timestamp,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NewTask {
        pub project_id: Id,
        pub agent_id: Id,
        pub prompt: String,
        /// The start of the prompt by default.
        pub title: Option<String>,
        #[serde(default)]
        pub tags: Vec<String>,
        #[serde(default)]
        pub attachment_ids: Vec<Id>,
        pub start_at: Option<Timestamp>,
        /// Save it for later instead of queueing it.
        #[serde(default)]
        pub backlog: bool,
        /// Work in the project's folder itself, not in a worktree. Always so for a folder that is not in git.
        #[serde(default)]
        pub in_folder: bool,
    }

    /// Changes the fields that are given. Once a task has started, its prompt, images, project and workspace are fixed.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct TaskPatch {
        /// Blank makes it from the prompt.
        pub title: Option<String>,
        pub tags: Option<Vec<String>>,
        pub prompt: Option<String>,
        pub project_id: Option<Id>,
        /// Not while it runs. Another agent starts a new conversation from a recap.
        pub agent_id: Option<Id>,
        pub attachment_ids: Option<Vec<Id>>,
        pub in_folder: Option<bool>,
    }

    /// Puts a task in the backlog or the queue.
    #[serde(deny_unknown_fields)]
    pub struct TaskMove {
        pub lane: Lane,
        /// The task that it goes above; the end of the lane by default.
        pub before: Option<Id>,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NewMessage {
        pub text: String,
        #[serde(default)]
        pub attachment_ids: Vec<Id>,
    }

    /// A follow-up from a person.
    pub struct Message {
        pub id: Id,
        pub text: String,
        pub attachment_ids: Vec<Id>,
        /// The run that took it; null until it is delivered.
        pub run_id: Option<Id>,
        /// It joined that run in mid-turn, at the run's `steered` event, instead of opening it.
        pub steered: bool,
        pub created_at: Timestamp,
    }

    /// An uploaded image.
    pub struct Attachment {
        pub id: Id,
        pub name: String,
        pub media_type: String,
        pub bytes: i64,
    }

    /// All that a task's page shows, apart from the events.
    pub struct TaskDetail {
        pub task: Task,
        pub project: Project,
        pub agent: AgentRef,
        pub permissions: Permissions,
        pub model: Option<String>,
        pub messages: Vec<Message>,
        pub requests: Vec<Request>,
        /// The agent's latest plan.
        pub plan: Vec<PlanStep>,
        /// Line comments that have not been sent.
        pub comments: Vec<crate::Comment>,
        /// Continues the conversation in a terminal, where the CLI can.
        pub terminal_command: Option<String>,
    }
}

impl TaskStatus {
    pub fn lane(self) -> Lane {
        match self {
            Self::Backlog => Lane::Backlog,
            Self::Queued => Lane::Queued,
            Self::Running => Lane::Running,
            Self::Review => Lane::Review,
            Self::Done | Self::Failed | Self::Cancelled => Lane::Done,
        }
    }

    pub fn can_cancel(self) -> bool {
        matches!(self, Self::Backlog | Self::Queued | Self::Running)
    }

    pub fn can_retry(self) -> bool {
        matches!(self, Self::Failed | Self::Cancelled)
    }

    pub fn can_move(self) -> bool {
        matches!(self, Self::Backlog | Self::Queued)
    }
}

impl Task {
    /// Whether an agent has seen the prompt, which fixes it for good.
    pub fn has_started(&self) -> bool {
        self.runs.iter().any(Run::reached_an_agent)
    }
}

impl WaitReason {
    /// Reads on with the time, for the reasons that have one.
    pub fn label(self) -> &'static str {
        match self {
            Self::StartTime => "Starts",
            Self::Retry => "Tries again",
            Self::Folder => "Waits for its turn in the project",
            Self::Agent => "Waits for the agent to be free",
            Self::Slot => "Waits for a free slot",
            Self::Configuration => "Held: agent configuration changed",
            Self::Machine => "Waits for its machine",
            Self::Merge => "Merging",
            Self::Person => "Needs you",
        }
    }
}
