//! One turn: passes lines and commands through the protocol adapter until there is an outcome.

use std::{collections::HashSet, process::ExitStatus, time::Duration};

use muster_agents::{Driver, Input, Output};
use muster_model::{Answer, Decision, EventBody, Failure, FailureKind, Id, Outcome, limits};
use tokio::time::{Instant, sleep_until};

use super::{
    DISK_RETRY,
    agent::{Agent, Heard, LineTooLong},
    clients::Clients,
    deadlines::Deadlines,
    log::Log,
};
use crate::{Command, Signal, protocol::Job};

/// The CLI is not read while this much of the spool is waiting for a server.
const UNSTORED_BYTES: u64 = 64 * 1024 * 1024;
/// Time for the CLI to stop its turn in good order, which keeps the conversation resumable.
const INTERRUPT_GRACE: Duration = Duration::from_secs(2);
/// Time for background work to make the CLI go on by itself. A server left running never will.
const LINGER: Duration = Duration::from_secs(120);
const SESSION_ID_BYTES: usize = 1024;
const SHELL_NOT_FOUND: i32 = 127;

struct Turn<'a> {
    driver: Box<dyn Driver>,
    agent: &'a mut Agent,
    log: &'a mut Log,
    deadlines: Deadlines,
    linger: Duration,
    keeps_blank_lines: bool,
    open_requests: HashSet<String>,
    steered: HashSet<Id>,
    sent_bytes: u64,
    stored: u64,
    state: State,
}

enum State {
    Working,
    /// The outcome stands unless the agent goes on before the time.
    Lingering(Outcome, Instant),
    /// The outcome stands, whatever the agent says until the time.
    Stopping(Outcome, Instant),
    Ended(Outcome),
}

pub async fn run(
    job: Job,
    driver: Box<dyn Driver>,
    agent: &mut Agent,
    clients: &mut Clients,
    log: &mut Log,
) -> Outcome {
    if let Some(notice) = job.notice {
        log.notice(notice);
    }
    let mut turn = Turn {
        driver,
        agent,
        log,
        deadlines: Deadlines::new(job.timeouts, Instant::now()),
        linger: LINGER.min(job.timeouts.idle),
        keeps_blank_lines: job.shell.is_some(),
        open_requests: HashSet::new(),
        steered: HashSet::new(),
        sent_bytes: 0,
        stored: 0,
        state: State::Working,
    };
    turn.feed(Input::Start(job.prompt));
    loop {
        let flushed = turn.log.flush();
        if matches!(flushed, Ok(true)) {
            clients.ring();
        }
        let stalled = flushed.is_err() || turn.log.size().saturating_sub(turn.stored) > UNSTORED_BYTES;
        turn.deadlines.set_paused(stalled || !turn.open_requests.is_empty(), Instant::now());
        let due = match turn.state {
            State::Ended(outcome) => return outcome,
            State::Working => turn.deadlines.next(),
            State::Lingering(_, until) | State::Stopping(_, until) => Some(until),
        };
        tokio::select! {
            biased;
            command = clients.command() => turn.obey(command),
            Some(()) = async { sleep_until(due?).await; Some(()) } => turn.expire(),
            () = tokio::time::sleep(DISK_RETRY), if flushed.is_err() => {}
            heard = turn.agent.hear(), if !stalled => match heard {
                Heard::Output => turn.read_lines(),
                Heard::Exit(status) => turn.exited(status),
            },
        }
    }
}

impl Turn<'_> {
    fn obey(&mut self, command: Command) {
        match command {
            Command::Stored { cursor } => self.stored = cursor,
            Command::Stop => self.stop(Outcome::Stopped),
            _ if matches!(self.state, State::Stopping(..)) => {}
            Command::Answer { key, answer } => self.feed(Input::Answer { key, answer }),
            Command::Steer { message_id, prompt } => {
                if self.steered.insert(message_id) {
                    self.feed(Input::Steer { message_id, prompt });
                }
            }
        }
    }

    fn read_lines(&mut self) {
        let mut heard = false;
        while !matches!(self.state, State::Ended(_))
            && let Some(line) = self.agent.next_line()
        {
            match line {
                Ok(line) => match String::from_utf8_lossy(&line).trim_end() {
                    "" if !self.keeps_blank_lines => {}
                    line => {
                        heard = true;
                        self.feed(Input::Line(line));
                    }
                },
                Err(LineTooLong) => {
                    self.log.notice(format!("A line of output over {} MiB was dropped.", limits::LINE_BYTES >> 20));
                }
            }
        }
        if heard {
            self.deadlines.heard(Instant::now());
        }
        if self.log.size() + self.sent_bytes > limits::RUN_LOG_BYTES {
            let limit = limits::RUN_LOG_BYTES >> 20;
            let message = format!("The run printed over {limit} MiB and was stopped.");
            self.stop(Outcome::failed(FailureKind::OutputLimit, message));
        }
    }

    fn feed(&mut self, input: Input<'_>) {
        let mut outputs = Vec::new();
        self.driver.step(input, &mut outputs);
        for output in outputs {
            match (output, &self.state) {
                (_, State::Ended(_)) => {}
                (Output::Send(line), _) => {
                    self.sent_bytes += line.len() as u64;
                    self.agent.send(line);
                }
                (Output::Event(body), _) => self.record(body),
                (Output::Session(id), _) => {
                    if id.len() <= SESSION_ID_BYTES && !id.contains('\0') {
                        self.log.signal(&Signal::Session(id));
                    }
                }
                (Output::Finished(_) | Output::Lingering(_), State::Stopping(..)) => self.expire(),
                (Output::Finished(outcome), _) => self.state = State::Ended(outcome),
                (Output::Lingering(outcome), _) => {
                    self.log.signal(&Signal::Activity("Waiting for background work".into()));
                    self.state = State::Lingering(outcome, Instant::now() + self.linger);
                }
            }
        }
    }

    fn record(&mut self, body: EventBody) {
        let aside = matches!(body, EventBody::Usage { .. } | EventBody::Notice { .. } | EventBody::Unknown { .. });
        if matches!(self.state, State::Lingering(..)) && !aside {
            self.state = State::Working;
        }
        match &body {
            EventBody::Request { key, .. } => {
                let key = key.clone();
                if self.open_requests.len() < limits::OPEN_REQUESTS && self.log.event(body) {
                    self.open_requests.insert(key);
                } else {
                    let message = Some("Too many requests are open, or this one is too large to show.".into());
                    self.feed(Input::Answer { key, answer: Answer { message, ..Answer::decided(Decision::Deny) } });
                }
                return;
            }
            EventBody::RequestClosed { key, .. } => drop(self.open_requests.remove(key)),
            // Some CLIs work on while their question is open.
            EventBody::Text { .. } | EventBody::ToolCall { .. } if self.deadlines.overran_in_pause(Instant::now) => {
                self.stop(Outcome::Failed { failure: self.deadlines.failure() });
            }
            _ => {}
        }
        self.log.event(body);
    }

    fn stop(&mut self, outcome: Outcome) {
        match self.state {
            State::Working => {
                self.state = State::Stopping(outcome, Instant::now() + INTERRUPT_GRACE);
                self.feed(Input::Interrupt);
            }
            State::Lingering(..) => self.state = State::Ended(outcome),
            State::Stopping(..) | State::Ended(_) => {}
        }
    }

    fn expire(&mut self) {
        match std::mem::replace(&mut self.state, State::Working) {
            State::Working => self.stop(Outcome::Failed { failure: self.deadlines.failure() }),
            State::Lingering(outcome, _) | State::Stopping(outcome, _) | State::Ended(outcome) => {
                self.state = State::Ended(outcome);
            }
        }
    }

    fn exited(&mut self, status: ExitStatus) {
        if !matches!(self.state, State::Working) {
            return self.expire();
        }
        if let Some(outcome) = self.driver.outcome_of_exit(status) {
            self.state = State::Ended(outcome);
            return;
        }
        let stderr = self.agent.stderr_tail();
        let failure = self.driver.explain_exit(&stderr).unwrap_or_else(|| {
            let (kind, advice) = match status.code() {
                Some(SHELL_NOT_FOUND) => (
                    FailureKind::CliMissing,
                    "A program that it needs, such as `node`, is not on PATH. Set PATH in the agent's environment.",
                ),
                _ => (FailureKind::Crashed, "Retry to carry on from there."),
            };
            let message = format!("The agent's CLI exited before it finished ({status}). {advice}\n{}", stderr.trim());
            Failure::new(kind, message.trim_end())
        });
        self.state = State::Ended(Outcome::Failed { failure });
    }
}
