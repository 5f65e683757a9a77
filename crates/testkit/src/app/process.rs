//! Starting `muster` apart from the machine's own set-up, and ending all that it started.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tempfile::TempDir;

/// A program of this workspace, built beside the one that is running.
pub fn program(name: &str) -> PathBuf {
    let own = std::env::current_exe().expect("this program's path");
    let found = own.ancestors().skip(1).take(2).map(|dir| dir.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built; run `cargo build --workspace --bins`"))
}

/// How to run `muster`. Dropping it ends every process that works in its folder, and deletes the folder.
pub struct Launch {
    pub root: PathBuf,
    /// The whole environment, which is also how options are given.
    pub env: Vec<(String, String)>,
    _dir: TempDir,
}

pub struct Server {
    /// With the base path, and without a closing slash.
    pub url: String,
    /// The one-time link that it printed, if it did.
    pub link: Option<String>,
    child: Child,
}

impl Launch {
    pub fn new(database_url: Option<String>) -> Self {
        let dir = tempfile::tempdir().expect("a temporary folder");
        let root = dir.path().canonicalize().expect("a real path");
        fs::create_dir(root.join("home")).expect("a writable folder");
        let launch = Self { env: Vec::new(), root: root.clone(), _dir: dir }
            .with("HOME", root.join("home").display())
            .with("PATH", "/usr/bin:/bin")
            .with("MUSTER_DATA_DIR", root.join("data").display())
            .with("MUSTER_LISTEN", "127.0.0.1:0")
            .with("MUSTER_DISCOVER_AGENTS", false);
        database_url.into_iter().fold(launch, |launch, url| launch.with("MUSTER_DATABASE_URL", url))
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.env.retain(|(other, _)| other != name);
        self.env.push((name.to_owned(), value.to_string()));
        self
    }

    /// The real CLIs leave files in the temporary folder, so theirs should be deleted with the rest.
    pub fn with_own_temp_dir(self) -> Self {
        let dir = self.root.join("tmp");
        fs::create_dir(&dir).expect("a writable folder");
        self.with("TMPDIR", dir.display())
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(program("muster"));
        command.args(args).env_clear().envs(self.env.clone()).current_dir(&self.root).stdin(Stdio::null());
        command
    }

    /// What a command that must succeed prints.
    pub fn output(&self, args: &[&str]) -> String {
        let output = self.command(args).output().expect("muster runs");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn serve(&self) -> Server {
        let mut child = self.command(&["serve"]).stdout(Stdio::piped()).spawn().expect("muster runs");
        let lines = BufReader::new(child.stdout.take().expect("piped")).lines().take(2).map_while(Result::ok);
        let mut urls = lines.map(|line| line.split(' ').find(|word| word.starts_with("http")).map(str::to_owned));
        Server { url: urls.next().flatten().expect("the server starts"), link: urls.next().flatten(), child }
    }

    /// The living processes that work in the folder, with their arguments.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let mut system = System::new().expect("a supported system");
        let wanted =
            ProcessRefreshKind::nothing().without_tasks().with_cwd(UpdateKind::Always).with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let ours = system.processes().values().filter(|process| {
            process.status() != ProcessStatus::Zombie && process.cwd().is_some_and(|cwd| cwd.starts_with(&self.root))
        });
        ours.map(|process| (process.pid().as_u32(), process.cmd().join(" ".as_ref()).to_string_lossy().into_owned()))
            .collect()
    }

    pub fn keepers(&self) -> Vec<u32> {
        self.processes().into_iter().filter(|(_, args)| args.ends_with("muster keeper")).map(|(pid, _)| pid).collect()
    }

    pub fn kill(&self, pid: u32) {
        Pid::from_raw(pid as i32).map(|pid| kill_process(pid, Signal::KILL));
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        self.processes().into_iter().for_each(|(pid, _)| self.kill(pid));
    }
}

impl Server {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn kill(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
