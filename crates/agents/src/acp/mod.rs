//! The Agent Client Protocol, version 1: Kimi, Gemini CLI, OpenCode and any other agent that speaks it.

mod asks;
mod launch;
mod meter;
mod tools;

use asks::Ticket;
use launch::Dialect;
pub use launch::{AcpProbe, launch};
use meter::Meter;
use muster_model::{EventBody, Failure, FailureKind, Id, Outcome};
use serde_json::{Value, json};

use crate::{
    Driver, Input, Output, Prompt, Setup, failure,
    json::Lenient,
    log::Log,
    prose::{Prose, Voice},
    requests::Requests,
    rpc::{self, Message, Peer},
};

/// Updates that say nothing that the log lacks. `usage_update` gives the size of the context, not what was spent.
const UNINTERESTING: &[&str] = &[
    "available_commands_update",
    "config_option_update",
    "current_mode_update",
    "session_info_update",
    "usage_update",
    "user_message_chunk",
];

/// If summarising does not make the conversation fit, Kimi tries again for ever, and each try costs tokens.
const COMPACTIONS_IN_A_ROW: u8 = 3;

enum Call {
    Initialize,
    Session,
    Setting,
    Prompt,
    Steer(Outgoing),
    Meter,
}

struct Outgoing {
    /// Set for a person's message in mid-turn.
    message_id: Option<Id>,
    prompt: Prompt,
}

#[derive(Default)]
pub struct Acp {
    setup: Setup,
    peer: Peer<Call>,
    prose: Prose,
    requests: Requests<Ticket>,
    tools: tools::Tools,
    meter: Meter,
    /// The response to `initialize`.
    agent: Value,
    session: Option<String>,
    /// Each of these is a turn to come.
    unsent: Vec<Outgoing>,
    /// The `messageId` of the latest text.
    message: Value,
    in_turn: bool,
    /// The latest update said that a model request is being retried.
    retrying: bool,
    /// Since the model last said or did anything.
    compactions: u8,
    ended: Option<Outcome>,
    interrupted: bool,
}

impl Driver for Acp {
    fn step(&mut self, input: Input<'_>, out: &mut Vec<Output>) {
        match input {
            Input::Start(mut prompt) => {
                // The protocol has no place for instructions but the prompt.
                if self.setup.resume.is_none() && !self.setup.role.is_empty() {
                    prompt.text = format!(
                        "Your role in this conversation:\n{}\n\nThe request:\n{}",
                        self.setup.role, prompt.text
                    );
                }
                self.unsent.push(Outgoing { message_id: None, prompt });
                out.send(&self.peer.call(Call::Initialize, "initialize", launch::initialize_params()));
            }
            Input::Line(line) => {
                if self.read(line, out).is_none() {
                    out.unknown(line);
                }
            }
            Input::Steer { message_id, prompt } if self.steers() => self.tell(Some(message_id), prompt, out),
            Input::Steer { .. } => {}
            Input::Answer { key, answer } => self.answer(key, &answer, out),
            Input::Interrupt => {
                self.interrupted = true;
                if !self.in_turn {
                    return self.finish(Outcome::Stopped, out);
                }
                out.send(&rpc::notification("session/cancel", json!({"sessionId": self.session})));
                for ticket in self.requests.withdraw(|_| true, out) {
                    out.send(&ticket.cancelled());
                }
            }
        }
    }

    fn explain_exit(&self, stderr: &str) -> Option<Failure> {
        failure::explain_start(&self.setup, stderr)
    }
}

impl Acp {
    pub fn new(setup: &Setup) -> Self {
        Self { setup: setup.clone(), meter: Meter::new(setup), ..Self::default() }
    }

    /// `None` if the line is not understood.
    fn read(&mut self, line: &str, out: &mut Vec<Output>) -> Option<()> {
        match self.peer.read(line)? {
            Message::Notification { method, params } if method == "session/update" => {
                self.update(&params["update"], out)
            }
            // A leading underscore marks an extension, which a client may ignore.
            Message::Notification { method, .. } => method.starts_with('_').then_some(()),
            Message::Request { id, method, params } => self.request(id, &method, params, out),
            Message::Response(call, response) => {
                match self.response(call, response, out) {
                    Ok(()) => self.advance(out),
                    Err(failure) => self.finish(Outcome::Failed { failure }, out),
                }
                Some(())
            }
        }
    }

    fn response(&mut self, call: Call, response: Result<Value, Value>, out: &mut Vec<Output>) -> Result<(), Failure> {
        match (call, response) {
            (Call::Initialize, Ok(agent)) => {
                self.agent = agent;
                self.open_session(out)?;
            }
            (Call::Session, Ok(session)) => {
                self.session = session["sessionId"].filled().map(str::to_owned).or(self.setup.resume.clone());
                if self.session.is_none() {
                    return Err(failure::explain(&self.setup, FailureKind::Other, &session.to_string()));
                }
                for (method, params) in launch::settings(&self.setup, &session) {
                    self.call(Call::Setting, method, params, out);
                }
            }
            (Call::Setting, Ok(_)) => {}
            (Call::Meter, _) => out.usage(self.meter.reading_done()),
            (Call::Steer(message), Ok(result)) if result["outcome"] == "injected" => self.taken(&message, out),
            (Call::Steer(message), _) => self.unsent.push(message),
            (Call::Prompt, response) => {
                self.in_turn = false;
                self.prose.close();
                out.usage(self.meter.turn_ended(response.as_ref().unwrap_or(&Value::Null)));
                self.ended = Some(self.outcome(response));
            }
            (call, Err(error)) => {
                let kind = match (launch::classify(&error), call) {
                    (FailureKind::SignedOut, _) => FailureKind::SignedOut,
                    (_, Call::Session) if self.setup.resume.is_some() => FailureKind::ResumeRefused,
                    (kind, _) => kind,
                };
                return Err(failure::explain(&self.setup, kind, &rpc::complaint(&error)));
            }
        }
        Ok(())
    }

    fn open_session(&mut self, out: &mut Vec<Output>) -> Result<(), Failure> {
        let can = &self.agent["agentCapabilities"];
        let mut params = launch::session_params(&self.setup);
        let method = match &self.setup.resume {
            None => "session/new",
            Some(_) if can["sessionCapabilities"]["resume"].is_object() => "session/resume",
            Some(_) if can["loadSession"] == true => "session/load",
            Some(_) => return Err(failure::explain(&self.setup, FailureKind::ResumeRefused, "")),
        };
        if let Some(id) = &self.setup.resume {
            params["sessionId"] = id.as_str().into();
        }
        out.send(&self.peer.call(Call::Session, method, params));
        Ok(())
    }

    fn outcome(&self, response: Result<Value, Value>) -> Outcome {
        let (kind, detail) = match response {
            Ok(result) if result["stopReason"] == "end_turn" => {
                return Outcome::Succeeded { result: self.prose.reply() };
            }
            Ok(result) => (FailureKind::Other, format!("The turn stopped early ({}).", result["stopReason"].shown())),
            Err(error) => match (launch::classify(&error), rpc::complaint(&error)) {
                // Kimi's error has no status, but it retries only passing faults.
                (FailureKind::Other, detail) if self.retrying => (FailureKind::Unavailable, detail),
                classified => classified,
            },
        };
        Outcome::Failed { failure: failure::explain(&self.setup, kind, &detail) }
    }

    /// Once no call is open: reads the meter, starts the next turn or ends the run.
    fn advance(&mut self, out: &mut Vec<Output>) {
        if self.peer.awaits(|_| true) {
            return;
        }
        if self.meter.start_reading() {
            let params = json!({"prompt": [{"type": "text", "text": meter::COMMAND}]});
            return self.call(Call::Meter, "session/prompt", params, out);
        }
        match self.ended.take() {
            _ if self.interrupted => self.finish(Outcome::Stopped, out),
            Some(outcome) if self.unsent.is_empty() || matches!(outcome, Outcome::Failed { .. }) => {
                self.finish(outcome, out)
            }
            _ if self.unsent.is_empty() => {}
            _ => {
                let message = self.unsent.remove(0);
                let params = self.blocks(&message.prompt, out);
                self.call(Call::Prompt, "session/prompt", params, out);
                self.in_turn = true;
                self.taken(&message, out);
                out.extend(self.session.clone().map(Output::Session));
            }
        }
    }

    fn update(&mut self, update: &Value, out: &mut Vec<Output>) -> Option<()> {
        self.retrying = update["sessionUpdate"] == "notice" && update["title"].text().contains("retrying");
        // Kimi's own remarks come as text that belongs to no message.
        let is_remark = Dialect::of(&self.setup) == Dialect::Kimi && update["messageId"].is_null();
        let remark = if is_remark { update["content"]["text"].text() } else { "" };
        match update["sessionUpdate"].text() {
            // Loading a session replays its history.
            _ if !self.in_turn => self.meter.hear(update["content"]["text"].text()),
            _ if remark.starts_with("Compacting conversation") => {}
            _ if remark.starts_with("Compaction completed") => {
                out.compacted();
                self.compactions = self.compactions.saturating_add(1);
                if self.compactions == COMPACTIONS_IN_A_ROW {
                    let failure = failure::explain(&self.setup, FailureKind::ContextTooLong, "");
                    self.finish(Outcome::Failed { failure }, out);
                }
            }
            kind @ ("agent_message_chunk" | "agent_thought_chunk") => {
                self.compactions = 0;
                if self.message != update["messageId"] {
                    self.message = update["messageId"].clone();
                    self.prose.close();
                }
                let voice = if kind == "agent_thought_chunk" { Voice::Thinking } else { Voice::Reply };
                self.prose.piece(voice, update["content"]["text"].as_str()?.to_owned(), out);
            }
            "tool_call" | "tool_call_update" => {
                self.compactions = 0;
                self.prose.close();
                self.tools.update(&self.setup, update, out);
            }
            "plan" => out.plan(&update["entries"], "content"),
            "notice" => {
                let parts: Vec<_> = ["title", "description"].iter().filter_map(|key| update[key].filled()).collect();
                out.notice(parts.join(": "));
            }
            other => UNINTERESTING.contains(&other).then_some(())?,
        }
        Some(())
    }

    fn steers(&self) -> bool {
        Dialect::of(&self.setup) == Dialect::Kimi && !self.interrupted
    }

    /// Puts a message into the turn if the agent can take it, or else keeps it for the next turn.
    fn tell(&mut self, message_id: Option<Id>, prompt: Prompt, out: &mut Vec<Output>) {
        let message = Outgoing { message_id, prompt };
        if self.steers() && self.in_turn && self.unsent.is_empty() {
            let params = self.blocks(&message.prompt, out);
            self.call(Call::Steer(message), "_session/steering", params, out);
        } else {
            self.unsent.push(message);
        }
    }

    fn taken(&mut self, message: &Outgoing, out: &mut Vec<Output>) {
        if let Some(message_id) = message.message_id {
            out.event(EventBody::Steered { message_id });
        }
    }

    fn blocks(&self, prompt: &Prompt, out: &mut Vec<Output>) -> Value {
        let mut blocks = vec![json!({"type": "text", "text": prompt.text_for_model()})];
        if self.agent["agentCapabilities"]["promptCapabilities"]["image"] == true {
            let images = prompt.images.iter();
            blocks.extend(
                images.map(|image| json!({"type": "image", "mimeType": image.media_type, "data": image.base64})),
            );
        } else if !prompt.images.is_empty() {
            out.notice("This agent takes no images, so it was sent only the text.");
        }
        json!({"prompt": blocks})
    }

    fn call(&mut self, call: Call, method: &str, mut params: Value, out: &mut Vec<Output>) {
        params["sessionId"] = json!(self.session);
        out.send(&self.peer.call(call, method, params));
    }

    fn finish(&mut self, outcome: Outcome, out: &mut Vec<Output>) {
        self.requests.withdraw(|_| true, out);
        out.push(Output::Finished(outcome));
    }
}
