//! Sorts a CLI's complaints into kinds, and words them with their fix.

use muster_model::{Failure, FailureKind, Preset, Timestamp, text};

use crate::Setup;

const DETAIL_BYTES: usize = 2000;

/// Providers give these the same statuses as other faults, so only their words tell.
const PHRASES: &[(FailureKind, &[&str])] = &[
    (
        FailureKind::ContextTooLong,
        &["prompt is too long", "context length", "context_length", "context window", "context.overflow"],
    ),
    (FailureKind::RateLimited, &["not your usage limit"]),
    (FailureKind::UsageLimit, &["usage limit", "usage_limit", "insufficient_quota", "current quota", "credit balance"]),
];

/// For complaints that come without an HTTP status.
const HINTS: &[(FailureKind, &[&str])] = &[
    (FailureKind::SignedOut, &["authenticat", "unauthorized", "not logged in", "api key"]),
    (FailureKind::RateLimited, &["rate limit", "rate_limit"]),
    (FailureKind::Unavailable, &["overloaded", "connection", "unable to connect", "fetch failed", "timed out"]),
];

pub fn classify(status: Option<i64>, detail: &str) -> FailureKind {
    let detail = text::head(detail, DETAIL_BYTES).to_lowercase();
    let find = |table: &[(FailureKind, &[&str])]| {
        table.iter().find(|(_, phrases)| phrases.iter().any(|phrase| detail.contains(phrase))).map(|(kind, _)| *kind)
    };
    find(PHRASES).unwrap_or_else(|| match status {
        Some(401) => FailureKind::SignedOut,
        Some(402) => FailureKind::UsageLimit,
        Some(429) => FailureKind::RateLimited,
        Some(408 | 500..=599) => FailureKind::Unavailable,
        Some(_) => FailureKind::Other,
        None => find(HINTS).unwrap_or(FailureKind::Other),
    })
}

pub fn preset(setup: &Setup) -> Option<&'static Preset> {
    Preset::of(setup.backend, setup.command.as_deref())
}

fn cli_name(setup: &Setup) -> &'static str {
    preset(setup).map_or("The agent", |preset| preset.name)
}

/// `detail` is the CLI's own words.
pub fn explain(setup: &Setup, kind: FailureKind, detail: &str) -> Failure {
    let name = cli_name(setup);
    let mut message = match kind {
        FailureKind::SignedOut => {
            let fix = preset(setup).map_or("Sign in with its CLI".into(), |preset| format!("Run `{}`", preset.sign_in));
            format!("{name} is not signed in, or its key was refused. {fix} on Muster's machine, then retry.")
        }
        FailureKind::UsageLimit => {
            format!("{name} has used up its allowance. Retry once it resets, or raise the limit.")
        }
        FailureKind::RateLimited => format!("{name} is being rate limited. Retry later, or run fewer tasks at once."),
        FailureKind::Unavailable => {
            format!("{name} got no answer from its model provider. Check the network, or retry later.")
        }
        FailureKind::ContextTooLong => {
            format!("The conversation is too long for the model. {name} needs a new one, or a shorter prompt.")
        }
        FailureKind::ResumeRefused => format!("{name} cannot continue the earlier conversation and needs a new one."),
        _ => format!("{name} could not finish."),
    };
    // Whole: the keeper cuts it, after it has taken out the secrets.
    let detail = detail.trim();
    if !detail.is_empty() {
        message += &format!(" It said: {detail}");
    }
    Failure::new(kind, message)
}

/// `resets_at` is when the CLI last said that a limit would lift.
pub fn explain_limit(setup: &Setup, kind: FailureKind, detail: &str, resets_at: Option<Timestamp>) -> Failure {
    let resets_at = resets_at.filter(|_| matches!(kind, FailureKind::UsageLimit | FailureKind::RateLimited));
    Failure { resets_at, ..explain(setup, kind, detail) }
}

/// Explains an exit at start-up that any of the CLIs can make.
pub fn explain_start(setup: &Setup, stderr: &str) -> Option<Failure> {
    let name = cli_name(setup);
    let install = preset(setup).map(|preset| format!(" with `{}`", preset.install)).unwrap_or_default();
    stderr.lines().find_map(|line| {
        let said = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        let (kind, fix) = if said(&["unknown option", "unknown command", "unrecognized subcommand", "Unknown argument"])
        {
            (FailureKind::Other, format!("refused an argument. Check the agent's arguments, or update it{install}"))
        } else if line.starts_with("env: node") || line.starts_with("/usr/bin/env:") && line.contains("node") {
            (FailureKind::CliMissing, "needs Node.js. Install it, or add its folder to the agent's PATH".to_owned())
        } else if said(&["native binary not installed", "Missing optional dependency"]) {
            (FailureKind::CliMissing, format!("is only partly installed. Install it again{install}"))
        } else {
            return None;
        };
        Some(Failure::new(kind, format!("{name} {fix}. It said: {}", line.trim())))
    })
}
