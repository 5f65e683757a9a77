//! Permissions, questions and allow rules.

use futures::{SinkExt, StreamExt};
use muster_model::{Ask, ClientMessage, Event, EventBody, Page, Project, Request, ServerMessage, TaskStatus};
use muster_testkit::{app::Database, on_both_databases};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::{Rig, flood_numbers};

on_both_databases!(
    the_first_answer_wins_and_must_fit_the_question,
    always_allow_adds_a_rule_for_that_command_alone,
    a_command_too_long_to_list_is_never_matched_by_a_rule_and_can_be_read_whole,
    a_phone_that_slept_through_500_events_and_a_request_misses_nothing,
);

async fn the_first_answer_wins_and_must_fit_the_question(database: Database) {
    let rig = Rig::start(database).await;
    let task = rig.submit("run: make\nask: Which colour? | Red | Blue\nrun: never answered").await;
    let permission = rig.app.request(task.id).await;
    rig.app.answer(&permission, json!({"answers": [["Red"]]})).await.refused(400, Some("decision"));
    rig.app.answer(&permission, json!({"decision": "maybe"})).await.refused(400, Some("decision"));
    rig.app.answer(&permission, json!({"decision": "deny"})).await.ok::<Value>();
    rig.app.answer(&permission, json!({"decision": "allow"})).await.refused(409, None);

    let question = rig.app.request(task.id).await;
    for bad in [json!({"decision": "allow"}), json!({"answers": [["Red", "Blue"]]}), json!({"answers": [[" "]]})] {
        rig.app.answer(&question, bad).await.refused(400, Some("answers"));
    }
    rig.app.answer(&question, json!({"answers": [["Blue"]]})).await.ok::<Value>();

    let last = rig.app.request(task.id).await;
    assert_eq!(rig.app.said(task.runs[0].id).await, "deniedBlue");
    rig.app.act(task.id, "cancel").await;
    assert_eq!(rig.app.get("/requests").await.ok::<Page<Request>>().items, []);
    rig.app.answer(&last, json!({"decision": "allow"})).await.refused(409, None);
}

async fn always_allow_adds_a_rule_for_that_command_alone(database: Database) {
    let rig = Rig::start(database).await;
    let asked_then = async |task_id, command: &str, decision: &str| {
        let request = rig.app.request(task_id).await;
        assert!(matches!(&request.ask, Ask::Command { command: asked, .. } if asked == command), "{request:?}");
        rig.app.answer(&request, json!({"decision": decision})).await
    };
    let first = rig.submit("run: cargo test\nrun: make\nrun: make\nrun: cargo  test").await;
    asked_then(first.id, "cargo test", "allow_always").await.ok::<Value>();
    asked_then(first.id, "make", "allow_for_task").await.ok::<Value>();
    assert_eq!(rig.app.settled(first.id).await.status, TaskStatus::Done);
    assert_eq!(rig.app.get(&format!("/projects/{}", rig.project.id)).await.ok::<Project>().allow_rules, ["cargo test"]);

    let second = rig.submit("run: cargo test\nrun: cargo test; other\nrun: make").await;
    asked_then(second.id, "cargo test; other", "allow_always").await.refused(400, Some("decision"));
    asked_then(second.id, "cargo test; other", "deny").await.ok::<Value>();
    asked_then(second.id, "make", "allow").await.ok::<Value>();
    rig.app.settled(second.id).await;
    assert_eq!(rig.app.said(second.runs[0].id).await, "alloweddeniedallowed");
}

async fn a_command_too_long_to_list_is_never_matched_by_a_rule_and_can_be_read_whole(database: Database) {
    let rig = Rig::start(database).await;
    let ruled = json!({"path": rig.project.path, "allow_rules": ["echo *"]});
    rig.app.send(reqwest::Method::PUT, &format!("/projects/{}", rig.project.id), Some(ruled)).await.ok::<Project>();
    let command = format!("echo {}; other", "a ".repeat(20_000));
    let listed = rig.app.request(rig.submit(&format!("run: {command}")).await.id).await;
    let whole: Request = rig.app.get(&format!("/requests/{}", listed.id)).await.ok();

    assert!(matches!(listed.ask, Ask::Command { command, .. } if command.ends_with('…')));
    assert!(matches!(whole.ask, Ask::Command { command: asked, .. } if asked == command));
}

async fn a_phone_that_slept_through_500_events_and_a_request_misses_nothing(database: Database) {
    let rig = Rig::start(database).await;
    let task = rig.submit("say: awake\nwait: ../asleep\nflood: 500\nrun: deploy\nsay: finished").await;
    let run_id = task.runs[0].id;
    let mut seen: Vec<Event> = Vec::new();
    let mut watch_until = async |end: fn(&EventBody) -> bool| {
        let mut socket = rig.app.socket().await;
        let watch = ClientMessage::Watch { run_id, after: seen.last().map_or(0, |event| event.seq) };
        socket.send(Message::text(serde_json::to_string(&watch).unwrap())).await.unwrap();
        while !seen.iter().any(|event| end(&event.body)) {
            let message = socket.next().await.unwrap().unwrap().into_data();
            if let ServerMessage::Events { events, .. } = serde_json::from_slice(&message).unwrap() {
                seen.extend(events);
            }
        }
    };
    watch_until(|body| matches!(body, EventBody::Text { .. })).await;
    rig.app.touch("asleep");
    let request = rig.app.request(task.id).await;

    watch_until(|body| matches!(body, EventBody::Request { .. })).await;
    rig.app.answer(&request, json!({"decision": "allow"})).await.ok::<Value>();
    watch_until(|body| matches!(body, EventBody::Usage { .. })).await;

    assert_eq!(flood_numbers(&seen), (1..=500).collect::<Vec<_>>());
    assert_eq!(seen, rig.app.events(run_id).await);
}

#[tokio::test]
async fn tabs_that_stop_reading_hold_up_nobody() {
    let rig = Rig::start(Database::Sqlite).await;
    let mut runs = Vec::new();
    for _ in 0..3 {
        runs.push(rig.run("flood: 25000").await.runs[0].id);
    }
    let mut asleep = Vec::new();
    for _ in 0..8 {
        let mut socket = rig.app.socket().await;
        for &run_id in &runs {
            socket
                .send(Message::text(serde_json::to_string(&ClientMessage::Watch { run_id, after: 0 }).unwrap()))
                .await
                .unwrap();
        }
        asleep.push(socket);
    }
    // Long enough for their buffers to fill.
    assert_eq!(rig.run("flood: 2000 1000").await.status, TaskStatus::Done);
}
