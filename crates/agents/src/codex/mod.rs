//! Codex: the `app-server` protocol.

mod asks;
mod items;
mod launch;
mod notes;

pub use launch::{CodexProbe, launch};
use muster_model::{Answer, Ask, EventBody, Failure, FailureKind, Id, Outcome, Timestamp, ToolKind};
use serde_json::{Value, json};

use crate::{
    Driver, Input, Output, Prompt, Setup, failure,
    json::Lenient,
    log::Log,
    policy,
    prose::Prose,
    requests::{self, Requests},
    rpc::{self, Message, Peer},
};

#[derive(PartialEq)]
enum Call {
    Initialize,
    Account,
    Thread,
    Turn,
    /// Its outcome shows in notifications.
    Other,
}

enum Ticket {
    /// A request with this id waits for the answer.
    Call(Value, asks::Reply),
    /// These questions do not block, so the answers go as a message.
    Message(Vec<String>),
}

/// A message that Codex has yet to put in the conversation.
struct Outgoing {
    client_id: String,
    /// Set for a person's message in mid-turn.
    message_id: Option<Id>,
    prompt: Prompt,
}

#[derive(Default)]
pub struct Codex {
    setup: Setup,
    peer: Peer<Call>,
    prose: Prose,
    requests: Requests<Ticket>,
    thread: Option<String>,
    turn: Option<String>,
    unsent: Vec<Outgoing>,
    /// Sent to start a turn that has not started yet.
    opening: Option<Outgoing>,
    /// Steered into the turn, and not yet seen in it.
    sent: Vec<Outgoing>,
    messages: u64,
    /// A message joined the turn, and the model has done nothing since.
    unanswered: bool,
    /// Tools under way, with the change of each edit: the request to approve one does not repeat it.
    tools: Vec<(String, Option<Ask>)>,
    /// How the last turn ended, while no other has begun.
    ended: Option<Outcome>,
    interrupted: bool,
    resets_at: Option<Timestamp>,
}

impl Driver for Codex {
    fn step(&mut self, input: Input<'_>, out: &mut Vec<Output>) {
        match input {
            Input::Start(prompt) => {
                out.send(&self.peer.call(Call::Initialize, "initialize", launch::initialize_params()));
                self.queue(None, prompt);
            }
            Input::Line(line) => {
                if self.read(line, out).is_none() {
                    out.unknown(line);
                }
            }
            Input::Steer { message_id, prompt } => self.queue(Some(message_id), prompt),
            Input::Answer { key, answer } => self.answer(key, &answer, out),
            Input::Interrupt => {
                self.interrupted = true;
                match &self.turn {
                    // Commands outlive the turn, but not the process.
                    Some(turn) => {
                        let params = json!({"threadId": self.thread, "turnId": turn});
                        out.send(&self.peer.call(Call::Other, "turn/interrupt", params));
                    }
                    None => self.finish(Outcome::Stopped, out),
                }
            }
        }
        self.advance(out);
    }

    fn explain_exit(&self, stderr: &str) -> Option<Failure> {
        failure::explain_start(&self.setup, stderr)
    }
}

impl Codex {
    pub fn new(setup: &Setup) -> Self {
        Self { setup: setup.clone(), ..Self::default() }
    }

    /// `None` if the line is not understood.
    fn read(&mut self, line: &str, out: &mut Vec<Output>) -> Option<()> {
        match self.peer.read(line)? {
            Message::Notification { method, params } => self.note(&method, &params, out)?,
            Message::Response(call, response) => self.response(call, response, out),
            Message::Request { id, method, params } => {
                let tool = self.tools.iter_mut().find(|(id, _)| params["itemId"] == *id);
                let edit = tool.and_then(|(_, edit)| edit.take());
                let Some((ask, reply)) = asks::read(&self.setup, &method, params, edit) else {
                    out.send(&rpc::unsupported(&id));
                    return None;
                };
                let verdict = policy::judge(&self.setup, &ask, ToolKind::Other);
                if let Some((Ticket::Call(id, reply), answer)) =
                    self.requests.raise(ask, verdict, Ticket::Call(id, reply), out)
                {
                    out.send(&rpc::response(&id, reply.with(&answer)));
                }
            }
        }
        Some(())
    }

    fn response(&mut self, call: Call, response: Result<Value, Value>, out: &mut Vec<Output>) {
        match (call, response) {
            (Call::Other, _) => {}
            (Call::Initialize, Ok(_)) => {
                out.send(&rpc::notification("initialized", Value::Null));
                out.send(&self.peer.call(Call::Account, "account/read", json!({})));
            }
            // Without this check, a turn would retry its way to a 401.
            (Call::Account, Ok(found)) if !launch::is_signed_in(&found) => self.fail(FailureKind::SignedOut, "", out),
            (Call::Account, _) => {
                let (method, params) = launch::thread_call(&self.setup);
                out.send(&self.peer.call(Call::Thread, method, params));
            }
            (Call::Thread, Ok(found)) => self.thread = Some(found["thread"]["id"].shown()),
            (Call::Turn, Ok(found)) if self.ended.is_none() => self.turn_started(&found["turn"], out),
            (Call::Turn, Ok(_)) => {}
            (call, Err(error)) => {
                let complaint = rpc::complaint(&error);
                let refused = call == Call::Thread && self.setup.resume.is_some();
                let kind = if refused { FailureKind::ResumeRefused } else { failure::classify(None, &complaint) };
                self.fail(kind, &complaint, out);
            }
        }
    }

    fn answer(&mut self, key: String, answer: &Answer, out: &mut Vec<Output>) {
        let Some(ticket) = self.requests.close(key, answer, out) else { return };
        match (ticket, requests::denial_message(answer)) {
            (Ticket::Call(id, reply), why) => {
                // The reason goes first, so that the model has it when it learns of the denial.
                if let Some(why) = why {
                    self.queue(None, why);
                    self.advance(out);
                }
                out.send(&rpc::response(&id, reply.with(answer)));
            }
            (Ticket::Message(_), Some(why)) => self.queue(None, why),
            (Ticket::Message(_), None) if answer.is_denial() => {
                self.queue(None, requests::reply_message("I will not answer that. Use your own judgement."));
            }
            (Ticket::Message(questions), None) => {
                let answers = questions.iter().zip(&answer.answers);
                let lines: Vec<_> =
                    answers.map(|(question, picked)| format!("{question} {}", picked.join(", "))).collect();
                self.queue(None, requests::reply_message(&lines.join("\n")));
            }
        }
    }

    fn queue(&mut self, message_id: Option<Id>, prompt: Prompt) {
        self.messages += 1;
        self.unsent.push(Outgoing { client_id: format!("muster-{}", self.messages), message_id, prompt });
    }

    /// Sends the messages that can be sent, or ends the run if nothing is left to wait for.
    fn advance(&mut self, out: &mut Vec<Output>) {
        let Some(thread) = self.thread.as_ref().filter(|_| !self.interrupted) else { return };
        while !self.unsent.is_empty() && !self.peer.awaits(|call| *call == Call::Turn) {
            let message = self.unsent.remove(0);
            let mut params =
                json!({"threadId": thread, "clientUserMessageId": message.client_id, "input": input(&message.prompt)});
            match &self.turn {
                Some(turn) => {
                    params["expectedTurnId"] = turn.as_str().into();
                    out.send(&self.peer.call(Call::Other, "turn/steer", params));
                    self.sent.push(message);
                }
                None => {
                    params["summary"] = "auto".into();
                    out.send(&self.peer.call(Call::Turn, "turn/start", params));
                    self.ended = None;
                    self.opening = Some(message);
                }
            }
        }
        if self.unsent.is_empty()
            && !self.requests.any(|ticket| matches!(ticket, Ticket::Message(_)))
            && let Some(outcome) = self.ended.take()
        {
            self.finish(outcome, out);
        }
    }

    fn turn_started(&mut self, turn: &Value, out: &mut Vec<Output>) {
        self.ended = None;
        self.turn = Some(turn["id"].shown());
        // A thread is saved only once it has a turn.
        if let (Some(opening), Some(thread)) = (self.opening.take(), &self.thread) {
            out.push(Output::Session(thread.clone()));
            out.extend(opening.message_id.map(|message_id| Output::Event(EventBody::Steered { message_id })));
        }
    }

    fn turn_ended(&mut self, outcome: Outcome, out: &mut Vec<Output>) {
        self.turn = None;
        self.prose.close();
        match outcome {
            _ if self.interrupted => self.finish(Outcome::Stopped, out),
            Outcome::Succeeded { .. } => {
                // Whatever the turn ended without taking starts the next one.
                self.unsent.splice(0..0, self.sent.drain(..));
                if std::mem::take(&mut self.unanswered) && self.unsent.is_empty() {
                    self.queue(None, requests::reply_message("Go on with my last message."));
                }
                self.ended = Some(outcome);
            }
            _ => self.finish(outcome, out),
        }
    }

    fn fail(&mut self, kind: FailureKind, detail: &str, out: &mut Vec<Output>) {
        self.finish(Outcome::Failed { failure: failure::explain(&self.setup, kind, detail) }, out);
    }

    fn finish(&mut self, outcome: Outcome, out: &mut Vec<Output>) {
        self.thread = None;
        self.requests.withdraw(|_| true, out);
        out.push(Output::Finished(outcome));
    }
}

fn input(prompt: &Prompt) -> Value {
    let images = prompt
        .images
        .iter()
        .map(|image| json!({"type": "image", "url": format!("data:{};base64,{}", image.media_type, image.base64)}));
    images.chain([json!({"type": "text", "text": prompt.text})]).collect()
}
