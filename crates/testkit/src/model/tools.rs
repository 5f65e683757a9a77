//! A script's steps as calls to each CLI's own tools.

use serde_json::{Value, json};

use super::Api::{self, Chat, Messages, Responses};

pub struct Call {
    pub name: String,
    /// An object, or text for a tool that takes free text.
    pub input: Value,
}

pub fn call(api: Api, verb: &str, rest: &str) -> Call {
    let parts: Vec<_> = rest.split(" | ").collect();
    let part = |index: usize| parts.get(index).copied().unwrap_or_default();
    let (path, path_key) = (part(0), if api == Messages { "file_path" } else { "path" });
    let content = rest.split_once(" | ").unwrap_or_default().1.replace("\\n", "\n") + "\n";
    let patch = |body: String| ("apply_patch", json!(format!("*** Begin Patch\n{body}*** End Patch\n")));
    let (name, input) = match (verb, api) {
        ("escalate", Messages) => ("Bash", json!({"command": rest, "dangerouslyDisableSandbox": true})),
        ("escalate", Responses) => {
            let why = "This needs more than the sandbox allows.";
            ("exec_command", json!({"cmd": rest, "sandbox_permissions": "require_escalated", "justification": why}))
        }
        ("run", Responses) => ("exec_command", json!({"cmd": rest})),
        ("run" | "escalate", _) => ("Bash", json!({"command": rest})),
        ("read", Responses) => ("exec_command", json!({"cmd": format!("cat '{path}'")})),
        ("read", _) => ("Read", json!({path_key: path})),
        ("write", Responses) => {
            let added: String = content.lines().flat_map(|line| ["+", line, "\n"]).collect();
            patch(format!("*** Add File: {path}\n{added}"))
        }
        ("write", _) => ("Write", json!({path_key: path, "content": content})),
        ("edit", Responses) => patch(format!("*** Update File: {path}\n@@\n-{}\n+{}\n", part(1), part(2))),
        ("edit", _) => ("Edit", json!({path_key: path, "old_string": part(1), "new_string": part(2)})),
        ("ask", Responses) => {
            ("request_user_input_async", json!({"questions": [{"title": part(0), "options": parts[1..]}]}))
        }
        ("ask", _) => {
            let options: Value = parts[1..].iter().map(|label| json!({"label": label, "description": ""})).collect();
            let mut question = json!({"question": part(0), "header": "Question", "options": options});
            if api == Messages {
                question["multiSelect"] = false.into();
            }
            ("AskUserQuestion", json!({"questions": [question]}))
        }
        ("plan", _) => plan(api, &parts),
        _ => {
            let (name, input) = rest.split_once(' ').unwrap_or((rest, "{}"));
            (name, serde_json::from_str(input).unwrap_or_else(|_| input.into()))
        }
    };
    Call { name: name.to_owned(), input }
}

fn plan(api: Api, steps: &[&str]) -> (&'static str, Value) {
    let steps = steps.iter().map(|step| {
        let (status, text) = match step.split_once(' ') {
            Some(("x", text)) => (if api == Chat { "done" } else { "completed" }, text),
            Some((">", text)) => ("in_progress", text),
            _ => ("pending", *step),
        };
        match api {
            Messages => json!({"content": text, "activeForm": text, "status": status}),
            Responses => json!({"step": text, "status": status}),
            Chat => json!({"title": text, "status": status}),
        }
    });
    let steps: Value = steps.collect();
    match api {
        Messages => ("TodoWrite", json!({"todos": steps})),
        Responses => ("update_plan", json!({"plan": steps})),
        Chat => ("TodoList", json!({"todos": steps})),
    }
}
