//! A setup or check command: its lines are the log, and its exit status is the outcome.

use std::process::ExitStatus;

use muster_model::{EventBody, Failure, FailureKind, Outcome, text};

use crate::{Driver, Input, Launch, Output};

/// The end of the output goes into the failure, and from there to the agent.
const TAIL_BYTES: usize = 12 * 1024;
const TAIL_LINE_BYTES: usize = 1024;

/// One stream keeps errors in order with the output, and a command that asks for input fails instead of hanging.
pub fn launch(command: &str) -> Launch {
    Launch::with_args(["-c", &format!("exec 2>&1 </dev/null\n{command}")])
}

#[derive(Default)]
pub struct Shell {
    tail: std::collections::VecDeque<String>,
    tail_bytes: usize,
}

impl Driver for Shell {
    fn step(&mut self, input: Input<'_>, out: &mut Vec<Output>) {
        match input {
            Input::Line(line) => {
                // A progress bar redraws its line, of which a terminal would show the last state.
                let line = line.rsplit('\r').next().unwrap_or_default();
                let kept = text::head(line, TAIL_LINE_BYTES).to_owned() + "\n";
                self.tail_bytes += kept.len();
                self.tail.push_back(kept);
                while self.tail_bytes > TAIL_BYTES {
                    self.tail_bytes -= self.tail.pop_front().map_or(0, |line| line.len());
                }
                out.push(Output::Event(EventBody::Output { text: line.to_owned() }));
            }
            Input::Interrupt => out.push(Output::Finished(Outcome::Stopped)),
            Input::Start(_) | Input::Steer { .. } | Input::Answer { .. } => {}
        }
    }

    fn explain_exit(&self, _: &str) -> Option<Failure> {
        None
    }

    fn outcome_of_exit(&self, status: ExitStatus) -> Option<Outcome> {
        if status.success() {
            return Some(Outcome::Succeeded { result: String::new() });
        }
        let tail: String = self.tail.iter().map(String::as_str).collect();
        Some(Outcome::failed(FailureKind::Command, format!("The command failed ({status}).\n{tail}").trim_end()))
    }
}
