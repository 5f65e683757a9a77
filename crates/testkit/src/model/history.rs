//! What a request says has happened so far, whichever API it came by.

use serde_json::Value;

use super::script;

/// How Muster's adapters mark an answer that has to travel as a message.
const ANSWER_TAG: &str = "<user_reply>";

/// The CLIs add messages of their own in the user's name.
const ADDED_BY_CLI: &[&str] =
    &["<", "# AGENTS.md", "[Request interrupted", "[Image", "The conversation so far has been compacted"];

#[derive(Default)]
pub struct History {
    pub model: String,
    pub prompt: String,
    /// The tool results since the prompt.
    pub results: Vec<String>,
    /// An answer that came as a message after the last of those.
    pub answer: Option<String>,
    /// Another prompt came before this one.
    pub continued: bool,
    pub images: usize,
    pub offers_tools: bool,
    /// Every text in the request, instructions included.
    pub everything: String,
    replied: bool,
}

impl History {
    pub fn read(body: &Value) -> Self {
        let model = body["model"].as_str().unwrap_or_default().to_owned();
        let everything = text(&body["system"]) + &text(&body["instructions"]);
        let mut history = Self { model, everything, offers_tools: !list(&body["tools"]).is_empty(), ..Self::default() };
        for message in list(&body["messages"]).iter().chain(list(&body["input"])) {
            history.take(message);
        }
        history
    }

    fn take(&mut self, message: &Value) {
        let (role, content) = (message["role"].as_str(), &message["content"]);
        self.everything += &(text(content) + "\n");
        self.offers_tools |= message["type"] == "additional_tools";
        match role {
            Some("assistant") => self.replied = true,
            Some("tool") => self.result(content),
            None if !message["output"].is_null() => self.result(&message["output"]),
            Some(role @ ("user" | "system")) if content.is_string() => self.said(role, text(content)),
            Some(role @ ("user" | "system")) => {
                for block in list(content) {
                    match block["type"].as_str() {
                        Some("tool_result") => self.result(&block["content"]),
                        Some("image" | "input_image" | "image_url") => self.images += 1,
                        _ => self.said(role, text(block)),
                    }
                }
            }
            _ => {}
        }
    }

    fn result(&mut self, output: &Value) {
        self.results.push(text(output));
        self.answer = None;
    }

    fn said(&mut self, role: &str, text: String) {
        let typed = role == "user" && !ADDED_BY_CLI.iter().any(|start| text.trim_start().starts_with(start));
        if text.starts_with(ANSWER_TAG) {
            self.answer = Some(text);
        } else if typed || self.replied && script::has_steps(&text) {
            // Claude Code wraps a message that came in mid-turn in a note of its own.
            (self.prompt, self.continued, self.answer) = (text, !self.prompt.is_empty(), None);
            self.results.clear();
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(text).collect::<Vec<_>>().join("\n"),
        Value::Object(block) => block.get("text").or(block.get("content")).map(text).unwrap_or_default(),
        _ => String::new(),
    }
}
