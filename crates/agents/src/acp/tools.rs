//! ACP tool calls, which arrive as a series of partial updates.

use muster_model::{Ask, ToolKind, limits};
use serde_json::Value;

use super::launch::Dialect;
use crate::{
    Output, Setup, diff,
    json::Lenient,
    log::Log,
    policy::{self, shown_path},
};

/// What is known of a call so far.
#[derive(Default)]
pub struct Tool {
    id: String,
    /// The first title, which is the tool's name in Kimi and OpenCode.
    name: String,
    title: String,
    kind: String,
    input: Value,
    paths: Vec<String>,
    /// The path and the hunks of each change.
    edits: Vec<(String, String)>,
    /// The latest text content: arguments as they stream in, then output.
    text: String,
    /// Unset for a call known only from a permission request: a subagent's, whose result never comes.
    announced: bool,
    logged: bool,
}

/// The calls under way.
#[derive(Default)]
pub struct Tools(Vec<Tool>);

impl Tools {
    pub fn merge(&mut self, setup: &Setup, update: &Value) -> &mut Tool {
        let id = update["toolCallId"].text();
        let index = self.0.iter().position(|tool| tool.id == id).unwrap_or_else(|| {
            if self.0.len() == limits::OPEN_REQUESTS {
                self.0.remove(0);
            }
            self.0.push(Tool { id: id.to_owned(), name: update["title"].shown(), ..Tool::default() });
            self.0.len() - 1
        });
        self.0[index].merge(setup, update);
        &mut self.0[index]
    }

    pub fn update(&mut self, setup: &Setup, update: &Value, out: &mut Vec<Output>) {
        let tool = self.merge(setup, update);
        tool.announced = true;
        let status = update["status"].text();
        let over = matches!(status, "completed" | "failed");
        // Until then its arguments are still arriving.
        if over || status == "in_progress" && (!tool.input.is_null() || Dialect::of(setup) != Dialect::Kimi) {
            tool.log_call(setup, out);
        }
        if over {
            tool.log_result(setup, update, out);
            self.0.retain(|tool| tool.id != update["toolCallId"].text());
        }
    }
}

impl Tool {
    fn merge(&mut self, setup: &Setup, update: &Value) {
        for (field, key) in [(&mut self.title, "title"), (&mut self.kind, "kind")] {
            if let Some(text) = update[key].filled() {
                text.clone_into(field);
            }
        }
        if update["rawInput"].is_object() {
            self.input = update["rawInput"].clone();
        }
        if !update["locations"].list().is_empty() {
            self.paths = update["locations"].texts("path");
        }
        let Some(content) = update["content"].as_array() else { return };
        let texts: Vec<_> = content.iter().filter_map(|part| part["content"]["text"].filled()).collect();
        self.text = texts.join("\n");
        let diffs = content.iter().filter(|part| part["type"] == "diff");
        let edit = |part: &Value| {
            (
                shown_path(setup, part["path"].text()).to_owned(),
                diff::hunks(part["oldText"].text(), part["newText"].text()),
            )
        };
        let edits: Vec<_> = diffs.map(edit).collect();
        if !edits.is_empty() {
            self.edits = edits;
        }
    }

    pub fn kind(&self) -> ToolKind {
        match self.kind.as_str() {
            "execute" => ToolKind::Command,
            "read" => ToolKind::Read,
            "search" => ToolKind::Search,
            "edit" | "delete" | "move" => ToolKind::Edit,
            "fetch" => ToolKind::Web,
            _ => ToolKind::Other,
        }
    }

    /// Kimi gives `rawInput` only after it has its answer, but streams the same JSON as text before it asks.
    pub fn take_streamed_input(&mut self) {
        if self.input.is_null() {
            self.input = serde_json::from_str(&self.text).ok().filter(Value::is_object).unwrap_or_default();
        }
    }

    pub fn command(&self) -> Option<&str> {
        self.input["command"].filled()
    }

    fn paths(&self, setup: &Setup) -> Vec<String> {
        let named = ["path", "filePath", "file_path"].iter().find_map(|key| self.input[key].filled());
        let found = self.paths.iter().chain(self.edits.iter().map(|(path, _)| path)).map(String::as_str);
        let mut paths: Vec<_> = found.chain(named).map(|path| shown_path(setup, path).to_owned()).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// A call that writes a whole file may come without a diff.
    fn edits(&self, setup: &Setup) -> Vec<(String, String)> {
        match (self.input["content"].as_str(), self.paths(setup).pop()) {
            (Some(content), Some(path)) if self.edits.is_empty() && self.kind() == ToolKind::Edit => {
                vec![(path, diff::hunks("", content))]
            }
            _ => self.edits.clone(),
        }
    }

    pub fn log_call(&mut self, setup: &Setup, out: &mut Vec<Output>) {
        if !self.announced || std::mem::replace(&mut self.logged, true) {
            return;
        }
        let (kind, paths) = (self.kind(), self.paths(setup).join(", "));
        // Gemini CLI gives no name, only a title that says what the call does.
        let is_name = !self.name.is_empty() && self.name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        let named = is_name && Dialect::of(setup) != Dialect::Gemini;
        let name = if named { &self.name } else { &self.kind };
        let title = if named && self.title == self.name { "" } else { &self.title };
        let (subject, input) = match kind {
            ToolKind::Command => (self.command().unwrap_or(title), String::new()),
            ToolKind::Edit | ToolKind::Read if !paths.is_empty() => (paths.as_str(), String::new()),
            _ => (title, self.input.shown()),
        };
        out.tool_call(&self.id, kind, if name.is_empty() { "tool" } else { name }, subject, input);
    }

    fn log_result(&self, setup: &Setup, update: &Value, out: &mut Vec<Output>) {
        let (failed, raw) = (update["status"] == "failed", &update["rawOutput"]);
        for (path, diff) in self.edits(setup).into_iter().filter(|_| !failed) {
            out.file_edit(&self.id, &path, diff);
        }
        let output = if self.text.is_empty() { raw.shown() } else { self.text.clone() };
        out.tool_result(&self.id, output, failed, raw["metadata"]["exit"].as_i64());
    }

    /// What a permission request for this call asks for.
    pub fn ask(&self, setup: &Setup) -> Ask {
        let folder = ["workdir", "dir_path", "cwd"].iter().find_map(|key| self.input[key].filled());
        match (self.kind(), self.command()) {
            (ToolKind::Command, Some(command)) => {
                policy::command_in(setup, folder, command, self.input["description"].filled())
            }
            (ToolKind::Edit, _) => Ask::Edit {
                paths: self.paths(setup),
                diff: self.edits(setup).into_iter().map(|(_, diff)| diff).collect(),
            },
            _ if self.name == "ExitPlanMode" || self.kind == "switch_mode" => Ask::Plan { plan: self.text.clone() },
            // A title may be cut short or reworded, so it is never given as a command for a rule to match.
            (ToolKind::Command, None) => {
                Ask::Tool { name: "Shell".to_owned(), input: format!("{}\n{}", self.title, self.text) }
            }
            _ => {
                let input = if self.input.is_null() { self.text.clone() } else { self.input.shown() };
                Ask::Tool { name: self.title.clone(), input }
            }
        }
    }
}
