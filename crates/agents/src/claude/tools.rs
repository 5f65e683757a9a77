//! Claude Code's tools in Muster's vocabulary.

use muster_model::{Answer, Ask, Question, ToolKind};
use serde_json::{Value, json};

use crate::{
    Output, Setup, diff,
    json::Lenient,
    log::{Log, choices},
    policy::{self, shown_path},
};

pub fn kind(name: &str) -> ToolKind {
    match name {
        "Bash" => ToolKind::Command,
        "Read" => ToolKind::Read,
        "Glob" | "Grep" => ToolKind::Search,
        "Edit" | "Write" | "NotebookEdit" => ToolKind::Edit,
        "WebFetch" | "WebSearch" => ToolKind::Web,
        "Task" | "Agent" => ToolKind::Agent,
        _ => ToolKind::Other,
    }
}

fn path<'a>(setup: &Setup, input: &'a Value) -> Option<&'a str> {
    input["file_path"].filled().or(input["notebook_path"].filled()).map(|path| shown_path(setup, path))
}

pub fn log_call(setup: &Setup, id: &str, name: &str, input: &Value, out: &mut Vec<Output>) {
    let named =
        || ["command", "pattern", "url", "query", "skill", "description"].iter().find_map(|key| input[key].filled());
    let subject = path(setup, input).or_else(named).unwrap_or(input["questions"][0]["question"].text());
    // An edit shows as a diff once it is made, and questions as a request.
    let rest =
        if matches!(name, "Bash" | "Edit" | "Write" | "AskUserQuestion") { String::new() } else { input.shown() };
    out.tool_call(id, kind(name), name, subject, rest);
}

/// `detail` is the line's `tool_use_result`.
pub fn log_result(setup: &Setup, block: &Value, detail: &Value, out: &mut Vec<Output>) {
    let id = block["tool_use_id"].text();
    let failed = block["is_error"] == true;
    if let (Some(path), Some(patch), false) =
        (detail["filePath"].filled(), detail["structuredPatch"].as_array(), failed)
    {
        let diff = match detail["type"].text() {
            "create" => diff::hunks("", detail["content"].text()),
            _ => patch.iter().map(hunk).collect(),
        };
        out.file_edit(id, shown_path(setup, path), diff);
    }
    let output = block["content"].as_str().map_or_else(|| block["content"].texts("text").join("\n"), str::to_owned);
    let exit_code = output.strip_prefix("Exit code ").and_then(|rest| rest.lines().next()?.parse().ok());
    out.tool_result(id, output, failed, exit_code.filter(|_| failed));
}

fn hunk(hunk: &Value) -> String {
    let [old, old_lines, new, new_lines] =
        ["oldStart", "oldLines", "newStart", "newLines"].map(|key| hunk[key].count());
    let lines: String = hunk["lines"].list().iter().flat_map(|line| [line.text(), "\n"]).collect();
    format!("@@ -{old},{old_lines} +{new},{new_lines} @@\n{lines}")
}

/// What a `can_use_tool` request asks for.
pub fn ask(setup: &Setup, request: &Value) -> Ask {
    let (name, input) = (request["tool_name"].text(), &request["input"]);
    let edit = |old: &str, new: &str| Ask::Edit {
        paths: path(setup, input).map(str::to_owned).into_iter().collect(),
        diff: diff::hunks(input[old].text(), input[new].text()),
    };
    match name {
        "Bash" if input["command"].is_string() => {
            let unsandboxed = (input["dangerouslyDisableSandbox"] == true).then_some("Runs outside the sandbox.");
            let reason: Vec<_> = unsandboxed.into_iter().chain(input["description"].filled()).collect();
            let reason = (!reason.is_empty()).then(|| reason.join(" "));
            Ask::Command { command: input["command"].text().to_owned(), reason }
        }
        "Edit" => edit("old_string", "new_string"),
        "Write" => edit("", "content"),
        "NotebookEdit" => edit("", "new_source"),
        "ExitPlanMode" => Ask::Plan { plan: input["plan"].text().to_owned() },
        "AskUserQuestion" => {
            let question = |question: &Value| Question {
                text: question["question"].text().to_owned(),
                choices: choices(&question["options"]),
                multiple: question["multiSelect"] == true,
                free_text: true,
            };
            Ask::Questions { questions: input["questions"].list().iter().map(question).collect() }
        }
        _ => Ask::Tool { name: name.to_owned(), input: input.shown() },
    }
}

/// The reply to `can_use_tool`. `questions` is the input of an `AskUserQuestion` call.
pub fn permission(answer: &Answer, questions: Option<Value>) -> Value {
    match questions {
        Some(Value::Object(mut input)) if !answer.is_denial() => {
            let asked = input.get("questions").map_or(&[][..], Lenient::list).iter();
            let answers =
                asked.zip(&answer.answers).map(|(asked, picked)| (asked["question"].text(), picked.join(", ")));
            let answers = answers.collect();
            input.insert("answers".to_owned(), answers);
            json!({"behavior": "allow", "updatedInput": input})
        }
        _ if policy::allows(answer) => json!({"behavior": "allow"}),
        _ => {
            let message = answer.message.as_deref().filter(|message| !message.trim().is_empty());
            json!({"behavior": "deny", "message": message.unwrap_or("The user declined this.")})
        }
    }
}
