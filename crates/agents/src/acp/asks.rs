//! What an ACP agent asks of a person, and the replies.

use muster_model::{Answer, Ask, Choice, Question};
use serde_json::{Value, json};

use super::{Acp, Dialect};
use crate::{
    Output,
    form::Form,
    json::Lenient,
    log::Log,
    policy::{self, Verdict},
    requests, rpc,
};

pub struct Ticket {
    id: Value,
    reply: Reply,
}

enum Reply {
    /// The options on offer. Their ids differ between agents, so they are picked by kind.
    Option(Value),
    Form(Form),
}

impl Ticket {
    fn answered(&self, answer: &Answer) -> Value {
        let options = match &self.reply {
            Reply::Form(form) => return rpc::response(&self.id, form.reply(answer)),
            Reply::Option(options) => options.list(),
        };
        // Never an `always` option: the agent would then stop asking, or save a rule of its own.
        let picked = options.iter().find(|option| match answer.answers.iter().flatten().next() {
            Some(label) if !answer.is_denial() && options_are_choices(options) => option["name"] == *label,
            _ => option["kind"] == if policy::allows(answer) { "allow_once" } else { "reject_once" },
        });
        picked.map_or_else(
            || self.cancelled(),
            |option| {
                rpc::response(&self.id, json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}))
            },
        )
    }

    pub fn cancelled(&self) -> Value {
        let result = match self.reply {
            Reply::Option(_) => json!({"outcome": {"outcome": "cancelled"}}),
            Reply::Form(_) => json!({"action": "cancel"}),
        };
        rpc::response(&self.id, result)
    }
}

fn ways_to_allow(options: &[Value]) -> impl Iterator<Item = &Value> {
    options.iter().filter(|option| option["kind"] == "allow_once")
}

/// A permission request with several ways to say yes is really a question.
fn options_are_choices(options: &[Value]) -> bool {
    ways_to_allow(options).count() > 1
}

impl Acp {
    /// `None` if the method is unknown.
    pub(super) fn request(&mut self, id: Value, method: &str, params: Value, out: &mut Vec<Output>) -> Option<()> {
        let (ask, verdict, reply) = match method {
            "session/request_permission" => {
                let (ask, verdict) = self.permission(&params, out);
                (ask, verdict, Reply::Option(params["options"].clone()))
            }
            "elicitation/create" => {
                let form = Form(params);
                let confirmation = || Ask::Tool { name: "Confirmation".to_owned(), input: form.0["message"].shown() };
                (form.ask().unwrap_or_else(confirmation), Verdict::Person, Reply::Form(form))
            }
            _ => {
                out.send(&rpc::unsupported(&id));
                // OpenCode offers its edits to the client too, and makes them whatever the reply.
                return (method == "fs/write_text_file").then_some(());
            }
        };
        let ticket = Ticket { id, reply };
        if self.interrupted {
            out.send(&ticket.cancelled());
        } else if let Some((ticket, answer)) = self.requests.raise(ask, verdict, ticket, out) {
            out.send(&ticket.answered(&answer));
        }
        Some(())
    }

    fn permission(&mut self, params: &Value, out: &mut Vec<Output>) -> (Ask, Verdict) {
        let (call, options) = (&params["toolCall"], params["options"].list());
        let said: Vec<_> = call["content"].list().iter().filter_map(|part| part["content"]["text"].filled()).collect();
        let is_kimi = Dialect::of(&self.setup) == Dialect::Kimi;
        if is_kimi {
            let known = json!({"toolCallId": call["toolCallId"], "title": call["title"]});
            self.tools.merge(&self.setup, &known).take_streamed_input();
        }
        let tool = self.tools.merge(&self.setup, call);
        self.prose.close();
        tool.log_call(&self.setup, out);
        let ask = if options_are_choices(options) {
            let choice = |option: &Value| Choice { label: option["name"].shown(), description: String::new() };
            let text = if said.is_empty() { call["title"].shown() } else { said.join("\n") };
            let choices = ways_to_allow(options).map(choice).collect();
            Ask::Questions { questions: vec![Question { text, choices, multiple: false, free_text: false }] }
        } else if is_kimi && tool.command().is_some_and(|command| !said.contains(&command)) {
            // A subagent's call may have the id of another, so the request itself has to name the same command.
            Ask::Tool { name: call["title"].shown(), input: said.join("\n") }
        } else {
            tool.ask(&self.setup)
        };
        let verdict = policy::judge_with_edits(&self.setup, &ask, tool.kind());
        (ask, verdict)
    }

    pub(super) fn answer(&mut self, key: String, answer: &Answer, out: &mut Vec<Output>) {
        let Some(ticket) = self.requests.close(key, answer, out) else { return };
        if let Some(why) = requests::denial_message(answer) {
            self.tell(None, why, out);
        }
        out.send(&ticket.answered(answer));
    }
}
