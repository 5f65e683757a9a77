//! Tolerant reading of JSON: a field that is missing, or of another type, reads as empty.

use serde_json::Value;

const INDENTED_BYTES: usize = 16 * 1024;

pub trait Lenient {
    fn text(&self) -> &str;
    fn list(&self) -> &[Value];
    /// A count, never negative.
    fn count(&self) -> i64;
    /// The text, unless it is empty.
    fn filled(&self) -> Option<&str> {
        Some(self.text()).filter(|text| !text.is_empty())
    }
    /// For a person to read: text as it is, anything else as indented JSON.
    fn shown(&self) -> String;
    /// The non-empty texts under `key` in a list of objects.
    fn texts(&self, key: &str) -> Vec<String> {
        self.list().iter().filter_map(|item| item[key].filled()).map(str::to_owned).collect()
    }
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn list(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn count(&self) -> i64 {
        self.as_i64().unwrap_or(0).max(0)
    }

    fn shown(&self) -> String {
        match self {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            // Indenting can make deeply nested JSON a hundred times larger.
            other => Some(other.to_string())
                .filter(|compact| compact.len() > INDENTED_BYTES)
                .unwrap_or_else(|| format!("{other:#}")),
        }
    }
}
