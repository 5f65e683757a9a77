//! Finding an agent's CLI, and the environment that it runs in.

use std::{
    collections::BTreeMap,
    env, fs, io,
    path::{Path, PathBuf},
};

use muster_agents::Setup;
use muster_model::{Backend, Failure, FailureKind, Preset};
use serde::{Deserialize, Serialize};

use crate::{Machine, Request};

/// Where installers put programs in the home folder. A service's `PATH` usually has none of them.
const INSTALL_DIRS: &[&str] = &[
    ".local/bin",
    ".claude/local",
    ".kimi-code/bin",
    ".opencode/bin",
    ".npm-global/bin",
    ".bun/bin",
    ".volta/bin",
    ".asdf/shims",
    ".local/share/mise/shims",
    ".local/share/pnpm",
    "Library/pnpm",
];
/// Version managers' folders, and where each version inside keeps its programs.
const VERSIONED_DIRS: &[(&str, &str)] = &[
    (".nvm/versions/node", "bin"),
    (".local/share/fnm/node-versions", "installation/bin"),
    ("Library/Application Support/fnm/node-versions", "installation/bin"),
];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cli {
    pub backend: Backend,
    pub command: Option<String>,
    pub args: Vec<String>,
    /// Added to the machine's environment.
    pub env: BTreeMap<String, String>,
}

/// Whether a CLI is installed.
#[derive(Serialize, Deserialize)]
pub struct FindCli(pub Cli);

impl Request for FindCli {
    type Reply = bool;

    async fn serve(self, machine: &Machine) -> io::Result<bool> {
        Ok(self.0.locate(machine).is_ok())
    }
}

impl Cli {
    pub(crate) fn preset(&self) -> Option<&'static Preset> {
        Preset::of(self.backend, self.command.as_deref())
    }

    /// The program, and the parts of its setup that the machine decides.
    pub(crate) fn locate(&self, machine: &Machine) -> Result<(PathBuf, Setup), Failure> {
        let mut env = machine.env.clone();
        env.extend(self.env.clone());
        let path = env.get("PATH").cloned().unwrap_or_default();
        let command = self.command.as_deref().or(self.preset().map(|preset| preset.command)).unwrap_or_default();
        let find = |name: &Path, dirs: &str| which::which_in(name, Some(dirs), "/").ok();

        let program = find(&machine.expand_home(command), &path).or_else(|| {
            let (dir, program) = install_dirs(machine)
                .into_iter()
                .find_map(|dir| Some((dir.clone(), find(command.as_ref(), dir.to_str()?)?)))?;
            // An npm launcher needs the `node` that was installed beside it.
            env.insert(
                "PATH".into(),
                env::join_paths([dir].into_iter().chain(env::split_paths(&path))).ok()?.into_string().ok()?,
            );
            Some(program)
        });
        let setup = Setup {
            backend: self.backend,
            command: self.command.clone(),
            private_dir: Some(machine.places.private.clone()),
            can_sandbox: cfg!(target_os = "macos")
                || ["bwrap", "socat"].iter().all(|tool| find(tool.as_ref(), &path).is_some()),
            env,
            ..Setup::default()
        };
        program.map(|program| (program, setup)).ok_or_else(|| self.missing(command, &path))
    }

    fn missing(&self, command: &str, path: &str) -> Failure {
        let cause = if command.contains('/') {
            format!("There is no program that can be run at {command}.")
        } else {
            let homes = INSTALL_DIRS.iter().copied().chain(VERSIONED_DIRS.iter().map(|(dir, _)| *dir));
            let homes = homes.map(|dir| format!("~/{dir}")).collect::<Vec<_>>().join(", ");
            format!("`{command}` is not installed. Muster looked on PATH ({path}) and in {homes}.")
        };
        let install =
            self.preset().map_or("Install it".into(), |preset| format!("Install it with `{}`", preset.install));
        Failure::new(
            FailureKind::CliMissing,
            format!("{cause} {install}, or give its full path as the agent's command."),
        )
    }
}

fn install_dirs(machine: &Machine) -> Vec<PathBuf> {
    let home = machine.expand_home("~");
    let mut dirs: Vec<_> = INSTALL_DIRS.iter().map(|dir| home.join(dir)).collect();
    for (versions, programs) in VERSIONED_DIRS {
        let mut versions: Vec<_> = fs::read_dir(home.join(versions)).into_iter().flatten().flatten().collect();
        versions.sort_by_cached_key(|version| {
            let name = version.file_name().to_string_lossy().into_owned();
            name.split(['v', '.']).filter_map(|number| number.parse().ok()).collect::<Vec<u32>>()
        });
        dirs.extend(versions.iter().rev().map(|version| version.path().join(programs)));
    }
    dirs
}

/// The command that starts a located CLI, with its three streams piped and its descendants marked with `key`.
pub(crate) fn command(
    program: &Path,
    args: &[String],
    setup: &Setup,
    launch: muster_agents::Launch,
    key: &str,
) -> std::process::Command {
    use std::{os::unix::process::CommandExt, process::Stdio};

    let mut command = std::process::Command::new(program);
    command.args(args).args(launch.args).current_dir(&setup.cwd).process_group(0);
    command.env_clear().envs(&setup.env).envs(launch.env).env("PWD", &setup.cwd).env(crate::RUN_VARIABLE, key);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(crate) fn unstartable(program: &Path, error: &io::Error) -> Failure {
    let hint = match error.kind() {
        io::ErrorKind::NotFound => "The interpreter on its first line is missing. Install that, or reinstall the CLI.",
        _ => "Reinstall the CLI, or correct the agent's command.",
    };
    Failure::new(FailureKind::CliMissing, format!("{} did not start: {error}. {hint}", program.display()))
}
