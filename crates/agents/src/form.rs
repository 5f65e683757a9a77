//! Elicitation forms, which MCP and ACP share, as questions.

use muster_model::{Answer, Ask, Choice, Question};
use serde_json::{Value, json};

use crate::json::Lenient;

/// A request's `message` and `requestedSchema`.
pub struct Form(pub Value);

impl Form {
    fn fields(&self) -> Vec<(&String, &Value)> {
        self.0["requestedSchema"]["properties"].as_object().into_iter().flatten().collect()
    }

    /// `None` if there is nothing to fill in.
    pub fn ask(&self) -> Option<Ask> {
        let (fields, message) = (self.fields(), self.0["message"].text());
        // Kimi gives each question as a line of the message, and only a heading in its field.
        let lines: Vec<_> = if fields.len() == 1 { vec![message] } else { message.lines().collect() };
        let question = |(index, (name, field)): (usize, &(&String, &Value))| {
            let title = field["title"].filled().unwrap_or(name);
            let text = match lines.get(index).filter(|line| lines.len() == fields.len() && !line.is_empty()) {
                Some(line) => line.to_string(),
                None => format!("{message}\n{title}").trim().to_owned(),
            };
            let choices: Vec<_> = options(field).into_iter().map(|(choice, _)| choice).collect();
            Question { text, free_text: choices.is_empty(), choices, multiple: field["type"] == "array" }
        };
        (!fields.is_empty()).then(|| Ask::Questions { questions: fields.iter().enumerate().map(question).collect() })
    }

    pub fn reply(&self, answer: &Answer) -> Value {
        if answer.is_denial() {
            return json!({"action": "decline"});
        }
        let fill = |((name, field), picked): ((&String, &Value), &Vec<String>)| {
            let options = options(field);
            let mut values =
                picked.iter().map(|picked| match options.iter().find(|(choice, _)| choice.label == *picked) {
                    Some((_, value)) => value.clone(),
                    None if field["type"] == "number" || field["type"] == "integer" => {
                        picked.trim().parse().map_or_else(|_| json!(picked), Value::Number)
                    }
                    None => json!(picked),
                });
            (name.clone(), if field["type"] == "array" { values.collect() } else { values.next().unwrap_or_default() })
        };
        let content: Value = self.fields().into_iter().zip(&answer.answers).map(fill).collect();
        json!({"action": "accept", "content": content})
    }
}

/// Each choice with the value that stands for it.
fn options(field: &Value) -> Vec<(Choice, Value)> {
    let choice =
        |label: &str, description: &str| Choice { label: label.to_owned(), description: description.to_owned() };
    if field["type"] == "boolean" {
        return vec![(choice("Yes", ""), true.into()), (choice("No", ""), false.into())];
    }
    let field = field.get("items").unwrap_or(field);
    let titled = field["oneOf"].list().iter().chain(field["anyOf"].list()).map(|option| {
        let label = option["title"].filled().unwrap_or(option["const"].text());
        (choice(label, option["description"].text()), option["const"].clone())
    });
    titled.chain(field["enum"].list().iter().map(|value| (choice(&value.shown(), ""), value.clone()))).collect()
}
