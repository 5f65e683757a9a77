use muster_agents::{Input, Setup};
use muster_model::{Answer, Ask, Backend, Decision, EventBody, FailureKind, Outcome, Permissions};
use serde_json::{Value, json};

use crate::run::{Run, picked, setup, succeeded, text};

fn start(backend: Backend, permissions: Permissions) -> Run {
    let mut run = Run::start(&setup(backend, permissions), "hello");
    run.respond("initialize", json!({}));
    run.respond("session/new", json!({"sessionId": "one"}));
    run
}

fn say(run: &mut Run, text: &str) {
    run.notify(
        "session/update",
        json!({"update": {"sessionUpdate": "agent_message_chunk", "content": {"text": text}}}),
    );
}

fn ask(run: &mut Run, call: Value, kinds: &[&str]) {
    let option = |(index, kind)| json!({"optionId": index, "name": format!("Option {index}"), "kind": kind});
    let options: Value = kinds.iter().enumerate().map(option).collect();
    run.hear(
        json!({"id": 0, "method": "session/request_permission", "params": {"toolCall": call, "options": options}}),
    );
}

fn chosen(run: &Run) -> Value {
    run.last_sent()["result"]["outcome"]["optionId"].clone()
}

const USUAL: &[&str] = &["allow_always", "allow_once", "reject_once"];

#[test]
fn the_history_that_loading_replays_is_not_logged() {
    let mut run = Run::start(&Setup { resume: Some("one".into()), ..setup(Backend::Acp, Permissions::Edit) }, "hello");
    run.respond("initialize", json!({"agentCapabilities": {"loadSession": true}}));
    say(&mut run, "old");
    run.respond("session/load", Value::Null);
    say(&mut run, "new");
    run.respond("session/prompt", json!({"stopReason": "end_turn"}));
    assert_eq!((run.events(), run.outcome()), (vec![text(1, "new")], succeeded("new")));
}

#[test]
fn an_agent_that_cannot_load_a_session_refuses_to_resume() {
    let mut run = Run::start(&Setup { resume: Some("one".into()), ..setup(Backend::Acp, Permissions::Edit) }, "hello");
    run.respond("initialize", json!({}));
    assert!(matches!(run.outcome(), Some(Outcome::Failed { failure }) if failure.kind == FailureKind::ResumeRefused));
}

#[test]
fn a_title_is_never_a_command_and_always_is_passed_on_as_once() {
    let mut run = start(Backend::Acp, Permissions::Edit);
    ask(&mut run, json!({"kind": "execute", "title": "make test"}), USUAL);
    assert!(matches!(run.asks()[..], [Ask::Tool { .. }]));
    run.answer("1", Answer::decided(Decision::AllowAlways));
    assert_eq!(chosen(&run), 1);
}

#[test]
fn kimis_streamed_command_counts_only_if_its_request_names_the_same_one() {
    let content = |text: &str| json!([{"content": {"text": text}}]);
    for (requested, rule) in [("make", Some("make")), ("make clean", None)] {
        let mut run = start(Backend::Kimi, Permissions::Edit);
        let streamed = content(r#"{"command": "make"}"#);
        let update = json!({"sessionUpdate": "tool_call", "toolCallId": "a", "kind": "execute", "content": streamed});
        run.notify("session/update", json!({"update": update}));
        ask(&mut run, json!({"toolCallId": "a", "title": "Bash", "content": content(requested)}), USUAL);
        assert_eq!(run.asks()[0].rule().as_deref(), rule);
    }
}

#[test]
fn the_edit_level_answers_for_edits_in_the_workspace_only() {
    let mut run = start(Backend::Acp, Permissions::Edit);
    ask(&mut run, json!({"toolCallId": "a", "kind": "edit", "locations": [{"path": "/work/a"}]}), USUAL);
    assert_eq!((run.asks().len(), chosen(&run)), (0, json!(1)));
    ask(&mut run, json!({"toolCallId": "b", "kind": "move", "locations": [{"path": "a"}, {"path": "../a"}]}), USUAL);
    ask(&mut run, json!({"toolCallId": "c", "kind": "edit"}), USUAL);
    assert_eq!(run.asks().len(), 2);
}

#[test]
fn a_question_dressed_as_a_permission_goes_to_a_person_even_with_full_access() {
    let mut run = start(Backend::Acp, Permissions::Full);
    ask(&mut run, json!({"title": "Which?"}), &["allow_once", "allow_once", "reject_once"]);
    run.answer("1", picked(&[&["Option 1"]]));
    assert_eq!(chosen(&run), 1);
}

#[test]
fn a_form_is_filled_with_values_of_its_own_types() {
    let mut run = start(Backend::Acp, Permissions::Edit);
    let colours = json!([{"const": "r", "title": "Red"}, {"const": "b", "title": "Blue"}]);
    let fields = json!({
        "count": {"type": "integer"},
        "sure": {"type": "boolean"},
        "tags": {"type": "array", "items": {"anyOf": colours}},
    });
    run.hear(json!({"id": 0, "method": "elicitation/create", "params": {"requestedSchema": {"properties": fields}}}));
    run.answer("1", picked(&[&["3"], &["Yes"], &["Red", "Blue"]]));
    assert_eq!(run.last_sent()["result"]["content"], json!({"count": 3, "sure": true, "tags": ["r", "b"]}));
}

#[test]
fn the_reason_for_a_denial_follows_as_a_turn_where_the_agent_cannot_be_steered() {
    let mut run = start(Backend::Acp, Permissions::Edit);
    ask(&mut run, json!({"kind": "execute"}), USUAL);
    run.answer("1", Answer { message: Some("Use the script.".into()), ..Answer::decided(Decision::Deny) });
    assert_eq!(chosen(&run), 2);
    run.respond("session/prompt", json!({"stopReason": "end_turn"}));
    assert_eq!(run.outcome(), None);
    assert!(run.last_sent()["params"]["prompt"][0]["text"].as_str().unwrap().contains("Use the script."));
}

#[test]
fn a_message_that_kimi_hands_back_starts_the_next_turn() {
    let mut run = start(Backend::Kimi, Permissions::Edit);
    run.steer(7, "more");
    run.respond("session/prompt", json!({"stopReason": "end_turn"}));
    run.respond("_session/steering", json!({"outcome": "promptRequired"}));
    assert_eq!((run.events(), run.outcome()), (vec![], None));
    run.respond("session/prompt", json!({}));
    assert_eq!(run.last_sent()["params"]["prompt"][0]["text"], "more");
    assert_eq!(run.events(), [EventBody::Steered { message_id: 7 }]);
}

#[test]
fn stopping_answers_every_open_request() {
    let mut run = start(Backend::Acp, Permissions::Ask);
    ask(&mut run, json!({}), USUAL);
    run.step(Input::Interrupt);
    assert_eq!(run.last_sent()["result"]["outcome"]["outcome"], "cancelled");
    run.respond("session/prompt", json!({"stopReason": "cancelled"}));
    assert_eq!(run.outcome(), Some(Outcome::Stopped));
}
