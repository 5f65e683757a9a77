//! What a server and a keeper say to each other, as JSON lines.
//!
//! After an upgrade the two may be different builds, so each side ignores fields and variants that it does not know,
//! and a new field needs a default.

use std::{path::PathBuf, time::Duration};

use muster_agents::{Prompt, Setup};
use muster_model::{Answer, Id, Outcome};
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;
/// The keeper's socket, in the run's folder.
pub const SOCKET: &str = "socket";

/// The first line on a keeper's standard input. It holds secrets, so it never touches the disk.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub key: String,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub setup: Setup,
    /// A command to run instead of an agent.
    #[serde(default)]
    pub shell: Option<String>,
    pub prompt: Prompt,
    pub notice: Option<String>,
    pub timeouts: Timeouts,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Timeouts {
    pub idle: Duration,
    pub total: Duration,
}

/// To a keeper. Each may be sent again without harm.
#[derive(Serialize, Deserialize)]
pub enum Command {
    Steer {
        message_id: Id,
        prompt: Prompt,
    },
    Answer {
        key: String,
        answer: Answer,
    },
    Stop,
    /// The spool is stored up to here.
    Stored {
        cursor: u64,
    },
}

/// From a keeper, in its spool between the events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Signal {
    /// Written before the agent starts, so an empty spool proves that none did.
    Started {
        version: u32,
    },
    Session(String),
    Activity(String),
    /// The agent and all its descendants are gone. Always last.
    Ended(Outcome),
}
