//! Codex's tool items in Muster's vocabulary.

use muster_model::{Ask, Question, ToolKind};
use serde_json::Value;

use crate::{
    Output, Setup, diff,
    json::Lenient,
    log::{Log, choices},
    policy::shown_path,
};

/// The model picks the shell, so only one of the system's own is known to do just what the script says.
const SHELL_FOLDERS: &[&str] =
    &["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/run/current-system/sw/bin"];

/// The script inside `/bin/bash -lc '…'`. Any other command is returned whole.
pub fn unwrap_shell(command: &str) -> String {
    let is_shell = |program: &str| {
        program
            .rsplit_once('/')
            .is_some_and(|(folder, name)| SHELL_FOLDERS.contains(&folder) && ["bash", "zsh", "sh"].contains(&name))
    };
    match shlex::split(command).as_deref() {
        Some([shell, flag, script]) if is_shell(shell) && (flag == "-lc" || flag == "-c") => script.clone(),
        _ => command.to_owned(),
    }
}

/// Logs the start of a tool. `None` if the item is not a known tool.
pub fn log_call(setup: &Setup, item: &Value, out: &mut Vec<Output>) -> Option<()> {
    let none = String::new;
    let (kind, name, subject, input) = match item["type"].text() {
        "commandExecution" => (ToolKind::Command, "Shell".into(), unwrap_shell(item["command"].text()), none()),
        "fileChange" => (ToolKind::Edit, "Edit".into(), paths(setup, item).join(", "), none()),
        "mcpToolCall" | "dynamicToolCall" => {
            let name = item["server"].filled().into_iter().chain([item["tool"].text()]).collect::<Vec<_>>().join(".");
            (ToolKind::Other, name, none(), item["arguments"].shown())
        }
        "collabAgentToolCall" => (ToolKind::Agent, item["tool"].shown(), item["prompt"].shown(), none()),
        "webSearch" => (ToolKind::Web, "Web search".into(), item["query"].shown(), none()),
        "imageView" => (ToolKind::Read, "View image".into(), shown_path(setup, item["path"].text()).into(), none()),
        "imageGeneration" => (ToolKind::Other, "Generate image".into(), none(), none()),
        _ => return None,
    };
    out.tool_call(item["id"].text(), kind, &name, &subject, input);
    Some(())
}

pub fn log_result(setup: &Setup, item: &Value, out: &mut Vec<Output>) {
    let (id, status) = (item["id"].text(), item["status"].text());
    let failed = matches!(status, "failed" | "declined");
    for change in item["changes"].list().iter().filter(|_| !failed) {
        let path = change["kind"]["move_path"].filled().unwrap_or(change["path"].text());
        out.file_edit(id, shown_path(setup, path), hunks(change));
    }
    // Output deltas miss the start of a command's output; the finished item has all of it.
    let output = match item["aggregatedOutput"].filled().or(item["error"]["message"].filled()) {
        Some(output) => output.to_owned(),
        None if status == "declined" => "Declined.".to_owned(),
        None => item["result"]["content"].texts("text").join("\n"),
    };
    out.tool_result(id, output, failed, item["exitCode"].as_i64());
}

fn paths(setup: &Setup, item: &Value) -> Vec<String> {
    let changes = item["changes"].list().iter();
    let paths = changes.flat_map(|change| [&change["path"], &change["kind"]["move_path"]]).filter_map(Lenient::filled);
    paths.map(|path| shown_path(setup, path).to_owned()).collect()
}

fn hunks(change: &Value) -> String {
    let diff = change["diff"].text();
    // For a new or deleted file, `diff` is its content.
    match change["kind"]["type"].text() {
        "add" => diff::hunks("", diff),
        "delete" => diff::hunks(diff, ""),
        _ => diff.split("\n\nMoved to: ").next().unwrap_or(diff).to_owned(),
    }
}

pub fn edit(setup: &Setup, item: &Value) -> Ask {
    Ask::Edit { paths: paths(setup, item), diff: item["changes"].list().iter().map(hunks).collect() }
}

/// Reads the questions of a blocking request, or of a message that does not block.
pub fn questions(questions: &Value) -> Vec<Question> {
    let question = |question: &Value| Question {
        text: question["question"].filled().unwrap_or(question["title"].text()).to_owned(),
        choices: choices(&question["options"]),
        multiple: false,
        free_text: true,
    };
    questions.list().iter().map(question).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_system_shell_with_one_script_is_unwrapped() {
        assert_eq!(unwrap_shell(r#"/bin/bash -lc 'echo '"'a b'; ls""#), "echo 'a b'; ls");
        assert_eq!(unwrap_shell("/usr/bin/zsh -c pwd"), "pwd");
        for command in ["./bash -lc pwd", "/tmp/bash -lc pwd", "/bin/bash -lc pwd more", "/bin/bash -lc 'open"] {
            assert_eq!(unwrap_shell(command), command);
        }
    }
}
