//! Codex's notifications.

use muster_model::{Ask, EventBody, Failure, FailureKind, Outcome, Timestamp, Usage, limits};
use serde_json::Value;

use super::{Codex, Ticket, items};
use crate::{Output, failure, json::Lenient, log::Log, policy::Verdict, prose::Voice};

/// Families of notifications whose other members say nothing that the log lacks.
const UNINTERESTING: &[&str] = &[
    "account",
    "app",
    "deprecationNotice",
    "fs",
    "hook",
    "item",
    "mcpServer",
    "model",
    "modelProvider",
    "project",
    "remoteControl",
    "skills",
    "thread",
    "turn",
];

impl Codex {
    /// `None` if the notification is not understood.
    pub(super) fn note(&mut self, method: &str, params: &Value, out: &mut Vec<Output>) -> Option<()> {
        // A subagent's thread shows its tools, but neither speaks for this run nor ends it.
        let ours = params["threadId"].filled().zip(self.thread.as_deref()).is_none_or(|(theirs, ours)| theirs == ours);
        match method {
            "item/started" => self.item_started(&params["item"], ours, out)?,
            "item/completed" => self.item_completed(&params["item"], ours, out),
            "serverRequest/resolved" => {
                let resolved = |ticket: &Ticket| matches!(ticket, Ticket::Call(id, _) if *id == params["requestId"]);
                self.requests.withdraw(resolved, out);
            }
            // On resuming it repeats the last turn's usage.
            "thread/tokenUsage/updated"
                if self.turn.is_some() && (!ours || params["turnId"].filled() == self.turn.as_deref()) =>
            {
                out.usage(usage(&params["tokenUsage"]["last"]));
            }
            _ if !ours => {}
            "item/agentMessage/delta" | "item/plan/delta" => {
                self.prose.piece(Voice::Reply, params["delta"].shown(), out)
            }
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                self.prose.piece(Voice::Thinking, params["delta"].shown(), out);
            }
            "item/reasoning/summaryPartAdded" if self.prose.is_open() => {
                self.prose.piece(Voice::Thinking, "\n\n".into(), out)
            }
            "turn/plan/updated" => out.plan(&params["plan"], "step"),
            "turn/started" => self.turn_started(&params["turn"], out),
            "turn/completed" => {
                let turn = &params["turn"];
                let outcome = match turn["status"].text() {
                    "completed" => Outcome::Succeeded { result: self.prose.reply() },
                    "interrupted" => Outcome::failed(FailureKind::Other, "Codex broke off its turn. Retry the task."),
                    _ => Outcome::Failed { failure: self.failure(&turn["error"]) },
                };
                self.turn_ended(outcome, out);
            }
            "account/rateLimits/updated" => {
                let windows = ["primary", "secondary"].map(|window| &params["rateLimits"][window]);
                let full = windows.iter().filter(|window| window["usedPercent"].as_f64() >= Some(100.0));
                self.resets_at =
                    full.filter_map(|window| window["resetsAt"].as_i64()).max().map(Timestamp::from_seconds);
            }
            "error" if params["willRetry"] == true => out.notice(words(&params["error"])),
            // The failed turn repeats it.
            "error" => {}
            "warning" | "guardianWarning" => out.notice(params["message"].text()),
            "configWarning" => out.notice(params["summary"].text()),
            _ => UNINTERESTING.contains(&method.split('/').next()?).then_some(())?,
        }
        Some(())
    }

    fn item_started(&mut self, item: &Value, ours: bool, out: &mut Vec<Output>) -> Option<()> {
        if ours {
            self.prose.close();
            self.unanswered &= item["type"] == "userMessage";
        }
        match item["type"].text() {
            "userMessage" => {
                let taken = self.sent.iter().position(|message| item["clientId"] == message.client_id);
                self.unanswered |= taken.is_some();
                if let Some(message_id) = taken.and_then(|index| self.sent.remove(index).message_id) {
                    out.event(EventBody::Steered { message_id });
                }
            }
            "agentMessage" | "reasoning" | "plan" | "contextCompaction" | "hookPrompt" | "sleep" => {}
            "subAgentActivity" | "functionCallOutput" => {}
            kind => {
                items::log_call(&self.setup, item, out)?;
                if self.tools.len() == limits::OPEN_REQUESTS {
                    self.tools.remove(0);
                }
                let edit = (kind == "fileChange").then(|| items::edit(&self.setup, item));
                self.tools.push((item["id"].shown(), edit));
            }
        }
        Some(())
    }

    fn item_completed(&mut self, item: &Value, ours: bool, out: &mut Vec<Output>) {
        let streamed = self.prose.is_open();
        match item["type"].text() {
            "agentMessage" if ours && !item["questions"].list().is_empty() => {
                let questions = items::questions(&item["questions"]);
                let ticket = Ticket::Message(questions.iter().map(|question| question.text.clone()).collect());
                self.requests.raise(Ask::Questions { questions }, Verdict::Person, ticket, out);
            }
            "agentMessage" | "plan" if ours && !streamed => self.prose.piece(Voice::Reply, item["text"].shown(), out),
            "reasoning" if ours && !streamed => {
                let parts: Vec<_> = item["summary"].list().iter().map(Lenient::text).collect();
                self.prose.piece(Voice::Thinking, parts.join("\n\n"), out);
            }
            "contextCompaction" if ours => out.compacted(),
            _ => {
                if let Some(index) = self.tools.iter().position(|(id, _)| item["id"] == *id) {
                    self.tools.remove(index);
                    items::log_result(&self.setup, item, out);
                }
            }
        }
    }

    fn failure(&self, error: &Value) -> Failure {
        let (info, detail) = (&error["codexErrorInfo"], words(error));
        // The info is a name, or an object of one name with its details.
        let (name, details) = match info.as_object().and_then(|info| info.iter().next()) {
            Some((name, details)) => (name.as_str(), details),
            None => (info.text(), &Value::Null),
        };
        let kind = match (name, details["httpStatusCode"].as_i64()) {
            ("contextWindowExceeded", _) => FailureKind::ContextTooLong,
            ("unauthorized", _) => FailureKind::SignedOut,
            ("rateLimitExceeded", _) => FailureKind::RateLimited,
            ("serverOverloaded" | "internalServerError" | "flexUnavailable", _) => FailureKind::Unavailable,
            _ if name == "usageLimitExceeded" || name.ends_with("SpendLimitExceeded") => FailureKind::UsageLimit,
            (_, None) if details.get("httpStatusCode").is_some() => FailureKind::Unavailable,
            _ if detail.starts_with("Missing environment variable") => FailureKind::SignedOut,
            (_, status) => failure::classify(status, &detail),
        };
        failure::explain_limit(&self.setup, kind, &detail, self.resets_at)
    }
}

fn words(error: &Value) -> String {
    let parts: Vec<_> =
        [&error["message"], &error["additionalDetails"]].into_iter().filter_map(Lenient::filled).collect();
    parts.join(": ")
}

fn usage(call: &Value) -> Usage {
    let cached_tokens = call["cachedInputTokens"].count();
    let input_tokens = (call["inputTokens"].count() - cached_tokens).max(0);
    Usage { input_tokens, cached_tokens, output_tokens: call["outputTokens"].count(), cost_micros: None }
}
