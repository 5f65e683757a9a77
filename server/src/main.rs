//! The `muster` command.

mod api;
mod assets;
mod commands;
mod guard;
mod live;
mod pages;
mod problem;
mod router;
mod serve;
mod sign_in;
mod site;

use std::process::ExitCode;

use muster_machine::keeper;

fn main() -> ExitCode {
    // Ahead of all else, since a keeper should start at once and stay small.
    let result = if std::env::args_os().nth(1).is_some_and(|command| command == keeper::SUBCOMMAND) {
        keeper::main().map_err(Into::into)
    } else {
        commands::run()
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("muster: {error}");
            ExitCode::FAILURE
        }
    }
}
