//! What the keeper and a protocol adapter say to each other.

use std::{collections::BTreeMap, path::PathBuf};

use muster_model::{Answer, Backend, EventBody, Failure, Id, Outcome, Permissions};
use serde::{Deserialize, Serialize};

/// How to run one agent in one folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub backend: Backend,
    /// The command as configured. It tells known ACP agents apart.
    pub command: Option<String>,
    /// Absolute, with links resolved.
    pub cwd: PathBuf,
    pub model: Option<String>,
    pub role: String,
    pub permissions: Permissions,
    /// The CLI's own id of the conversation to continue.
    pub resume: Option<String>,
    /// A folder that the agent must not read, as far as the CLI can enforce that.
    pub private_dir: Option<PathBuf>,
    /// The machine has what Claude Code's sandbox needs.
    pub can_sandbox: bool,
    /// The CLI's whole environment, before the adapter's additions.
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    #[serde(default)]
    pub images: Vec<Image>,
}

impl Prompt {
    /// Text that starts with `/` would run as a command of the CLI's own, and never reach the model.
    pub(crate) fn text_for_model(&self) -> String {
        let lead = if self.text.trim_start().starts_with('/') { "Message:\n" } else { "" };
        format!("{lead}{}", self.text)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

/// What to add to the CLI's command line and environment. Never holds a prompt or a secret.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Launch {
    pub(crate) fn with_args(args: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { args: args.into_iter().map(|arg| arg.to_string()).collect(), env: BTreeMap::new() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input<'a> {
    /// The process has started. Always the first input.
    Start(Prompt),
    /// A line of its standard output.
    Line(&'a str),
    /// A person's message in mid-turn. If no `Steered` event follows, the message opens the next run.
    Steer { message_id: Id, prompt: Prompt },
    /// The answer to a `Request` event. The adapter logs `RequestClosed`, and ignores a key that is not open.
    Answer { key: String, answer: Answer },
    /// Stop the turn.
    Interrupt,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// A line for the CLI's standard input, without its line end.
    Send(String),
    Event(EventBody),
    /// The CLI's id for this conversation, as soon as it can be resumed.
    Session(String),
    /// The turn is over but left background work that may make the CLI go on by itself. The keeper waits a while
    /// for that, and ends the run with this outcome if no further event comes.
    Lingering(Outcome),
    /// The turn is over. Later outputs are ignored.
    Finished(Outcome),
}

/// One turn of one CLI process.
pub trait Driver: Send {
    fn step(&mut self, input: Input<'_>, out: &mut Vec<Output>);

    /// Explains an exit before `Finished` from the end of standard error, if the adapter knows the cause.
    fn explain_exit(&self, stderr: &str) -> Option<Failure>;

    /// The outcome, for a program whose exit is the end of its turn.
    fn outcome_of_exit(&self, _status: std::process::ExitStatus) -> Option<Outcome> {
        None
    }
}

/// What a CLI says about itself before it is given work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    /// `None` where the CLI cannot tell yet.
    pub signed_in: Option<bool>,
    pub models: Vec<String>,
}

/// A short exchange that spends no tokens.
pub trait Probe: Send {
    /// Takes `None` at the start and then each line of output; pushes lines to send. An error is the CLI's complaint.
    fn step(&mut self, line: Option<&str>, send: &mut Vec<String>) -> Option<Result<Findings, String>>;
}
