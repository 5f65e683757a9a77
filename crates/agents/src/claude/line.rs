//! The lines that carry text. Nearly all output is these, so they are read without building a JSON tree.

use std::borrow::Cow;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

#[derive(Deserialize)]
pub struct Line<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    #[serde(borrow)]
    pub event: Option<StreamEvent<'a>>,
    /// Its shape depends on `kind`.
    #[serde(borrow)]
    pub message: Option<&'a RawValue>,
    /// Set on the lines of a subagent.
    pub parent_tool_use_id: Option<IgnoredAny>,
    /// Set on a message that only words an API error.
    pub error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct StreamEvent<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    pub delta: Option<Delta>,
    pub message: Option<Message>,
}

#[derive(Deserialize)]
pub struct Delta {
    pub text: Option<String>,
    pub thinking: Option<String>,
}

#[derive(Deserialize)]
pub struct Message {
    pub id: Option<String>,
    #[serde(default)]
    pub content: Vec<Block>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    pub text: Option<String>,
    pub thinking: Option<String>,
    pub id: String,
    /// Set on a tool call.
    pub name: Option<String>,
    pub input: Value,
}
