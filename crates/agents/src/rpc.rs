//! The client's side of JSON-RPC, one message a line. Codex leaves out the `jsonrpc` field, so none is required.

use serde_json::{Value, json};

use crate::json::Lenient;

/// `C` tells what a call was for when its response comes.
pub struct Peer<C> {
    calls: Vec<(u64, C)>,
    made: u64,
}

pub enum Message<C> {
    /// The result, or the error object.
    Response(C, Result<Value, Value>),
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
}

impl<C> Default for Peer<C> {
    fn default() -> Self {
        Self { calls: Vec::new(), made: 0 }
    }
}

impl<C> Peer<C> {
    /// The line that makes the call.
    pub fn call(&mut self, purpose: C, method: &str, params: Value) -> Value {
        self.made += 1;
        self.calls.push((self.made, purpose));
        json!({"jsonrpc": "2.0", "id": self.made, "method": method, "params": params})
    }

    pub fn awaits(&self, purpose: impl Fn(&C) -> bool) -> bool {
        self.calls.iter().any(|(_, call)| purpose(call))
    }

    /// `None` for anything but a request, a notification or the response to an open call.
    pub fn read(&mut self, line: &str) -> Option<Message<C>> {
        let mut message: serde_json::Map<_, _> = serde_json::from_str(line).ok()?;
        let mut take = |key| message.remove(key).unwrap_or_default();
        let (id, params) = (take("id"), take("params"));
        // The two sides number their calls separately, so only `method` tells a request from a response.
        match take("method") {
            Value::String(method) if id.is_null() => Some(Message::Notification { method, params }),
            Value::String(method) => Some(Message::Request { id, method, params }),
            _ => {
                let (_, purpose) = self.calls.remove(self.calls.iter().position(|(made, _)| id == *made)?);
                let error = take("error");
                Some(Message::Response(purpose, if error.is_null() { Ok(take("result")) } else { Err(error) }))
            }
        }
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn response(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn unsupported(id: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
}

/// An error object in words.
pub fn complaint(error: &Value) -> String {
    let data = &error["data"];
    match data.filled().or(data["details"].filled()).or(data["code"].filled()) {
        Some(more) => format!("{} ({more})", error["message"].text()),
        None => error["message"].text().to_owned(),
    }
}

pub fn client_info() -> Value {
    json!({"name": "muster", "version": env!("CARGO_PKG_VERSION")})
}
