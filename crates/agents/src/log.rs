//! Shorthand for the outputs that every adapter makes.

use muster_model::{Choice, EventBody, PlanStep, StepStatus, ToolKind, Usage};
use serde_json::Value;

use crate::{Output, json::Lenient};

pub trait Log {
    fn event(&mut self, body: EventBody);
    fn send(&mut self, message: &Value);

    fn notice(&mut self, text: impl Into<String>) {
        self.event(EventBody::Notice { text: text.into() });
    }

    fn unknown(&mut self, line: &str) {
        if !line.trim().is_empty() {
            self.event(EventBody::Unknown { line: line.to_owned() });
        }
    }

    fn compacted(&mut self) {
        self.notice("The conversation was summarised to free up context.");
    }

    fn usage(&mut self, usage: Usage) {
        if usage.tokens() > 0 || usage.cost_micros > Some(0) {
            self.event(EventBody::Usage { usage });
        }
    }

    /// The keeper shortens `subject` to one line, after it has taken out the secrets.
    fn tool_call(&mut self, id: &str, kind: ToolKind, name: &str, subject: &str, input: String) {
        let summary = subject.to_owned();
        self.event(EventBody::ToolCall { call_id: id.to_owned(), kind, name: name.to_owned(), summary, input });
    }

    fn tool_result(&mut self, id: &str, output: String, failed: bool, exit_code: Option<i64>) {
        let exit_code = exit_code.and_then(|code| code.try_into().ok());
        self.event(EventBody::ToolResult { call_id: id.to_owned(), output, failed, exit_code });
    }

    fn file_edit(&mut self, id: &str, path: &str, diff: String) {
        self.event(EventBody::FileEdit { call_id: id.to_owned(), path: path.to_owned(), diff });
    }

    /// `steps` is a list of objects, each with a `status` and its text under `key`.
    fn plan(&mut self, steps: &Value, key: &str) {
        let step = |step: &Value| PlanStep { text: step[key].text().to_owned(), status: step_status(&step["status"]) };
        self.event(EventBody::Plan { steps: steps.list().iter().map(step).collect() });
    }
}

impl Log for Vec<Output> {
    fn event(&mut self, body: EventBody) {
        self.push(Output::Event(body));
    }

    fn send(&mut self, message: &Value) {
        self.push(Output::Send(message.to_string()));
    }
}

pub fn step_status(status: &Value) -> StepStatus {
    match status.text() {
        "completed" => StepStatus::Done,
        "in_progress" | "inProgress" => StepStatus::Active,
        _ => StepStatus::Pending,
    }
}

/// Reads a list of labels, or of objects with a `label` and a `description`.
pub fn choices(options: &Value) -> Vec<Choice> {
    let choice = |option: &Value| Choice {
        label: option.as_str().unwrap_or(option["label"].text()).to_owned(),
        description: option["description"].text().to_owned(),
    };
    options.list().iter().map(choice).collect()
}
