//! Agents: a named configuration of one CLI.

use std::collections::BTreeMap;

use crate::{Id, Timestamp};

named! {
    #[derive(Default)]
    pub enum Backend {
        #[default]
        Claude,
        Codex,
        Kimi,
        /// Any other agent that speaks the Agent Client Protocol, named by its command.
        Acp,
    }

    #[derive(Default, PartialOrd, Ord)]
    pub enum Permissions {
        ReadOnly,
        Ask,
        #[default]
        Edit,
        Full,
    }

    pub enum Readiness {
        Ready,
        /// Installed, but the CLI cannot tell whether it is signed in until it is given work.
        Installed,
        SignedOut,
        Missing,
        /// Found, but it did not start or answer.
        Broken,
    }
}

wire! {
    pub struct Agent {
        pub id: Id,
        pub handle: String,
        pub name: String,
        pub description: String,
        pub role: String,
        pub backend: Backend,
        pub command: Option<String>,
        pub args: Vec<String>,
        pub model: Option<String>,
        pub permissions: Permissions,
        pub home_project_id: Option<Id>,
        pub max_runs: Option<u32>,
        /// The values are secret and never returned.
        pub env_names: Vec<String>,
        pub created_at: Timestamp,
    }

    /// Creates an agent, or replaces its configuration.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct AgentInput {
        pub name: String,
        pub backend: Backend,
        /// Made from the name by default.
        pub handle: Option<String>,
        #[serde(default)]
        pub description: String,
        /// Added to the CLI's own instructions. A change reaches new conversations.
        #[serde(default)]
        pub role: String,
        /// The CLI's name or path. Required for `acp`.
        pub command: Option<String>,
        /// Passed before Muster's own arguments.
        #[serde(default)]
        pub args: Vec<String>,
        pub model: Option<String>,
        #[serde(default)]
        pub permissions: Permissions,
        pub home_project_id: Option<Id>,
        /// How many runs this agent may have at once; no limit of its own by default.
        pub max_runs: Option<u32>,
        /// Variables for the CLI. A null value keeps the stored one.
        #[serde(default)]
        pub env: BTreeMap<String, Option<String>>,
    }

    /// Enough to show an agent on a card, even after it is deleted.
    pub struct AgentRef {
        pub id: Id,
        pub handle: String,
        pub backend: Backend,
        pub deleted: bool,
    }

    /// Whether an agent's CLI is installed and signed in. Finding out spends no tokens.
    pub struct AgentStatus {
        pub readiness: Readiness,
        pub path: Option<String>,
        /// What is wrong and how to fix it.
        pub problem: Option<String>,
        /// The models that the CLI offers, where it lists them.
        pub models: Vec<String>,
    }
}

/// A CLI that Muster knows by name: looked for at first start and offered in the agent form.
#[derive(Debug, PartialEq)]
pub struct Preset {
    pub name: &'static str,
    pub backend: Backend,
    pub command: &'static str,
    pub args: &'static [&'static str],
    pub install: &'static str,
    pub sign_in: &'static str,
}

pub const PRESETS: &[Preset] = &[
    Preset {
        name: "Claude Code",
        backend: Backend::Claude,
        command: "claude",
        args: &[],
        install: "npm install -g @anthropic-ai/claude-code",
        sign_in: "claude auth login",
    },
    Preset {
        name: "Codex",
        backend: Backend::Codex,
        command: "codex",
        args: &[],
        install: "npm install -g @openai/codex",
        sign_in: "codex login",
    },
    Preset {
        name: "Kimi",
        backend: Backend::Kimi,
        command: "kimi",
        args: &[],
        install: "npm install -g @moonshot-ai/kimi-code",
        sign_in: "kimi login",
    },
    Preset {
        name: "Gemini CLI",
        backend: Backend::Acp,
        command: "gemini",
        args: &["--acp"],
        install: "npm install -g @google/gemini-cli",
        sign_in: "gemini",
    },
    Preset {
        name: "OpenCode",
        backend: Backend::Acp,
        command: "opencode",
        args: &["acp"],
        install: "npm install -g opencode-ai",
        sign_in: "opencode auth login",
    },
];

impl Preset {
    /// The known CLI behind an agent, if any. ACP agents are told apart by their command's file name.
    pub fn of(backend: Backend, command: Option<&str>) -> Option<&'static Self> {
        let file_name = command.and_then(|command| command.rsplit('/').next());
        PRESETS
            .iter()
            .find(|preset| preset.backend == backend && (backend != Backend::Acp || file_name == Some(preset.command)))
    }
}

impl Backend {
    pub fn label(self) -> &'static str {
        Preset::of(self, None).map_or("ACP agent", |preset| preset.name)
    }

    /// The shell command that continues a conversation by hand.
    pub fn terminal_command(self, program: Option<&str>, folder: &str, session_id: &str) -> Option<String> {
        let resume = match self {
            Self::Claude => "--resume",
            Self::Codex => "resume",
            Self::Kimi => "--session",
            Self::Acp => return None,
        };
        let program = program.or(Preset::of(self, None).map(|preset| preset.command))?;
        // Quoting would keep the shell from expanding it.
        let (home, program) = program.strip_prefix("~/").map_or(("", program), |rest| ("~/", rest));
        Some(format!(
            "cd {} && {home}{}",
            shlex::try_quote(folder).ok()?,
            shlex::try_join([program, resume, session_id]).ok()?
        ))
    }

    /// Whether a message can join a turn in progress. Otherwise it becomes the next run.
    pub fn steers(self) -> bool {
        matches!(self, Self::Claude | Self::Codex | Self::Kimi)
    }
}

impl Permissions {
    pub fn label(self) -> &'static str {
        match self {
            Self::ReadOnly => "Read only",
            Self::Ask => "Ask first",
            Self::Edit => "Edits allowed",
            Self::Full => "Full access",
        }
    }

    /// Why a CLI cannot honour this level, if it cannot.
    pub fn refusal(self, backend: Backend, command: Option<&str>) -> Option<&'static str> {
        match (Preset::of(backend, command).map(|preset| preset.command), self) {
            (Some("kimi"), Self::Ask) => Some("Kimi writes files without asking. Choose another level."),
            (None, Self::ReadOnly) => {
                Some("Muster cannot keep an unknown ACP agent from writing. Choose another level.")
            }
            _ => None,
        }
    }
}
