use muster_model::{Ask, Backend, EventBody, Permissions};
use serde_json::{Value, json};

use crate::run::{Run, picked, setup, succeeded};

fn start(permissions: Permissions) -> Run {
    let mut run = Run::start(&setup(Backend::Codex, permissions), "hello");
    run.respond("initialize", json!({}));
    run.respond("account/read", json!({}));
    run.respond("thread/start", json!({"thread": {"id": "ours"}}));
    run.respond("turn/start", json!({"turn": {"id": "1"}}));
    run
}

fn complete(run: &mut Run, thread: &str) {
    run.notify("turn/completed", json!({"threadId": thread, "turn": {"status": "completed"}}));
}

#[test]
fn a_message_that_misses_its_turn_starts_the_next_one() {
    let mut run = start(Permissions::Edit);
    run.steer(7, "more");
    complete(&mut run, "ours");
    assert_eq!((run.events(), run.outcome()), (vec![], None));
    assert_eq!(run.last_sent()["params"]["input"][0]["text"], "more");
    run.respond("turn/start", json!({"turn": {"id": "2"}}));
    complete(&mut run, "ours");
    assert_eq!((run.events(), run.outcome()), (vec![EventBody::Steered { message_id: 7 }], succeeded("")));
}

#[test]
fn a_message_taken_as_the_turn_ends_still_gets_a_reply() {
    let mut run = start(Permissions::Edit);
    run.steer(7, "more");
    let item = json!({"type": "userMessage", "clientId": run.last_sent()["params"]["clientUserMessageId"]});
    run.notify("item/started", json!({"item": item}));
    complete(&mut run, "ours");
    assert_eq!((run.events(), run.outcome()), (vec![EventBody::Steered { message_id: 7 }], None));
    assert_eq!(run.calls("turn/start").len(), 2);
}

#[test]
fn a_subagent_neither_speaks_for_the_run_nor_ends_it() {
    let mut run = start(Permissions::Edit);
    run.notify("item/agentMessage/delta", json!({"threadId": "theirs", "delta": "psst"}));
    complete(&mut run, "theirs");
    assert_eq!((run.events(), run.outcome()), (vec![], None));
}

#[test]
fn a_blocking_question_goes_to_a_person_even_with_full_access() {
    let mut run = start(Permissions::Full);
    let questions = json!([{"id": "colour", "question": "Which?", "options": [{"label": "Red"}]}]);
    run.hear(json!({"id": 1, "method": "item/tool/requestUserInput", "params": {"questions": questions}}));
    run.answer("1", picked(&[&["Red"]]));
    assert_eq!(run.last_sent()["result"], json!({"answers": {"colour": {"answers": ["Red"]}}}));
}

#[test]
fn only_a_plain_command_in_the_workspace_can_match_a_rule() {
    let rule = |key: &str, value: Value| {
        let mut run = start(Permissions::Edit);
        let params = json!({"command": "/bin/bash -lc 'make test'", key: value});
        run.hear(json!({"id": 0, "method": "item/commandExecution/requestApproval", "params": params}));
        Ask::rule(&run.asks()[0])
    };
    assert_eq!(rule("cwd", json!("/work")).as_deref(), Some("make test"));
    assert_eq!(rule("cwd", json!("/elsewhere")), None);
    assert_eq!(rule("networkApprovalContext", json!({"host": "example.com"})), None);
    assert_eq!(rule("kind", json!("writeStdin")), None);
}
