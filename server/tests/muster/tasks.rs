//! A task's life through the API.

use muster_model::{Attachment, EventBody, Page, RunCause, RunStatus, SearchHit, Task, TaskStatus, WaitReason, limits};
use muster_testkit::{
    app::{Database, Reply},
    on_both_databases,
};
use reqwest::Method;
use serde_json::json;

use crate::{Rig, report, statuses};

on_both_databases!(
    a_task_runs_to_its_result,
    a_follow_up_continues_the_conversation,
    bad_input_is_refused_at_its_field,
    the_backlog_is_edited_ordered_and_started,
    images_reach_the_agent_and_go_with_their_last_task,
    deleting_a_running_task_stops_its_agent_first,
    an_undelivered_message_can_be_withdrawn,
    lists_are_paged_and_filtered,
    search_finds_parts_of_words_in_any_script_and_case,
);

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

async fn a_task_runs_to_its_result(database: Database) {
    let rig = Rig::start(database).await;
    let task = rig
        .run("\u{feff}Write the notes\r\nthink: Easy.\r\nplan: Write | Tell\nwrite: notes.md | hello\nsay: All done.")
        .await;

    assert_eq!((task.status, task.result.as_deref(), &task.error), (TaskStatus::Done, Some("All done."), &None));
    assert_eq!(
        (task.title.as_str(), task.waiting, statuses(&task)),
        ("Write the notes", None, vec![RunStatus::Succeeded])
    );
    assert_eq!(task.usage.map(|usage| (usage.tokens(), usage.cost_micros)), Some((120, Some(10_000))));
    assert_eq!(std::fs::read_to_string(rig.app.path("work/notes.md")).unwrap(), "hello");

    let events = rig.app.events(task.runs[0].id).await;
    assert!(matches!(&events[0].body, EventBody::Thinking { text, .. } if text == "Easy."));
    assert!(
        events.iter().any(|event| matches!(&event.body, EventBody::FileEdit { diff, .. } if diff.contains("+hello")))
    );
    let mut stream = rig.app.stream(task.runs[0].id, 1).await;
    for event in &events[1..] {
        assert_eq!(stream.next().await.as_ref(), Some(event));
    }
    assert_eq!(stream.next().await, None);
}

async fn a_follow_up_continues_the_conversation(database: Database) {
    let rig = Rig::start(database).await;
    let task = rig.run("say: First.").await;
    rig.app.message(task.id, "report").await;
    let task = rig.app.settled(task.id).await;

    assert_eq!(report(&task), json!({"prompt": "report", "images": 0, "resumed": true}));
    assert_eq!(task.runs.iter().map(|run| run.cause).collect::<Vec<_>>(), [RunCause::Prompt, RunCause::FollowUp]);
    assert_eq!((task.prompt.as_str(), task.usage.map(|usage| usage.tokens())), ("say: First.", Some(240)));

    let other = rig.app.agent(json!({"name": "Other"})).await;
    rig.app.patch(&format!("/tasks/{}", task.id), json!({"agent_id": other.id})).await.ok::<Task>();
    rig.app.message(task.id, "report").await;
    let told = report(&rig.app.settled(task.id).await);
    assert!(told["resumed"] == false && told["prompt"].as_str().unwrap().contains("> First."), "{told}");
}

async fn bad_input_is_refused_at_its_field(database: Database) {
    let Rig { app, project, agent } = &Rig::start(database).await;
    let (project, agent) = (project.id, agent.id);
    let long = "x".repeat(limits::PROMPT_BYTES + 1);
    let tasks = [
        ("prompt", json!({"project_id": project, "agent_id": agent, "prompt": " \r\n\u{3000}"})),
        ("prompt", json!({"project_id": project, "agent_id": agent, "prompt": long})),
        ("prompt", json!({"project_id": project, "agent_id": agent, "prompt": "a\0b"})),
        ("prompt", json!({"project_id": project, "agent_id": agent})),
        ("agent_id", json!({"project_id": project, "agent_id": 999, "prompt": "x"})),
        ("agent_id", json!({"project_id": project, "agent_id": "one", "prompt": "x"})),
        ("project_id", json!({"project_id": 999, "agent_id": agent, "prompt": "x"})),
        ("start_at", json!({"project_id": project, "agent_id": agent, "prompt": "x", "start_at": "2027-01-02 10:00"})),
        ("attachment_ids", json!({"project_id": project, "agent_id": agent, "prompt": "x", "attachment_ids": [7]})),
        ("promt", json!({"project_id": project, "agent_id": agent, "promt": "x"})),
    ];
    for (field, body) in tasks {
        app.post("/tasks", body).await.refused(400, Some(field));
    }
    assert_eq!(app.get("/tasks").await.ok::<Page<Task>>().items, []);

    app.get("/tasks?limit=1001").await.refused(400, Some("limit"));
    app.get("/tasks?after=x").await.refused(400, Some("after"));
    app.get("/tasks/x").await.refused(400, Some("id"));
    app.get("/tasks/9").await.refused(404, None);
    app.get("/nothing").await.refused(404, None);
    app.delete("/tasks").await.refused(405, None);
    Reply::of(app.api(Method::POST, "/tasks").body("{")).await.refused(400, None);
    Reply::of(app.api(Method::POST, "/attachments").body("<svg/>")).await.refused(400, Some("file"));
    let oversized = [PNG, &vec![0; limits::ATTACHMENT_BYTES]].concat();
    Reply::of(app.api(Method::POST, "/attachments").body(oversized)).await.refused(413, Some("file"));
}

async fn the_backlog_is_edited_ordered_and_started(database: Database) {
    let rig = Rig::start(database).await;
    let app = &rig.app;
    app.settings(json!({"max_runs": 1})).await;
    let blocker = rig.begin("", "wait: ../go").await;
    let mut ids = Vec::new();
    for name in ["a", "b", "c"] {
        let task: Task = app.post("/tasks", rig.new_task("draft", json!({"backlog": true}))).await.ok();
        assert_eq!((task.status, task.runs.len()), (TaskStatus::Backlog, 0));
        let prompt = format!("shell: printf {name} >> order");
        let task: Task =
            app.patch(&format!("/tasks/{}", task.id), json!({"prompt": prompt, "tags": [" #Bug"]})).await.ok();
        assert_eq!((task.title, task.tags), (prompt, vec!["bug".to_owned()]));
        assert_eq!(app.act(task.id, "start").await.waiting.map(|waiting| waiting.reason), Some(WaitReason::Slot));
        ids.push(task.id);
    }
    // Often enough to use up the room between two neighbours.
    for turn in 0..60 {
        let moved = json!({"lane": "queued", "before": ids[0]});
        app.post(&format!("/tasks/{}/move", ids[1 + turn % 2]), moved).await.ok::<Task>();
    }
    app.post(&format!("/tasks/{}/move", ids[0]), json!({"lane": "done"})).await.refused(400, Some("lane"));
    app.post(&format!("/tasks/{}/move", blocker.id), json!({"lane": "backlog"})).await.refused(409, None);
    app.patch(&format!("/tasks/{}", blocker.id), json!({"prompt": "other"})).await.refused(409, Some("prompt"));

    app.touch("go");
    app.settled(ids[0]).await;
    assert_eq!(std::fs::read_to_string(app.path("work/order")).unwrap(), "bca");
}

async fn images_reach_the_agent_and_go_with_their_last_task(database: Database) {
    let rig = Rig::start(database).await;
    let app = &rig.app;
    let image: Attachment = Reply::of(app.api(Method::POST, "/attachments?name=shot.jpg").body(PNG)).await.ok();
    assert_eq!(image.media_type, "image/png");
    let body = rig.new_task("report", json!({"attachment_ids": [image.id]}));
    let (task, fork): (Task, Task) = (app.post("/tasks", body.clone()).await.ok(), app.post("/tasks", body).await.ok());
    assert_eq!(report(&app.settled(task.id).await)["images"], 1);

    let url = format!("/attachments/{}", image.id);
    assert_eq!(app.delete(&format!("/tasks/{}", task.id)).await.status, 204);
    assert_eq!(app.get(&url).await.headers["content-type"], "image/png");
    assert_eq!(app.delete(&format!("/tasks/{}", fork.id)).await.status, 204);
    app.get(&url).await.refused(404, None);
}

async fn deleting_a_running_task_stops_its_agent_first(database: Database) {
    let rig = Rig::start(database).await;
    let task = rig.begin("", "stall").await;
    rig.app.delete(&format!("/projects/{}", rig.project.id)).await.refused(409, None);

    assert_eq!(rig.app.delete(&format!("/tasks/{}", task.id)).await.status, 204);
    assert!(!rig.app.launch.processes().iter().any(|(_, args)| args.contains("scripted-agent")));
    rig.app.get(&format!("/runs/{}/events", task.runs[0].id)).await.refused(404, None);
    rig.run("say: one more").await;
    assert_eq!(rig.app.delete(&format!("/projects/{}", rig.project.id)).await.status, 204);
    assert!(rig.app.path("work").is_dir());
}

async fn an_undelivered_message_can_be_withdrawn(database: Database) {
    let rig = Rig::start(database).await;
    let task = rig.run("say: First.").await;
    rig.app.settings(json!({"max_runs": 1})).await;
    rig.begin("", "stall").await;
    let message = rig.app.message(task.id, "say: Second.").await;
    assert_eq!(rig.app.task(task.id).await.status, TaskStatus::Queued);

    assert_eq!(rig.app.delete(&format!("/tasks/{}/messages/{}", task.id, message.id)).await.status, 204);
    let task = rig.app.task(task.id).await;
    assert_eq!((task.status, task.result.as_deref(), task.runs.len()), (TaskStatus::Done, Some("First."), 1));
}

async fn lists_are_paged_and_filtered(database: Database) {
    let rig = Rig::start(database).await;
    let done = rig.run("say: done").await;
    let long = "x".repeat(limits::PROMPT_BYTES);
    for _ in 0..9 {
        rig.app.post("/tasks", rig.new_task(&long, json!({"backlog": true}))).await.ok::<Task>();
    }
    let page = async |query: &str| {
        let page: Page<Task> = rig.app.get(&format!("/tasks?{query}")).await.ok();
        (page.items.iter().map(|task| task.id).collect::<Vec<_>>(), page.next)
    };
    assert_eq!(page("limit=2").await, (vec![1, 2], Some(2)));
    assert_eq!(page("limit=2&after=8").await, (vec![9, 10], None));
    assert_eq!(page("status=done").await, (vec![done.id], None));
    assert_eq!(page("limit=1000").await.1, Some(8), "long prompts end a page early");
}

async fn search_finds_parts_of_words_in_any_script_and_case(database: Database) {
    let rig = Rig::start(database).await;
    let first = rig.run("Fix parseHttpHeader\nÜber 100% \"sicher\"\nshell: true\nsay: 已修复登录页面").await;
    let second: Task =
        rig.app.post("/tasks", rig.new_task("Fix the docs", json!({"backlog": true, "tags": ["urgent"]}))).await.ok();
    rig.app.message(first.id, "say: a later zebra").await;
    rig.app.settled(first.id).await;
    let found = async |query: &str| {
        let hits: Page<SearchHit> = Reply::of(rig.app.api(Method::GET, "/search").query(&[("q", query)])).await.ok();
        hits.items.into_iter().map(|hit| (hit.card.id, hit.snippet)).collect::<Vec<_>>()
    };
    for query in ["HTTPHEAD", "üBER fix", "登录", "登录页面", "0%", "\"sicher", "ZEBRA", "#1"] {
        assert_eq!(found(query).await.iter().map(|(id, _)| *id).collect::<Vec<_>>(), [first.id], "{query}");
    }
    assert_eq!(found("zebra").await, [(first.id, "a later zebra".to_owned())]);
    assert_eq!(found("urgent").await, [(second.id, String::new())]);
    assert_eq!(found("fix").await.len(), 2);
    for query in ["", "_", "fix OR zzz", "docs zebra"] {
        assert_eq!(found(query).await, [], "{query}");
    }
}
