//! Claude Code: stream-json with its control protocol.

mod launch;
mod line;
mod result;
mod tools;

pub use launch::{ClaudeProbe, launch, probe_launch};
use line::{Line, Message, StreamEvent};
use muster_model::{Answer, EventBody, Failure, FailureKind, Id, Outcome, Timestamp};
use serde_json::{Value, json};

use crate::{
    Driver, Input, Output, Prompt, Setup, failure,
    json::Lenient,
    log::Log,
    policy,
    prose::{Prose, Voice},
    requests::Requests,
};

/// Lines that say nothing that the log lacks.
const UNINTERESTING: &[&str] =
    &["control_response", "keep_alive", "tool_progress", "tool_use_summary", "auth_status", "prompt_suggestion"];

struct Ticket {
    request_id: Value,
    questions: Option<Value>,
}

/// The message being streamed. Its text comes again, whole, in `assistant` lines.
#[derive(Default)]
struct Streamed {
    id: Option<String>,
    reply: bool,
    thinking: bool,
}

#[derive(Default)]
pub struct Claude {
    setup: Setup,
    prose: Prose,
    requests: Requests<Ticket>,
    streamed: Streamed,
    session: String,
    /// The latest `TodoWrite` call, which the log shows as a plan.
    plan_call: Option<String>,
    /// Messages that were sent in mid-turn and not yet taken.
    steers: Vec<Id>,
    initialised: bool,
    early_steers: Vec<(Id, Prompt)>,
    /// This version does not say when it takes a message.
    cannot_steer: bool,
    /// How the last turn ended, while no other has begun.
    ended: Option<Outcome>,
    background_work: bool,
    interrupted: bool,
    resets_at: Option<Timestamp>,
    spent: Option<f64>,
}

impl Driver for Claude {
    fn step(&mut self, input: Input<'_>, out: &mut Vec<Output>) {
        match input {
            Input::Start(prompt) => {
                if !self.setup.role.is_empty() {
                    out.send(&control(json!({"subtype": "initialize", "appendSystemPrompt": self.setup.role})));
                }
                out.send(&user_message(prompt));
            }
            Input::Line(line) => {
                if self.read(line, out).is_none() {
                    out.unknown(line);
                }
            }
            Input::Steer { .. } if self.cannot_steer || self.interrupted => {}
            // Only `init` says whether this version can take one.
            Input::Steer { message_id, prompt } if !self.initialised => self.early_steers.push((message_id, prompt)),
            Input::Steer { message_id, prompt } => {
                let mut message = user_message(prompt);
                message["uuid"] = steer_uuid(message_id).into();
                self.steers.push(message_id);
                out.send(&message);
            }
            Input::Answer { key, answer } => {
                if let Some(ticket) = self.requests.close(key, &answer, out) {
                    reply(ticket, &answer, out);
                }
            }
            Input::Interrupt => {
                self.interrupted = true;
                out.send(&control(json!({"subtype": "interrupt", "cancel_queued": true})));
                self.settle(out);
            }
        }
    }

    fn explain_exit(&self, stderr: &str) -> Option<Failure> {
        if result::refuses_resume(&self.setup, stderr) {
            return Some(failure::explain(&self.setup, FailureKind::ResumeRefused, stderr));
        }
        failure::explain_start(&self.setup, stderr)
    }
}

impl Claude {
    pub fn new(setup: &Setup) -> Self {
        Self { setup: setup.clone(), spent: setup.resume.is_none().then_some(0.0), ..Self::default() }
    }

    /// `None` if the line is not understood.
    fn read(&mut self, text: &str, out: &mut Vec<Output>) -> Option<()> {
        let line: Line<'_> = serde_json::from_str(text).ok()?;
        let from_subagent = line.parent_tool_use_id.is_some();
        let tree = || serde_json::from_str::<Value>(text).ok();
        match &*line.kind {
            "stream_event" if from_subagent => {}
            "stream_event" => self.stream(line.event?, out),
            // The result repeats it.
            "assistant" if line.error.is_some() => {}
            "assistant" => self.assistant(serde_json::from_str(line.message?.get()).ok()?, from_subagent, out),
            "user" => self.tool_results(&tree()?, out),
            "system" => self.system(&tree()?, out),
            "control_request" => self.request(tree()?, out),
            "control_cancel_request" => {
                let line = tree()?;
                self.requests.withdraw(|ticket| ticket.request_id == line["request_id"], out);
            }
            "command_lifecycle" => self.lifecycle(&tree()?, out),
            "rate_limit_event" => {
                let limit = &tree()?["rate_limit_info"];
                let resets_at = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
                self.resets_at = resets_at.map(Timestamp::from_seconds);
            }
            "result" => self.result(&tree()?, out),
            other => UNINTERESTING.contains(&other).then_some(())?,
        }
        Some(())
    }

    fn stream(&mut self, event: StreamEvent<'_>, out: &mut Vec<Output>) {
        match (&*event.kind, event.delta) {
            ("content_block_delta", Some(delta)) => {
                if let Some(text) = delta.text {
                    self.streamed.reply = true;
                    self.prose.piece(Voice::Reply, text, out);
                } else if let Some(text) = delta.thinking {
                    self.streamed.thinking = true;
                    self.prose.piece(Voice::Thinking, text, out);
                }
            }
            ("message_start", _) => {
                self.streamed = Streamed { id: event.message.and_then(|message| message.id), ..Streamed::default() };
                self.prose.close();
            }
            ("content_block_start", _) => self.prose.close(),
            _ => {}
        }
    }

    fn assistant(&mut self, message: Message, from_subagent: bool, out: &mut Vec<Output>) {
        // After a broken stream the reply is fetched again, unstreamed and under a new id.
        let same = self.streamed.id.as_ref().zip(message.id.as_ref()).map(|(streamed, id)| streamed == id);
        let logged = |streamed: bool| from_subagent || streamed && same != Some(false);
        let (reply_logged, thinking_logged) = (logged(self.streamed.reply), logged(self.streamed.thinking));
        for block in message.content {
            if !from_subagent {
                self.prose.close();
                // Without ids, deltas stand for the next whole block of their kind only.
                self.streamed.reply &= same.is_some() || block.text.is_none();
                self.streamed.thinking &= same.is_some() || block.thinking.is_none();
            }
            match (block.text, block.thinking, block.name) {
                (Some(text), ..) if !reply_logged => self.prose.piece(Voice::Reply, text, out),
                (_, Some(text), _) if !thinking_logged => self.prose.piece(Voice::Thinking, text, out),
                (.., Some(name)) if name == "TodoWrite" && !from_subagent => {
                    out.plan(&block.input["todos"], "content");
                    self.plan_call = Some(block.id);
                }
                (.., Some(name)) => tools::log_call(&self.setup, &block.id, &name, &block.input, out),
                _ => {}
            }
        }
        if !from_subagent {
            self.prose.close();
        }
    }

    fn tool_results(&mut self, line: &Value, out: &mut Vec<Output>) {
        for block in line["message"]["content"].list() {
            if block["type"] == "tool_result" && self.plan_call.as_deref() != Some(block["tool_use_id"].text()) {
                tools::log_result(&self.setup, block, &line["tool_use_result"], out);
            }
        }
    }

    fn system(&mut self, line: &Value, out: &mut Vec<Output>) {
        match line["subtype"].text() {
            "init" => {
                self.ended = None;
                self.cannot_steer = line["claude_code_version"].is_string()
                    && !line["capabilities"].list().iter().any(|capability| capability == "msg_lifecycle_v1");
                if let Some(id) = line["session_id"].filled().filter(|id| *id != self.session) {
                    self.session = id.to_owned();
                    out.push(Output::Session(id.to_owned()));
                }
                self.initialised = true;
                for (message_id, prompt) in std::mem::take(&mut self.early_steers) {
                    self.step(Input::Steer { message_id, prompt }, out);
                }
            }
            "api_retry" => {
                let (attempt, most) = (line["attempt"].count(), line["max_retries"].count());
                let cause = line["error_status"].as_i64().map_or("no answer".into(), |status| format!("HTTP {status}"));
                out.notice(format!("The model request failed ({cause}). Trying again, {attempt} of {most}."));
            }
            "compact_boundary" => out.compacted(),
            "background_tasks_changed" => self.background_work = !line["tasks"].list().is_empty(),
            "task_notification" if self.ended.is_some() => {
                out.notice(line["summary"].filled().unwrap_or("Background work has finished."));
            }
            _ => {}
        }
    }

    fn request(&mut self, mut line: Value, out: &mut Vec<Output>) {
        let request_id = line["request_id"].clone();
        let request = &line["request"];
        if request["subtype"] != "can_use_tool" {
            // It would wait for an answer for ever.
            let response = json!({"subtype": "error", "request_id": request_id, "error": "Not supported."});
            out.send(&json!({"type": "control_response", "response": response}));
            return out.unknown(&line.to_string());
        }
        let name = request["tool_name"].text();
        let ask = tools::ask(&self.setup, request);
        let verdict = policy::judge(&self.setup, &ask, tools::kind(name));
        let questions = (name == "AskUserQuestion").then(|| line["request"]["input"].take());
        if let Some((ticket, answer)) = self.requests.raise(ask, verdict, Ticket { request_id, questions }, out) {
            reply(ticket, &answer, out);
        }
    }

    fn lifecycle(&mut self, line: &Value, out: &mut Vec<Output>) {
        let Some(index) = self.steers.iter().position(|id| line["command_uuid"] == steer_uuid(*id)) else { return };
        match line["state"].text() {
            "queued" => {}
            "started" | "completed" => {
                if line["state"] == "started" {
                    self.ended = None;
                }
                self.prose.close();
                out.event(EventBody::Steered { message_id: self.steers.remove(index) });
            }
            _ => drop(self.steers.remove(index)),
        }
        self.settle(out);
    }

    fn result(&mut self, line: &Value, out: &mut Vec<Output>) {
        out.usage(result::usage(line, self.spent));
        self.spent = line["total_cost_usd"].as_f64();
        self.prose.close();
        self.streamed = Streamed::default();
        self.ended = Some(match result::failure(&self.setup, line, self.resets_at) {
            Some(failure) => {
                if failure.kind == FailureKind::ResumeRefused {
                    self.steers.clear();
                }
                if !self.steers.is_empty() && !self.interrupted {
                    out.event(EventBody::Error { text: failure.message.clone() });
                }
                Outcome::Failed { failure }
            }
            None => {
                Outcome::Succeeded { result: line["result"].filled().map_or_else(|| self.prose.reply(), str::to_owned) }
            }
        });
        self.settle(out);
    }

    /// Ends the run if the turn is over and no message waits to start another.
    fn settle(&mut self, out: &mut Vec<Output>) {
        let outcome = match self.ended.clone() {
            None => return,
            Some(_) if self.interrupted => Outcome::Stopped,
            Some(_) if !self.steers.is_empty() => return,
            Some(done @ Outcome::Succeeded { .. }) if self.background_work => return out.push(Output::Lingering(done)),
            Some(outcome) => outcome,
        };
        self.requests.withdraw(|_| true, out);
        out.push(Output::Finished(outcome));
    }
}

fn control(request: Value) -> Value {
    json!({"type": "control_request", "request_id": request["subtype"], "request": request})
}

fn reply(ticket: Ticket, answer: &Answer, out: &mut Vec<Output>) {
    let permission = tools::permission(answer, ticket.questions);
    let response = json!({"subtype": "success", "request_id": ticket.request_id, "response": permission});
    out.send(&json!({"type": "control_response", "response": response}));
}

fn user_message(prompt: Prompt) -> Value {
    let (text, images) = (prompt.text_for_model(), prompt.images);
    let content = if images.is_empty() {
        Value::String(text)
    } else {
        let images = images.into_iter().map(|image| {
            json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
        });
        images.chain((!text.is_empty()).then(|| json!({"type": "text", "text": text}))).collect()
    };
    json!({"type": "user", "message": {"role": "user", "content": content}})
}

/// Claude Code reports on a message only if it has a UUID.
fn steer_uuid(message_id: Id) -> String {
    format!("6d757374-6572-4000-8000-{:012x}", message_id & 0xffff_ffff_ffff)
}
