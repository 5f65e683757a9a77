//! The protocols of coding-agent CLIs, as pure steps: a line in, events and replies out. No I/O, no clock.

mod acp;
mod claude;
mod codex;
mod diff;
mod driver;
mod failure;
mod form;
mod json;
mod log;
mod policy;
mod prose;
mod requests;
mod rpc;
mod shell;

pub use driver::*;
use muster_model::Backend;

/// How to start the agent's CLI for one run, and the adapter that talks to it.
pub fn driver(setup: &Setup) -> (Launch, Box<dyn Driver>) {
    match setup.backend {
        Backend::Claude => (claude::launch(setup), Box::new(claude::Claude::new(setup))),
        Backend::Codex => (codex::launch(), Box::new(codex::Codex::new(setup))),
        Backend::Kimi | Backend::Acp => (acp::launch(setup), Box::new(acp::Acp::new(setup))),
    }
}

/// How to ask the agent's CLI whether it is signed in, and which models it has.
pub fn probe(setup: &Setup) -> (Launch, Box<dyn Probe>) {
    match setup.backend {
        Backend::Claude => (claude::probe_launch(), Box::new(claude::ClaudeProbe)),
        Backend::Codex => (codex::launch(), Box::<codex::CodexProbe>::default()),
        Backend::Kimi | Backend::Acp => (acp::launch(setup), Box::new(acp::AcpProbe::new(setup))),
    }
}

/// The same for a shell command with no agent behind it. The program is `sh`.
pub fn shell(command: &str) -> (Launch, Box<dyn Driver>) {
    (shell::launch(command), Box::<shell::Shell>::default())
}
