//! The pinned real CLIs, pointed at the scripted model.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use muster_model::Backend;
use serde::Serialize;

pub const BACKENDS: [Backend; 3] = [Backend::Claude, Backend::Codex, Backend::Kimi];

const KEY: &str = "sk-made-up-for-the-scripted-model";

/// What to put in an agent.
#[derive(Clone, Debug, Serialize)]
pub struct Cli {
    pub command: PathBuf,
    /// Complete: the CLI needs no other variable. `PATH` is this process's, and must lead to Node 24 or later.
    pub env: BTreeMap<String, String>,
}

impl Cli {
    /// Writes into `home` whatever configuration the CLI needs. Telemetry and updates are off, and retries are few.
    pub fn scripted(backend: Backend, home: &Path, model_url: &str) -> anyhow::Result<Self> {
        let mut cli = Self::signed_out(backend, home, model_url)?;
        match backend {
            Backend::Claude => cli.set(&[("ANTHROPIC_API_KEY", KEY)]),
            Backend::Codex => {
                configure_codex(home, model_url, "env_key = 'SCRIPTED_API_KEY'")?;
                cli.set(&[("SCRIPTED_API_KEY", KEY)]);
            }
            Backend::Kimi | Backend::Acp => cli.set(&[
                ("KIMI_MODEL_NAME", "scripted"),
                ("KIMI_MODEL_BASE_URL", &format!("{model_url}/v1")),
                ("KIMI_MODEL_API_KEY", KEY),
            ]),
        }
        Ok(cli)
    }

    /// The same, without a key.
    pub fn signed_out(backend: Backend, home: &Path, model_url: &str) -> anyhow::Result<Self> {
        let mut cli = Self { command: command(backend)?, env: BTreeMap::new() };
        fs::create_dir_all(home)?;
        cli.set(&[("HOME", home.to_str().context("HOME is not UTF-8")?), ("PATH", &env::var("PATH")?)]);
        match backend {
            Backend::Claude => cli.set(&[
                ("ANTHROPIC_BASE_URL", model_url),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ("CLAUDE_CODE_MAX_RETRIES", "0"),
                ("DISABLE_AUTOUPDATER", "1"),
                ("DISABLE_TELEMETRY", "1"),
            ]),
            Backend::Codex => configure_codex(home, model_url, "requires_openai_auth = true")?,
            Backend::Kimi | Backend::Acp => cli.set(&[
                ("KIMI_CODE_NO_AUTO_UPDATE", "1"),
                ("KIMI_DISABLE_TELEMETRY", "1"),
                ("KIMI_LOOP_MAX_ATTEMPTS_PER_STEP", "2"),
            ]),
        }
        Ok(cli)
    }

    pub fn set(&mut self, variables: &[(&str, &str)]) {
        self.env.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    }
}

fn configure_codex(home: &Path, model_url: &str, credential: &str) -> std::io::Result<()> {
    let config = format!(
        "model_provider = 'scripted'
check_for_update_on_startup = false
analytics = {{ enabled = false }}
features = {{ plugins = false, apps = false }}

[model_providers.scripted]
name = 'scripted'
base_url = '{model_url}/v1'
wire_api = 'responses'
request_max_retries = 0
stream_max_retries = 0
{credential}
"
    );
    fs::create_dir_all(home.join(".codex"))?;
    fs::write(home.join(".codex/config.toml"), config)
}

fn command(backend: Backend) -> anyhow::Result<PathBuf> {
    let modules = Path::new(env!("CARGO_MANIFEST_DIR")).join("clis/node_modules");
    let command = match backend {
        // Without its install script, the package's own `claude` is a stub.
        Backend::Claude => {
            let packages = fs::read_dir(modules.join("@anthropic-ai")).into_iter().flatten().flatten();
            packages.map(|package| package.path().join("claude")).find(|binary| binary.is_file())
        }
        Backend::Codex | Backend::Kimi => Some(modules.join(format!(".bin/{backend}"))).filter(|link| link.exists()),
        Backend::Acp => bail!("No other ACP agent is pinned."),
    };
    command.with_context(|| format!("{} is not in {}. `make test` installs it.", backend.label(), modules.display()))
}
