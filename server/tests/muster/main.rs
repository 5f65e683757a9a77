//! Tests through the real `muster` program, as one binary so that they link once.

mod access;
mod clis;
mod engine;
mod git;
mod queue;
mod requests;
mod restarts;
mod runs;
mod setup;
mod tasks;

use muster_model::{Agent, Event, EventBody, Project, RunStatus, Task};
use muster_testkit::app::{App, Database};
use serde_json::{Value, json};

/// A Muster with one project and one scripted agent.
struct Rig {
    app: App,
    project: Project,
    agent: Agent,
}

impl Rig {
    async fn start(database: Database) -> Self {
        Self::around(App::start(database).await).await
    }

    async fn around(app: App) -> Self {
        Self { project: app.project("work", 1000).await, agent: app.agent(json!({})).await, app }
    }

    async fn submit(&self, prompt: &str) -> Task {
        self.app.submit(&self.project, &self.agent, prompt).await
    }

    async fn run(&self, prompt: &str) -> Task {
        self.app.settled(self.submit(prompt).await.id).await
    }

    /// Submits a task and waits until its agent has reached `then`.
    async fn begin(&self, first: &str, then: &str) -> Task {
        let task = self.submit(&format!("{first}\nsay: begun\n{then}")).await;
        self.app.until_said(task.runs[0].id, "begun").await;
        task
    }

    /// The body of a new task.
    fn new_task(&self, prompt: &str, fields: Value) -> Value {
        let mut task = fields;
        (task["project_id"], task["agent_id"], task["prompt"]) =
            (self.project.id.into(), self.agent.id.into(), prompt.into());
        task
    }
}

fn statuses(task: &Task) -> Vec<RunStatus> {
    task.runs.iter().map(|run| run.status).collect()
}

/// What the scripted agent's `report` step said.
fn report(task: &Task) -> Value {
    serde_json::from_str(task.result.as_deref().unwrap_or_default()).unwrap_or_else(|_| panic!("no report: {task:#?}"))
}

/// The numbers of the lines that the scripted agent's `flood` step printed.
fn flood_numbers(events: &[Event]) -> Vec<u32> {
    let numbers = events.iter().filter_map(|event| match &event.body {
        EventBody::Text { text, .. } => text.split(' ').next()?.parse().ok(),
        _ => None,
    });
    numbers.collect()
}

/// Written by a shell: a file that this process had open for writing could be busy when another test's child runs it.
fn write_program(path: &std::path::Path, script: &str) {
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#;
    assert!(std::process::Command::new("sh").args(["-c", write]).arg(path).arg(script).status().unwrap().success());
}

/// How many runs still have a spool.
fn spools(app: &App) -> usize {
    let found = std::process::Command::new("find").arg(app.path("data")).args(["-name", "spool"]).output().unwrap();
    String::from_utf8_lossy(&found.stdout).lines().count()
}
