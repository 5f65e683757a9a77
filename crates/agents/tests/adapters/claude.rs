use muster_agents::{Input, Output, Setup};
use muster_model::{Answer, Backend, Decision, EventBody, FailureKind, Outcome, Permissions, limits};
use serde_json::{Value, json};

use crate::run::{Run, setup, succeeded, text};

fn start() -> Run {
    Run::start(&setup(Backend::Claude, Permissions::Edit), "hello")
}

fn delta(text: &str) -> Value {
    json!({"type": "stream_event", "event": {"type": "content_block_delta", "delta": {"text": text}}})
}

fn whole(id: Option<&str>, text: &str) -> Value {
    json!({"type": "assistant", "message": {"id": id, "content": [{"type": "text", "text": text}]}})
}

fn result(text: &str) -> Value {
    json!({"type": "result", "subtype": "success", "result": text})
}

fn permission(id: usize) -> Value {
    let request = json!({"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "make"}});
    json!({"type": "control_request", "request_id": id.to_string(), "request": request})
}

#[test]
fn text_is_logged_once_whether_or_not_it_was_streamed() {
    let mut run = start();
    for line in [delta("a"), delta("b"), whole(None, "ab"), whole(None, "c"), result("")] {
        run.hear(line);
    }
    assert_eq!(run.events(), [text(1, "a"), text(1, "b"), text(2, "c")]);
    assert_eq!(run.outcome(), succeeded("c"));
}

#[test]
fn a_reply_fetched_again_after_a_broken_stream_is_logged() {
    let mut run = start();
    run.hear(json!({"type": "stream_event", "event": {"type": "message_start", "message": {"id": "first"}}}));
    run.hear(delta("Hal"));
    run.hear(whole(Some("second"), "Whole"));
    assert_eq!(run.events(), [text(1, "Hal"), text(2, "Whole")]);
}

#[test]
fn a_version_that_cannot_steer_is_not_sent_an_early_message() {
    let mut run = start();
    run.steer(7, "more");
    run.hear(json!({"type": "system", "subtype": "init", "claude_code_version": "2.0.0"}));
    run.hear(result("first"));
    assert_eq!((run.last_sent()["uuid"].is_null(), run.outcome()), (true, succeeded("first")));
}

#[test]
fn a_result_does_not_end_the_run_while_a_message_waits() {
    for (state, taken) in [("started", true), ("discarded", false)] {
        let mut run = start();
        run.steer(7, "more");
        run.hear(json!({"type": "system", "subtype": "init"}));
        let lifecycle =
            |state| json!({"type": "command_lifecycle", "command_uuid": run.last_sent()["uuid"], "state": state});
        let (queued, settled) = (lifecycle("queued"), lifecycle(state));
        run.hear(queued);
        run.hear(result("first"));
        assert_eq!((run.events(), run.outcome()), (vec![], None));
        run.hear(settled);
        run.hear(result("second"));
        assert_eq!(run.events().contains(&EventBody::Steered { message_id: 7 }), taken);
        assert_eq!(run.outcome(), succeeded(if taken { "second" } else { "first" }));
    }
}

#[test]
fn background_work_holds_the_run_open_until_it_is_stopped() {
    let mut run = start();
    run.hear(json!({"type": "system", "subtype": "background_tasks_changed", "tasks": [{}]}));
    run.hear(result("started"));
    assert_eq!(run.outputs.last(), succeeded("started").map(Output::Lingering).as_ref());
    run.step(Input::Interrupt);
    assert_eq!(run.outcome(), Some(Outcome::Stopped));
}

#[test]
fn a_withdrawn_request_takes_no_answer() {
    let mut run = start();
    run.hear(permission(1));
    run.hear(json!({"type": "control_cancel_request", "request_id": "1"}));
    run.answer("1", Answer::decided(Decision::Allow));
    assert_eq!(run.events()[1..], [EventBody::RequestClosed { key: "1".into(), answer: None }]);
    assert_eq!(run.sent().len(), 1);
}

#[test]
fn requests_past_the_limit_are_denied() {
    let mut run = start();
    (0..=limits::OPEN_REQUESTS).for_each(|id| run.hear(permission(id)));
    assert_eq!(run.asks().len(), limits::OPEN_REQUESTS);
    assert_eq!(run.last_sent()["response"]["response"]["behavior"], "deny");
}

#[test]
fn the_role_stays_out_of_the_command_line_and_a_model_cannot_pass_for_a_flag() {
    let setup = Setup { role: "private words".into(), model: Some("--bare".into()), ..Setup::default() };
    let args = muster_agents::driver(&setup).0.args;
    assert!(!args.concat().contains("private words") && args.contains(&"--model=--bare".to_owned()));
}

#[test]
fn an_exit_at_start_is_explained_with_its_fix() {
    let (_, driver) = muster_agents::driver(&Setup::default());
    let failure = driver.explain_exit("Error: claude native binary not installed.\n").unwrap();
    assert_eq!(failure.kind, FailureKind::CliMissing);
    assert!(failure.message.contains("npm install -g @anthropic-ai/claude-code"));
    assert_eq!(driver.explain_exit("Segmentation fault"), None);
}
