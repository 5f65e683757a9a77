//! Requests that start, read, steer and forget runs.

use std::{
    fs::{self, File},
    io,
    os::fd::OwnedFd,
    path::PathBuf,
    process::Stdio,
    sync::{Arc, PoisonError},
};

use muster_agents::{Prompt, Setup};
use muster_model::{Failure, FailureKind, Outcome, Permissions};
use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;

use crate::{
    Chunk, Cli, Command, Machine, Request, Signal, Timeouts, configuration, keeper,
    link::{Link, is_kept},
    processes,
    protocol::Job,
    spool,
};

const SPOOL: &str = "spool";
const SNAPSHOT: &str = "configuration";

/// Starts a run's keeper, unless one was started before.
#[derive(Serialize, Deserialize)]
pub struct StartRun {
    /// Names the run on this machine; never reused.
    pub key: String,
    /// A scratch folder by default.
    pub folder: Option<String>,
    /// The workspace's own, given as `PORT`.
    pub port: Option<u16>,
    pub work: Work,
    pub timeouts: Timeouts,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    Agent(Box<Turn>),
    /// `trusted` is false for a command that runs code which an agent wrote: it gets no keys or tokens.
    Shell {
        command: String,
        trusted: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Turn {
    pub cli: Cli,
    pub model: Option<String>,
    pub role: String,
    pub permissions: Permissions,
    pub resume: Option<String>,
    pub prompt: Prompt,
    /// Opens the run's log.
    pub notice: Option<String>,
}

/// Waits for what follows `cursor`, which the caller has stored. Every run ends with `Signal::Ended`, keeper or no.
#[derive(Serialize, Deserialize)]
pub struct ReadRun {
    pub key: String,
    pub cursor: u64,
}

/// Passes a command to a run's keeper, if it is still there.
#[derive(Serialize, Deserialize)]
pub struct Tell {
    pub key: String,
    pub command: Command,
}

/// The keys of the runs that still have files here.
#[derive(Serialize, Deserialize)]
pub struct ListRuns;

/// Deletes the files of a run whose keeper is gone.
#[derive(Serialize, Deserialize)]
pub struct ForgetRun {
    pub key: String,
}

impl Request for StartRun {
    type Reply = Result<(), Failure>;

    async fn serve(self, machine: &Machine) -> io::Result<Self::Reply> {
        let dir = machine.places.runs.join(&self.key);
        fs::create_dir_all(&dir)?;
        let spool = File::options().write(true).create(true).truncate(false).open(dir.join(SPOOL))?;
        if spool.try_lock().is_err() || spool.metadata()?.len() > 0 {
            return Ok(Ok(()));
        }
        let key = self.key.clone();
        let job = match self.into_job(machine)? {
            Ok(job) => job,
            Err(failure) => return Ok(Err(failure)),
        };
        fs::write(dir.join(SNAPSHOT), serde_json::to_vec(&configuration::Snapshot::of(&job.setup.cwd))?)?;

        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        // The keeper inherits the locked spool, so there is no moment at which it lives and looks dead.
        tokio::process::Command::new(&machine.keeper)
            .arg(keeper::SUBCOMMAND)
            .env_clear()
            .current_dir(&dir)
            .stdin(OwnedFd::from(theirs))
            .stdout(spool)
            .stderr(Stdio::null())
            .spawn()?;
        ours.set_nonblocking(true)?;
        let link = Arc::new(Link::new(UnixStream::from_std(ours)?));
        link.send(&job).await?;
        machine.links().insert(key, link);
        Ok(Ok(()))
    }
}

impl StartRun {
    fn into_job(self, machine: &Machine) -> io::Result<Result<Job, Failure>> {
        let cwd = match self.folder {
            Some(folder) => PathBuf::from(folder),
            None => {
                fs::create_dir_all(scratch_dir(&self.key))?;
                scratch_dir(&self.key).canonicalize()?
            }
        };
        if !cwd.is_dir() {
            let message = format!("The folder {} is gone. Restore it, or change the project's path.", cwd.display());
            return Ok(Err(Failure::new(FailureKind::Other, message)));
        }
        let mut job = Job {
            key: self.key,
            program: "/bin/sh".into(),
            args: Vec::new(),
            setup: Setup::default(),
            shell: None,
            prompt: Prompt::default(),
            notice: None,
            timeouts: self.timeouts,
        };
        match self.work {
            Work::Agent(turn) => {
                let Turn { cli, model, role, permissions, resume, prompt, notice } = *turn;
                let (program, setup) = match cli.locate(machine) {
                    Ok(located) => located,
                    Err(failure) => return Ok(Err(failure)),
                };
                let setup = Setup { model, role, permissions, resume, ..setup };
                job = Job { program, args: cli.args, setup, prompt, notice, ..job };
            }
            Work::Shell { command, trusted } => {
                job.shell = Some(command);
                job.setup.env = machine.env.clone();
                job.setup
                    .env
                    .retain(|name, value| trusted || !(keeper::is_credential(name, value) || name == "SSH_AUTH_SOCK"));
            }
        }
        job.setup.cwd = cwd;
        job.setup.env.extend(self.port.map(|port| ("PORT".to_owned(), port.to_string())));
        Ok(Ok(job))
    }
}

impl Request for ReadRun {
    type Reply = Chunk;

    async fn serve(self, machine: &Machine) -> io::Result<Chunk> {
        let mut chunk = match self.next_chunk(machine).await? {
            Some(chunk) => chunk,
            None => {
                processes::end_marked(&self.key).await;
                let message = "The run was cut off: its keeper was killed or the machine went down.";
                let ended = Signal::Ended(Outcome::failed(FailureKind::Interrupted, message));
                Chunk { cursor: self.cursor, signals: vec![ended], ..Chunk::default() }
            }
        };
        if matches!(chunk.signals.last(), Some(Signal::Ended(_))) {
            machine.links().remove(&self.key);
            let snapshot = fs::read(machine.places.runs.join(&self.key).join(SNAPSHOT)).unwrap_or_default();
            chunk.changed_config =
                serde_json::from_slice(&snapshot).map(configuration::Snapshot::changes).unwrap_or_default();
        }
        Ok(chunk)
    }
}

impl ReadRun {
    async fn next_chunk(&self, machine: &Machine) -> io::Result<Option<Chunk>> {
        let Some(spool) = machine.spool(&self.key)? else { return Ok(None) };
        loop {
            // Attach before reading: what is written after that rings the bell, and a dead keeper writes nothing.
            let link = machine.link(&self.key, &spool).await?;
            if let Some(link) = &link {
                link.acknowledge(self.cursor).await;
            }
            match (spool::read(&spool, self.cursor)?, link) {
                (None, Some(link)) if link.wait().await => {}
                (None, Some(_)) => drop(machine.links().remove(&self.key)),
                (chunk, _) => return Ok(chunk),
            }
        }
    }
}

impl Request for Tell {
    type Reply = ();

    async fn serve(self, machine: &Machine) -> io::Result<()> {
        if let Some(spool) = machine.spool(&self.key)?
            && let Some(link) = machine.link(&self.key, &spool).await?
        {
            // Only a keeper that has exited closes the link, and then the command no longer matters.
            link.send(&self.command).await.ok();
        }
        Ok(())
    }
}

impl Request for ListRuns {
    type Reply = Vec<String>;

    async fn serve(self, machine: &Machine) -> io::Result<Vec<String>> {
        fs::create_dir_all(&machine.places.runs)?;
        let names = fs::read_dir(&machine.places.runs)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        Ok(names.collect())
    }
}

impl Request for ForgetRun {
    type Reply = ();

    async fn serve(self, machine: &Machine) -> io::Result<()> {
        machine.links().remove(&self.key);
        if machine.spool(&self.key)?.map_or(Ok(false), |spool| is_kept(&spool))? {
            return Ok(());
        }
        tokio::fs::remove_dir_all(scratch_dir(&self.key)).await.ok();
        tokio::fs::remove_dir_all(machine.places.runs.join(&self.key)).await
    }
}

fn scratch_dir(key: &str) -> PathBuf {
    std::env::temp_dir().join(format!("muster-{key}"))
}

impl Machine {
    fn links(&self) -> std::sync::MutexGuard<'_, std::collections::HashMap<String, Arc<Link>>> {
        self.links.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn spool(&self, key: &str) -> io::Result<Option<File>> {
        match File::open(self.places.runs.join(key).join(SPOOL)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    async fn link(&self, key: &str, spool: &File) -> io::Result<Option<Arc<Link>>> {
        if let Some(link) = self.links().get(key) {
            return Ok(Some(link.clone()));
        }
        let link = Link::reattach(&self.places.runs.join(key), spool).await?;
        Ok(link.map(|link| self.links().entry(key.to_owned()).or_insert(Arc::new(link)).clone()))
    }
}
