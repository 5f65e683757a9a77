//! Runs: one turn of a conversation, and how it ended.

use std::time::Duration;

use crate::{Id, Timestamp};

named! {
    pub enum RunStatus {
        Queued,
        Running,
        Succeeded,
        Failed,
        Cancelled,
        /// The keeper or its machine died.
        Interrupted,
    }

    /// Why a run exists.
    pub enum RunCause {
        Prompt,
        FollowUp,
        /// An earlier run failed or was stopped, and this one takes its work up again.
        Retry,
        /// The conversation could not go on, so a new one starts from a recap.
        Recap,
        /// A trial of an agent, outside any task.
        Test,
        /// The agent is given a failed check's output.
        Fix,
        /// The agent is asked to resolve a conflict with the base branch.
        Resolve,
        /// The project's setup command, with no agent.
        Setup,
        /// The project's check command, with no agent.
        Check,
    }

    pub enum FailureKind {
        CliMissing,
        SignedOut,
        /// The plan's or the account's allowance is used up.
        UsageLimit,
        RateLimited,
        /// The provider is overloaded, failing or out of reach.
        Unavailable,
        ContextTooLong,
        ResumeRefused,
        IdleTimeout,
        TotalTimeout,
        OutputLimit,
        /// The CLI exited in mid-turn.
        Crashed,
        /// The keeper or its machine died.
        Interrupted,
        /// A setup or check command exited with an error.
        Command,
        #[serde(other)]
        Other,
    }
}

wire! {
    pub struct Failure {
        pub kind: FailureKind,
        /// The cause and the next step.
        pub message: String,
        /// When a limit lifts, if the CLI said.
        pub resets_at: Option<Timestamp>,
    }

    #[derive(Copy, Default)]
    #[serde(default)]
    pub struct Usage {
        /// Input that was not read from the cache.
        pub input_tokens: i64,
        pub cached_tokens: i64,
        pub output_tokens: i64,
        /// Millionths of a US dollar; null where the CLI reports no price.
        pub cost_micros: Option<i64>,
    }

    pub struct Run {
        pub id: Id,
        pub task_id: Option<Id>,
        pub status: RunStatus,
        pub cause: RunCause,
        /// Counts from 1, and rises with each automatic retry.
        pub attempt: u32,
        /// The command of a setup or check, or what Muster told the agent for a fix or a conflict.
        pub instruction: Option<String>,
        /// The commit that a check is about.
        pub commit: Option<String>,
        pub failure: Option<Failure>,
        /// Null where the CLI reports none.
        pub usage: Option<Usage>,
        /// The `seq` of the latest stored event.
        pub last_seq: i64,
        pub created_at: Timestamp,
        pub started_at: Option<Timestamp>,
        /// Set once the agent and all that it started are gone, and the log is complete.
        pub finished_at: Option<Timestamp>,
    }

    /// How a turn ended.
    #[serde(tag = "outcome", rename_all = "snake_case")]
    pub enum Outcome {
        Succeeded { result: String },
        Failed { failure: Failure },
        Stopped,
    }
}

impl Run {
    /// False for one that failed before its CLI had said anything.
    pub fn reached_an_agent(&self) -> bool {
        let fell_at_the_start = self.status == RunStatus::Failed && self.last_seq == 0;
        self.started_at.is_some() && !self.cause.is_command() && !fell_at_the_start
    }
}

impl RunCause {
    pub fn is_command(self) -> bool {
        matches!(self, Self::Setup | Self::Check)
    }
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), resets_at: None }
    }

    /// The run that should follow this failure by itself, and after how long. `attempt` is the failed run's.
    pub fn recovery(&self, cause: RunCause, attempt: u32, max_retries: u32) -> Option<(RunCause, Duration)> {
        use FailureKind::*;
        let backoff = Duration::from_secs((10 * 3u64.pow(attempt.clamp(1, 6) - 1)).min(15 * 60));
        match self.kind {
            _ if cause == RunCause::Test => None,
            ContextTooLong | ResumeRefused if cause != RunCause::Recap => Some((RunCause::Recap, Duration::ZERO)),
            _ if attempt > max_retries => None,
            Interrupted => Some((RunCause::Retry, Duration::ZERO)),
            RateLimited | Unavailable => Some((RunCause::Retry, backoff)),
            CliMissing | SignedOut | UsageLimit | ContextTooLong | ResumeRefused | IdleTimeout | TotalTimeout
            | OutputLimit | Crashed | Command | Other => None,
        }
    }
}

impl Outcome {
    pub fn failed(kind: FailureKind, message: impl Into<String>) -> Self {
        Self::Failed { failure: Failure::new(kind, message) }
    }
}

impl Usage {
    pub fn tokens(self) -> i64 {
        self.input_tokens.saturating_add(self.cached_tokens).saturating_add(self.output_tokens)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            cached_tokens: self.cached_tokens.saturating_add(other.cached_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_micros: self.cost_micros.into_iter().chain(other.cost_micros).reduce(i64::saturating_add),
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn any_two_faults_taking_turns_stop_being_retried() {
        for first in FailureKind::VARIANTS {
            for second in FailureKind::VARIANTS {
                let mut cause = RunCause::Prompt;
                let recovered = (1..100).take_while(|&attempt| {
                    let kind = if attempt % 2 == 0 { first } else { second };
                    Failure::new(*kind, "").recovery(cause, attempt, 3).map(|(next, _)| cause = next).is_some()
                });
                assert!(recovered.count() <= 4, "{first} and {second}");
            }
        }
    }

    #[test]
    fn only_passing_faults_back_off() {
        let delay = |kind, attempt| Failure::new(kind, "").recovery(RunCause::Prompt, attempt, 3).map(|(_, d)| d);
        let delays: Vec<_> = (1..=4).map(|attempt| delay(FailureKind::Unavailable, attempt)).collect();
        assert_eq!(delays, [Some(10), Some(30), Some(90), None].map(|seconds| seconds.map(Duration::from_secs)));
        assert_eq!(delay(FailureKind::SignedOut, 1), None);
        assert_eq!(delay(FailureKind::UsageLimit, 1), None);
    }
}
