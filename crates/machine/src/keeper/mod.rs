//! The keeper: a small process that owns one agent, so that the agent outlives the server.
//!
//! Its standard input is a socket to the server that started it, its standard output is the spool, and it works in
//! the run's folder.

mod agent;
mod clients;
mod deadlines;
mod log;
mod secrets;
mod turn;

use std::{fs::File, io, os::fd::AsFd, time::Duration};

use muster_model::{FailureKind, Outcome};
pub(crate) use secrets::{Secrets, is_credential};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::UnixStream,
};

use crate::{
    Signal,
    protocol::{Job, VERSION},
};

pub const SUBCOMMAND: &str = "keeper";

/// How soon to try again when the disk is full.
const DISK_RETRY: Duration = Duration::from_secs(1);

pub fn main() -> io::Result<()> {
    // Leaves the server's terminal and process group, whose signals are not meant for agents.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(keep())
}

async fn keep() -> io::Result<()> {
    let spool = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let socket = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    let (reader, bell) = UnixStream::from_std(socket)?.into_split();
    let mut reader = BufReader::new(reader);
    let job: Job = {
        let mut line = String::new();
        reader.read_line(&mut line).await?;
        serde_json::from_str(&line)?
    };

    let mut log = log::Log::new(spool, Secrets::in_env(&job.setup.env));
    log.signal(&Signal::Started { version: VERSION });
    log.flush()?;

    let mut clients = clients::Clients::listen(reader, bell);
    let outcome = match &mut clients {
        Ok(clients) => run_agent(job, clients, &mut log).await,
        Err(error) => Outcome::failed(
            FailureKind::Other,
            format!("The data folder cannot hold a socket: {error}. Move it to a local disk with --data-dir."),
        ),
    };
    log.end(outcome);
    while log.flush().is_err() {
        tokio::time::sleep(DISK_RETRY).await;
    }
    clients.iter_mut().for_each(clients::Clients::ring);
    Ok(())
}

async fn run_agent(job: Job, clients: &mut clients::Clients, log: &mut log::Log) -> Outcome {
    let (launch, driver) = job.shell.as_deref().map_or_else(|| muster_agents::driver(&job.setup), muster_agents::shell);
    match agent::Agent::spawn(&job, launch) {
        Ok(mut agent) => {
            let key = job.key.clone();
            let outcome = turn::run(job, driver, &mut agent, clients, log).await;
            agent.end(&key).await;
            outcome
        }
        Err(error) => Outcome::Failed { failure: crate::cli::unstartable(&job.program, &error) },
    }
}
