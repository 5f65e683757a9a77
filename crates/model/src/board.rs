//! What the board, the Inbox, the sidebar and search show.

use crate::{Agent, AgentRef, Id, Project, Request, TaskStatus, Timestamp, Usage, Waiting};

named! {
    /// A column of the board.
    pub enum Lane { Backlog, Queued, Running, Review, Done }
}

wire! {
    #[derive(Default)]
    pub struct BoardFilter {
        pub project_id: Option<Id>,
        pub agent_id: Option<Id>,
        pub tag: Option<String>,
    }

    pub struct Card {
        pub id: Id,
        pub title: String,
        pub status: TaskStatus,
        pub project_id: Id,
        pub agent: AgentRef,
        pub tags: Vec<String>,
        pub waiting: Option<Waiting>,
        /// What a running agent is doing, in one line.
        pub activity: Option<String>,
        /// The start of a failed task's error.
        pub error: Option<String>,
        /// The oldest open request.
        pub request: Option<Request>,
        pub usage: Option<Usage>,
        pub review: crate::Review,
        /// When the status last changed.
        pub since: Timestamp,
    }

    pub struct Column {
        pub lane: Lane,
        /// All tasks in the lane that match the filter, not only those in `cards`.
        pub total: i64,
        pub cards: Vec<Card>,
    }

    pub struct Board {
        /// One for each lane, in order.
        pub columns: Vec<Column>,
    }

    /// All that needs a person.
    pub struct Inbox {
        /// Oldest first.
        pub requests: Vec<Request>,
        /// Failed tasks that nobody has retried or dismissed, newest first.
        pub failures: Vec<Card>,
        /// Tasks in review that are not being merged, newest first.
        pub reviews: Vec<Card>,
        /// Tasks whose next run waits until a person accepts their workspace's `changed_config`.
        pub held: Vec<Card>,
    }

    /// What every page's frame shows.
    pub struct Overview {
        pub projects: Vec<Project>,
        pub agents: Vec<AgentLoad>,
        pub inbox_count: i64,
        pub has_tasks: bool,
        /// The agents talk to a scripted model, not a real one.
        pub scripted: bool,
    }

    pub struct AgentLoad {
        pub agent: Agent,
        pub running: u32,
    }

    pub struct SearchHit {
        pub card: Card,
        /// Text around the first match in the prompt or result; empty if only the title or a tag matched.
        pub snippet: String,
    }
}

impl Lane {
    /// How many cards a column holds until more are asked for.
    pub const PAGE: u64 = 25;

    pub fn label(self) -> &'static str {
        match self {
            Self::Backlog => "Backlog",
            Self::Queued => "Queued",
            Self::Running => "Running",
            Self::Review => "Review",
            Self::Done => "Done",
        }
    }
}
