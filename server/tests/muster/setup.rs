//! Projects and agents.

use std::fs;

use muster_model::{Agent, Backend, Page, Project, Run, RunStatus, TaskStatus};
use muster_testkit::{
    app::{App, Database, Launch, eventually, program},
    on_both_databases,
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::Rig;

on_both_databases!(
    a_projects_folder_is_checked_and_taken_as_people_type_it,
    an_agents_input_is_checked_and_a_change_is_effective_at_once,
    deleting_an_agent_keeps_its_history,
    a_trial_runs_even_when_every_slot_is_taken,
);

async fn a_projects_folder_is_checked_and_taken_as_people_type_it(database: Database) {
    let app = App::start(database).await;
    fs::create_dir(app.path("home/Café shop")).unwrap();
    app.touch("file");
    let project: Project = app
        .post("/projects", json!({"path": " \"~/Café shop/\"\r\n", "allow_rules": ["ls *\r", "", "ls *"]}))
        .await
        .ok();
    assert_eq!((project.name.as_str(), project.max_runs), ("Café shop", 1));
    assert_eq!((project.path.into(), project.allow_rules), (app.path("home/Café shop"), vec!["ls *".to_owned()]));

    let refusals = [
        (json!(""), "Choose a folder"),
        (json!("shop"), "full path"),
        (json!(app.path("missing")), "no folder at"),
        (json!(app.path("file")), "is a file"),
        (json!(app.path("data")), "data folder"),
        (json!("~/Café shop/../Café shop"), "already the project"),
    ];
    for (path, cause) in refusals {
        let detail = app.post("/projects", json!({"name": "x", "path": path})).await.refused(400, Some("path"));
        assert!(detail.contains(cause), "{detail}");
    }
    app.post("/projects", json!({"path": "~", "allow_rules": ["ls; rm"]})).await.refused(400, Some("allow_rules"));
    app.post("/projects", json!({"path": "~", "max_runs": 0})).await.refused(400, Some("max_runs"));
}

async fn an_agents_input_is_checked_and_a_change_is_effective_at_once(database: Database) {
    let rig = Rig::start(database).await;
    let app = &rig.app;
    assert_eq!((rig.agent.handle.as_str(), app.agent(json!({})).await.handle.as_str()), ("scripted", "scripted-2"));
    assert_eq!(app.agent(json!({"name": "审查员"})).await.handle, "agent");
    assert_eq!(app.agent(json!({"handle": " @Docs-Bot "})).await.handle, "docs-bot");
    let refusals = [
        ("name", json!({"name": " ", "backend": "claude"})),
        ("backend", json!({"name": "x", "backend": "clod"})),
        ("handle", json!({"name": "x", "backend": "claude", "handle": "SCRIPTED"})),
        ("handle", json!({"name": "x", "backend": "claude", "handle": "a/b"})),
        ("command", json!({"name": "x", "backend": "acp"})),
        ("permissions", json!({"name": "x", "backend": "acp", "command": "other", "permissions": "read_only"})),
        ("home_project_id", json!({"name": "x", "backend": "claude", "home_project_id": 99})),
        ("env", json!({"name": "x", "backend": "claude", "env": {"A=B": "c"}})),
        ("env", json!({"name": "x", "backend": "claude", "env": {"UNSET": null}})),
    ];
    for (field, body) in refusals {
        app.post("/agents", body).await.refused(400, Some(field));
    }
    assert_eq!(app.get("/agents").await.ok::<Page<Agent>>().items.len(), 4);

    for (env, seen) in [(json!({"A": "one", "B": "two"}), "one two"), (json!({"A": null}), "one ")] {
        let input = json!({"name": "Renamed", "backend": "claude", "command": program("scripted-agent"), "env": env});
        let reply = app.send(Method::PUT, &format!("/agents/{}", rig.agent.id), Some(input)).await;
        assert!(reply.ok::<Agent>().handle == "scripted" && !reply.text.contains("one"));
        rig.run("shell: printf '%s %s' \"$A\" \"$B\" > seen").await;
        assert_eq!(fs::read_to_string(app.path("work/seen")).unwrap(), seen);
    }
}

async fn deleting_an_agent_keeps_its_history(database: Database) {
    let rig = Rig::start(database).await;
    let url = format!("/agents/{}", rig.agent.id);
    let task = rig.begin("", "wait: ../go").await;
    rig.app.delete(&url).await.refused(409, None);
    rig.app.touch("go");
    rig.app.settled(task.id).await;

    assert_eq!(rig.app.delete(&url).await.status, 204);
    rig.app.get(&url).await.refused(404, None);
    assert_eq!(
        (rig.app.task(task.id).await.status, rig.app.said(task.runs[0].id).await),
        (TaskStatus::Done, "begun".into())
    );
    rig.app.post(&format!("/tasks/{}/messages", task.id), json!({"text": "more"})).await.refused(409, None);
    rig.app.post("/tasks", rig.new_task("x", json!({}))).await.refused(400, Some("agent_id"));
    assert_eq!(rig.app.agent(json!({})).await.handle, rig.agent.handle);
}

async fn a_trial_runs_even_when_every_slot_is_taken(database: Database) {
    let rig = Rig::start(database).await;
    rig.app.settings(json!({"max_runs": 1})).await;
    rig.begin("", "stall").await;
    let trial: Run = rig.app.post(&format!("/agents/{}/test", rig.agent.id), json!({})).await.ok();
    let ended = async || {
        Some(rig.app.get(&format!("/runs/{}", trial.id)).await.ok::<Run>()).filter(|run| run.finished_at.is_some())
    };
    assert_eq!(eventually("the trial", ended).await.status, RunStatus::Succeeded);
}

#[tokio::test]
async fn the_first_start_makes_an_agent_for_each_installed_cli() {
    let launch = Launch::new(None).with("MUSTER_DISCOVER_AGENTS", true).with("PATH", "/nowhere");
    let bin = launch.root.join("home/.local/bin");
    fs::create_dir_all(&bin).unwrap();
    ["codex", "opencode"].iter().for_each(|name| crate::write_program(&bin.join(name), "exit 1"));
    let mut app = App::launch(launch);
    let found = async |app: &App| {
        let agents = app.get("/agents").await.ok::<Page<Agent>>().items;
        agents.into_iter().map(|agent| (agent.handle, agent.backend, agent.args)).collect::<Vec<_>>()
    };
    let opencode = ("opencode".to_owned(), Backend::Acp, vec!["acp".to_owned()]);
    assert_eq!(found(&app).await, [("codex".to_owned(), Backend::Codex, vec![]), opencode.clone()]);
    assert_eq!(app.get("/agents/1/status").await.ok::<Value>()["readiness"], "broken");

    app.delete("/agents/1").await;
    app.restart(async |_| {}).await;
    assert_eq!(found(&app).await, [opencode], "a deleted agent stays deleted");
}
