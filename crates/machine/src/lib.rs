//! Where processes and files live. Knows no database.
//!
//! The engine reaches all of it through [`Machine::call`], whose requests and replies are serialisable, so that the
//! same code can serve from another computer.

mod cli;
mod configuration;
mod folders;
pub mod git;
pub mod keeper;
mod link;
mod locks;
mod probe;
mod processes;
mod protocol;
mod runs;
mod spool;

use std::{
    collections::{BTreeMap, HashMap},
    io,
    path::PathBuf,
    sync::{Arc, Mutex},
};

pub use muster_agents::{Image, Prompt};
use serde::{Serialize, de::DeserializeOwned};
pub use {
    cli::{Cli, FindCli},
    folders::{ListFolders, ResolveFolder},
    locks::Locks,
    probe::ProbeCli,
    processes::RUN_VARIABLE,
    protocol::{Command, Signal, Timeouts},
    runs::{ForgetRun, ListRuns, ReadRun, StartRun, Tell, Turn, Work},
    spool::{Chunk, Part},
};

pub struct Places {
    /// Holds one folder for each run whose end is not yet safely stored.
    pub runs: PathBuf,
    /// What agents are kept from reading.
    pub private: PathBuf,
    pub workspaces: PathBuf,
}

pub struct Machine {
    places: Places,
    /// Git cannot add or remove two worktrees of one repository at once.
    repositories: Locks<String>,
    /// The program that becomes a keeper when its first argument is [`keeper::SUBCOMMAND`].
    keeper: PathBuf,
    env: BTreeMap<String, String>,
    links: Mutex<HashMap<String, Arc<link::Link>>>,
}

pub trait Request: Serialize + DeserializeOwned + Send {
    type Reply: Serialize + DeserializeOwned;

    fn serve(self, machine: &Machine) -> impl Future<Output = io::Result<Self::Reply>> + Send;
}

impl Machine {
    /// Agents inherit `env`, minus Muster's own settings.
    pub fn new(places: Places, keeper: PathBuf, env: impl IntoIterator<Item = (String, String)>) -> Self {
        Self {
            places,
            repositories: Locks::default(),
            keeper,
            env: env.into_iter().filter(|(name, _)| !name.starts_with("MUSTER_")).collect(),
            links: Mutex::default(),
        }
    }

    pub async fn call<R: Request>(&self, request: R) -> io::Result<R::Reply> {
        request.serve(self).await
    }

    fn expand_home(&self, path: &str) -> PathBuf {
        shellexpand::tilde_with_context(path, || self.env.get("HOME")).into_owned().into()
    }
}
