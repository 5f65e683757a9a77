//! The protocols of coding-agent CLIs, as pure steps: a line in, events and replies out. No I/O, no clock.

mod driver;

pub use driver::*;
