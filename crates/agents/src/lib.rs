//! The protocols of coding-agent CLIs, as pure steps: a line in, events and replies out. No I/O, no clock.

mod claude;
mod diff;
mod driver;
mod failure;
mod json;
mod log;
mod policy;
mod prose;
mod requests;

pub use driver::*;

/// How to start the agent's CLI for one run, and the adapter that talks to it.
pub fn driver(setup: &Setup) -> (Launch, Box<dyn Driver>) {
    (claude::launch(setup), Box::new(claude::Claude::new(setup)))
}

/// How to ask the agent's CLI whether it is signed in, and which models it has.
pub fn probe(_setup: &Setup) -> (Launch, Box<dyn Probe>) {
    (claude::probe_launch(), Box::new(claude::ClaudeProbe))
}
