//! Types and pure rules that every other crate shares. Builds for WASM and does no I/O.

#[macro_use]
mod wire;

mod access;
mod agent;
mod board;
mod changes;
mod error;
mod event;
pub mod limits;
mod live;
mod page;
mod project;
mod request;
mod review;
pub mod rules;
mod run;
mod settings;
mod task;
pub mod text;
mod time;

pub use {
    access::*, agent::*, board::*, changes::*, error::*, event::*, live::*, page::*, project::*, request::*, review::*,
    run::*, settings::*, task::*, time::*,
};

pub type Id = i64;
