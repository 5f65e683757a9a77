//! What Codex asks of a person, and the replies.

use muster_model::{Answer, Ask};
use serde_json::{Value, json};

use super::items;
use crate::{Setup, form::Form, json::Lenient, policy};

/// The kind of reply that a request takes.
pub enum Reply {
    Decision,
    /// The questions' ids.
    Answers(Vec<String>),
    Form(Form),
    /// The permissions that were asked for.
    Grant(Value),
}

/// `edit` is the change that the request's item stands for. `None` if the method is unknown.
pub fn read(setup: &Setup, method: &str, params: Value, edit: Option<Ask>) -> Option<(Ask, Reply)> {
    let tool = |name: &str, input: &Value| Ask::Tool { name: name.to_owned(), input: input.shown() };
    Some(match method {
        "item/commandExecution/requestApproval" => {
            // A request for more than running a command must match no allow rule.
            let only_a_command = params["kind"].filled().is_none_or(|kind| kind == "command")
                && params["networkApprovalContext"].is_null()
                && params["additionalPermissions"].is_null();
            let ask = match params["command"].filled().filter(|_| only_a_command).map(items::unwrap_shell) {
                Some(command) => policy::command_in(setup, params["cwd"].filled(), &command, params["reason"].filled()),
                None => tool("Shell", &params),
            };
            (ask, Reply::Decision)
        }
        "item/fileChange/requestApproval" => (edit.unwrap_or_else(|| tool("Edit", &params)), Reply::Decision),
        "item/permissions/requestApproval" => {
            let wanted = json!({"reason": params["reason"], "permissions": params["permissions"]});
            (tool("More permissions", &wanted), Reply::Grant(params["permissions"].clone()))
        }
        "item/tool/requestUserInput" => {
            let questions = &params["questions"];
            (Ask::Questions { questions: items::questions(questions) }, Reply::Answers(questions.texts("id")))
        }
        "mcpServer/elicitation/request" => {
            let form = Form(params);
            let (request, meta) = (&form.0, &form.0["_meta"]);
            let ask = form.ask().unwrap_or_else(|| match meta["tool_name"].filled() {
                Some(name) => tool(&format!("{}.{name}", request["serverName"].text()), &meta["tool_params"]),
                None => {
                    tool(request["serverName"].text(), &json!({"message": request["message"], "url": request["url"]}))
                }
            });
            (ask, Reply::Form(form))
        }
        _ => return None,
    })
}

impl Reply {
    pub fn with(self, answer: &Answer) -> Value {
        let allowed = policy::allows(answer);
        match self {
            Self::Decision => json!({"decision": if allowed { "accept" } else { "decline" }}),
            Self::Answers(ids) => {
                let answers = ids.into_iter().zip(&answer.answers).map(|(id, picked)| (id, json!({"answers": picked})));
                json!({"answers": answers.collect::<Value>()})
            }
            Self::Form(form) => form.reply(answer),
            Self::Grant(wanted) => json!({"permissions": if allowed { wanted } else { json!({}) }, "scope": "turn"}),
        }
    }
}
