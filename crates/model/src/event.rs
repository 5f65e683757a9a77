//! A run's log: one vocabulary for every backend.

use crate::{Answer, Ask, Id, Timestamp, Usage};

named! {
    pub enum ToolKind { Command, Read, Search, Edit, Web, Agent, Other }

    pub enum StepStatus { Pending, Active, Done }
}

wire! {
    pub struct Event {
        /// Counts from 1 within the run, without gaps.
        pub seq: i64,
        pub at: Timestamp,
        /// Long texts were cut. The whole event is at `/runs/{id}/events/{seq}`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub cut: bool,
        #[serde(flatten)]
        pub body: EventBody,
    }

    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum EventBody {
        /// A piece of the agent's reply, in Markdown. Pieces with the same `block` join into one message.
        Text { block: u32, text: String },
        /// A piece of the agent's reasoning; joins like `text`.
        Thinking { block: u32, text: String },
        /// `summary` is one line, such as the command or path; `input` is the rest, often JSON.
        ToolCall { call_id: String, kind: ToolKind, name: String, summary: String, input: String },
        ToolResult { call_id: String, output: String, failed: bool, exit_code: Option<i32> },
        /// An edit that was made. `diff` holds unified hunks (`@@ -1,2 +1,3 @@` and their lines), without file headers.
        FileEdit { call_id: String, path: String, diff: String },
        /// The agent's whole plan; it replaces the previous one.
        Plan { steps: Vec<PlanStep> },
        /// Usage since the last such event.
        Usage { usage: Usage },
        /// The agent needs a person. `key` is unique within the run.
        Request { key: String, ask: Ask },
        /// No answer means that the agent withdrew the request.
        RequestClosed { key: String, answer: Option<Answer> },
        /// A person's message joined the turn at this point.
        Steered { message_id: Id },
        /// A line from a setup or check command.
        Output { text: String },
        Notice { text: String },
        Error { text: String },
        /// Output that no adapter understood.
        Unknown { line: String },
    }

    pub struct PlanStep {
        pub text: String,
        pub status: StepStatus,
    }
}

impl EventBody {
    /// Every text that came from the agent, for redacting and cutting.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Text { text, .. } | Self::Thinking { text, .. } | Self::Notice { text } | Self::Error { text } => {
                vec![text]
            }
            Self::ToolCall { name, summary, input, .. } => vec![name, summary, input],
            Self::ToolResult { output, .. } => vec![output],
            Self::FileEdit { path, diff, .. } => vec![path, diff],
            Self::Plan { steps } => steps.iter_mut().map(|step| &mut step.text).collect(),
            Self::Request { ask, .. } => ask.texts_mut(),
            Self::Unknown { line } | Self::Output { text: line } => vec![line],
            Self::Usage { .. } | Self::RequestClosed { .. } | Self::Steered { .. } => Vec::new(),
        }
    }
}
