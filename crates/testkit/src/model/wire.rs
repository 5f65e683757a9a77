//! A reply or a fault in each API's format. Every reply uses 60 fresh, 40 cached and 20 output tokens.

use std::time::Duration;

use axum::{
    Json,
    http::StatusCode,
    response::{AppendHeaders, IntoResponse, Response, sse::Event},
};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Api, LIMIT_RESETS_AT,
    script::{Fault, Reply},
};

pub enum Frame {
    Event(Event),
    Pause(Duration),
}

#[derive(Default)]
struct Frames(Vec<Frame>);

impl Frames {
    fn push(&mut self, data: Value) {
        let event = data["type"].as_str().map_or_else(Event::default, |name| Event::default().event(name));
        self.0.push(Frame::Event(event.data(data.to_string())));
    }

    fn words(&mut self, reply: &Reply, delta: impl Fn(&str) -> Value) {
        for (pause, word) in &reply.text {
            self.0.extend((!pause.is_zero()).then_some(Frame::Pause(*pause)));
            self.push(delta(word));
        }
    }

    fn stall(&mut self, reply: &Reply) {
        self.0.extend(reply.stalls.then_some(Frame::Pause(Duration::MAX)));
    }
}

pub fn frames(api: Api, model: &Value, reply: Reply) -> Vec<Frame> {
    let mut frames = Frames::default();
    let id = &Uuid::new_v4().simple().to_string()[..12];
    match api {
        Api::Messages => messages(&mut frames, id, model, &reply),
        Api::Responses => responses(&mut frames, id, &reply),
        Api::Chat => chat(&mut frames, id, model, &reply),
    }
    frames.0
}

fn messages(frames: &mut Frames, id: &str, model: &Value, reply: &Reply) {
    let usage = json!({"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 20});
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": [],
        "usage": usage,
    });
    frames.push(json!({"type": "message_start", "message": message}));
    let start =
        |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u8, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let stop = |index: u8| json!({"type": "content_block_stop", "index": index});
    let mut index = 0;
    if !reply.thinking.is_empty() {
        frames.push(start(index, json!({"type": "thinking", "thinking": "", "signature": ""})));
        frames.push(delta(index, json!({"type": "thinking_delta", "thinking": reply.thinking})));
        frames.push(delta(index, json!({"type": "signature_delta", "signature": "c2NyaXB0ZWQ="})));
        frames.push(stop(index));
        index += 1;
    }
    if !reply.text.is_empty() {
        frames.push(start(index, json!({"type": "text", "text": ""})));
        frames.words(reply, |word| delta(index, json!({"type": "text_delta", "text": word})));
        frames.push(stop(index));
        index += 1;
    }
    frames.stall(reply);
    if let Some(call) = &reply.call {
        let block = json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": call.name, "input": {}});
        frames.push(start(index, block));
        frames.push(delta(index, json!({"type": "input_json_delta", "partial_json": call.input.to_string()})));
        frames.push(stop(index));
    }
    let stop_reason = if reply.call.is_some() { "tool_use" } else { "end_turn" };
    frames.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}));
    frames.push(json!({"type": "message_stop"}));
}

fn responses(frames: &mut Frames, id: &str, reply: &Reply) {
    let added = |item: &Value| json!({"type": "response.output_item.added", "item": item});
    let done = |item: Value| json!({"type": "response.output_item.done", "item": item});
    frames.push(json!({"type": "response.created", "response": {"id": format!("resp_{id}")}}));
    if !reply.thinking.is_empty() {
        let mut item = json!({"type": "reasoning", "id": format!("rs_{id}"), "summary": []});
        frames.push(added(&item));
        let kind = "response.reasoning_summary_text.delta";
        frames.push(json!({"type": kind, "item_id": item["id"], "summary_index": 0, "delta": reply.thinking}));
        item["summary"] = json!([{"type": "summary_text", "text": reply.thinking}]);
        frames.push(done(item));
    }
    if !reply.text.is_empty() {
        let mut item = json!({"type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": []});
        frames.push(added(&item));
        frames.words(reply, |word| json!({"type": "response.output_text.delta", "item_id": item["id"], "delta": word}));
        let text: String = reply.text.iter().map(|(_, word)| word.as_str()).collect();
        item["content"] = json!([{"type": "output_text", "text": text}]);
        frames.push(done(item));
    }
    frames.stall(reply);
    if let Some(call) = &reply.call {
        let (kind, key, input) = match &call.input {
            Value::String(text) => ("custom_tool_call", "input", text.clone()),
            object => ("function_call", "arguments", object.to_string()),
        };
        frames.push(done(json!({"type": kind, "call_id": format!("call_{id}"), "name": call.name, key: input})));
    }
    let usage = json!({
        "input_tokens": 100, "input_tokens_details": {"cached_tokens": 40}, "output_tokens": 20, "total_tokens": 120,
    });
    frames.push(json!({"type": "response.completed", "response": {"id": format!("resp_{id}"), "usage": usage}}));
}

fn chat(frames: &mut Frames, id: &str, model: &Value, reply: &Reply) {
    let chunk = |delta: Value| {
        let choices = json!([{"index": 0, "delta": delta}]);
        json!({"id": id, "object": "chat.completion.chunk", "model": model, "choices": choices})
    };
    frames.push(chunk(json!({"role": "assistant"})));
    if !reply.thinking.is_empty() {
        frames.push(chunk(json!({"reasoning_content": reply.thinking})));
    }
    frames.words(reply, |word| chunk(json!({"content": word})));
    frames.stall(reply);
    if let Some(call) = &reply.call {
        let function = json!({"name": call.name, "arguments": call.input.to_string()});
        let call = json!({"index": 0, "id": format!("call_{id}"), "type": "function", "function": function});
        frames.push(chunk(json!({"tool_calls": [call]})));
    }
    let mut last = chunk(json!({}));
    last["choices"][0]["finish_reason"] = if reply.call.is_some() { "tool_calls" } else { "stop" }.into();
    last["usage"] = json!({
        "prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 40}, "completion_tokens": 20,
        "total_tokens": 120,
    });
    frames.push(last);
    frames.0.push(Frame::Event(Event::default().data("[DONE]")));
}

pub fn error(api: Api, fault: Fault) -> Response {
    let mut headers = Vec::new();
    let (status, code, message) = match (fault, api) {
        (Fault::Status(status), _) => (status, "scripted_error", "A scripted fault."),
        (Fault::Context, Api::Messages) => {
            (400, "invalid_request_error", "prompt is too long: 3000000 tokens > 1000000 maximum")
        }
        (Fault::Context, _) => (400, "context_length_exceeded", "This is over the model's maximum context length."),
        (Fault::Limit, Api::Chat) => (429, "insufficient_quota", "You exceeded your current quota."),
        (Fault::Limit, _) => {
            headers = vec![
                ("anthropic-ratelimit-unified-status", "rejected".to_owned()),
                ("anthropic-ratelimit-unified-representative-claim", "five_hour".to_owned()),
                ("anthropic-ratelimit-unified-reset", LIMIT_RESETS_AT.to_string()),
                ("x-codex-primary-used-percent", "100".to_owned()),
                ("x-codex-primary-window-minutes", "300".to_owned()),
                ("x-codex-primary-reset-at", LIMIT_RESETS_AT.to_string()),
            ];
            (429, "usage_limit_reached", "The usage limit is reached.")
        }
    };
    let body = json!({"type": "error", "error": {"type": code, "code": code, "message": message}});
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
    (status, AppendHeaders(headers), Json(body)).into_response()
}
