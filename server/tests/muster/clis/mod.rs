//! The pinned real CLIs, against the scripted model.

/// Makes a test for each CLI from every `async fn(Backend)` that it is given.
macro_rules! on_each_cli {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            on_each_cli!(@one $test, claude, Claude);
            on_each_cli!(@one $test, codex, Codex);
            on_each_cli!(@one $test, kimi, Kimi);
        }
    )*};
    (@one $test:ident, $name:ident, $backend:ident) => {
        #[tokio::test]
        async fn $name() {
            super::$test(muster_model::Backend::$backend).await;
        }
    };
}

mod capabilities;
mod failures;
mod permissions;
mod worktrees;

use std::{fs, path::PathBuf, process::Command};

use muster_model::{Agent, Ask, Backend, EventBody, Id, Page, Project, Request, Task, TaskStatus};
use muster_testkit::{
    app::{App, Launch, eventually},
    clis::Cli,
    model::ScriptedModel,
};
use serde_json::{Value, json};

/// A Muster with a git repository as its project, and one CLI ready to be its agent.
struct Stage {
    app: App,
    model: ScriptedModel,
    project: Project,
    backend: Backend,
    cli: Cli,
}

impl Stage {
    async fn start(backend: Backend) -> Self {
        let app = App::launch(Launch::new(None).with_own_temp_dir());
        app.settings(json!({"max_retries": 0})).await;
        let model = ScriptedModel::start().await.unwrap();
        let project = app.project("work", 1).await;
        let git = Command::new("git").args(["init", "-q", &project.path]).env("HOME", app.path("home")).status();
        assert!(git.unwrap().success());
        let cli = Cli::scripted(backend, &app.path("home"), &model.url).unwrap();
        Self { app, model, project, backend, cli }
    }

    fn agent_input(&self, mut fields: Value) -> Value {
        (fields["name"], fields["backend"]) = (json!("Real"), json!(self.backend));
        (fields["command"], fields["env"]) = (json!(self.cli.command), json!(self.cli.env));
        fields
    }

    async fn agent(&self, fields: Value) -> Agent {
        self.app.post("/agents", self.agent_input(fields)).await.ok()
    }

    /// Makes an agent with `fields`, and gives it a task.
    async fn submit(&self, fields: Value, prompt: &str) -> Task {
        self.app.submit(&self.project, &self.agent(fields).await, prompt).await
    }

    /// Waits for a task to succeed, and returns its result.
    async fn result(&self, task: &Task) -> String {
        let task = self.app.settled(task.id).await;
        assert_eq!(task.status, TaskStatus::Done, "{task:#?}");
        task.result.unwrap()
    }

    async fn follow_up(&self, task: &Task, text: &str) -> Task {
        let runs = self.app.task(task.id).await.runs.len();
        self.app.message(task.id, text).await;
        self.app.task_when(task.id, |task| task.runs.len() > runs).await;
        self.app.settled(task.id).await
    }

    /// Waits for the next request and answers it.
    async fn answer(&self, task: &Task, answer: Value) -> Ask {
        let request = self.app.request(task.id).await;
        assert!(self.app.answer(&request, answer).await.status < 300);
        request.ask
    }

    /// Denies every request until the task has succeeded, and returns the command or paths of each.
    async fn deny_all(&self, task: &Task) -> Vec<String> {
        let mut asked = Vec::new();
        eventually("the task to end", async || {
            for request in self.app.get("/requests").await.ok::<Page<Request>>().items {
                assert!(self.app.answer(&request, json!({"decision": "deny"})).await.status < 300);
                asked.push(match request.ask {
                    Ask::Command { command, .. } => command,
                    Ask::Edit { paths, .. } => paths.concat(),
                    other => panic!("{other:?}"),
                });
            }
            (!self.app.task(task.id).await.status.can_cancel()).then_some(())
        })
        .await;
        self.result(task).await;
        asked
    }

    /// A run's log, in which every line was understood.
    async fn log(&self, run_id: Id) -> Vec<EventBody> {
        let log: Vec<_> = self.app.events(run_id).await.into_iter().map(|event| event.body).collect();
        assert!(!log.iter().any(|event| matches!(event, EventBody::Unknown { .. })), "{log:#?}");
        log
    }

    fn file(&self, name: &str) -> PathBuf {
        self.app.path("work").join(name)
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.file(name)).ok()
    }
}
