//! The real `muster` program in a temporary folder, with an empty environment, driven through its REST API.

mod client;
mod process;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

pub use client::{EventStream, Reply};
use muster_model::{Agent, Event, Id, Page, Project, Request, Task};
pub use process::{Launch, Server, program};
use serde_json::{Value, json};

use crate::postgres;

/// Only a hang takes this long, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Database {
    Sqlite,
    Postgres,
}

impl Database {
    pub async fn url(self) -> Option<String> {
        match self {
            Self::Sqlite => None,
            Self::Postgres => Some(postgres::SHARED.database().await),
        }
    }
}

/// Makes a test for each database from every `async fn(Database)` that it is given.
#[macro_export]
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
            async fn sqlite() {
                super::$test($crate::app::Database::Sqlite).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
            async fn postgres() {
                super::$test($crate::app::Database::Postgres).await;
            }
        }
    )*};
}

pub struct App {
    pub server: Server,
    pub token: String,
    /// Follows no redirects.
    pub http: reqwest::Client,
    pub launch: Launch,
}

/// Looks again and again until there is something to return.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let started = std::time::Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep((started.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(100))).await;
    }
}

impl App {
    pub async fn start(database: Database) -> Self {
        Self::launch(Launch::new(database.url().await))
    }

    pub fn launch(launch: Launch) -> Self {
        let server = launch.serve();
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .expect("a client");
        Self { server, token: launch.output(&["token", "create"]), http, launch }
    }

    /// Kills the server as `kill -9` does, runs `meanwhile`, and starts it again.
    pub async fn restart(&mut self, meanwhile: impl AsyncFnOnce(&Self)) {
        self.server.kill();
        meanwhile(self).await;
        self.server = self.launch.serve();
    }

    /// A path in the temporary folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.launch.root.join(name)
    }

    pub fn touch(&self, name: &str) {
        fs::write(self.path(name), "").expect("a writable folder");
    }

    /// A project in a new folder of that name, in which `max_runs` tasks may work at once.
    pub async fn project(&self, name: &str, max_runs: u32) -> Project {
        fs::create_dir_all(self.path(name)).expect("a writable folder");
        self.post("/projects", json!({"name": name, "path": self.path(name), "max_runs": max_runs})).await.ok()
    }

    /// An agent on the scripted agent, with `fields` laid over its input.
    pub async fn agent(&self, fields: Value) -> Agent {
        let input = json!({"name": "Scripted", "backend": "claude", "command": program("scripted-agent")});
        self.post("/agents", merged(input, fields)).await.ok()
    }

    pub async fn settings(&self, fields: Value) {
        let settings = merged(self.get("/settings").await.ok(), fields);
        self.send(reqwest::Method::PUT, "/settings", Some(settings)).await.ok::<Value>();
    }

    pub async fn submit(&self, project: &Project, agent: &Agent, prompt: &str) -> Task {
        self.post("/tasks", json!({"project_id": project.id, "agent_id": agent.id, "prompt": prompt})).await.ok()
    }

    pub async fn task(&self, id: Id) -> Task {
        self.get(&format!("/tasks/{id}")).await.ok()
    }

    /// Does `cancel`, `retry` or `start`.
    pub async fn act(&self, id: Id, action: &str) -> Task {
        self.post(&format!("/tasks/{id}/{action}"), json!({})).await.ok()
    }

    pub async fn message(&self, id: Id, text: &str) -> muster_model::Message {
        self.post(&format!("/tasks/{id}/messages"), json!({"text": text})).await.ok()
    }

    pub async fn task_when(&self, id: Id, reached: impl Fn(&Task) -> bool) -> Task {
        eventually(&format!("task {id}"), async || Some(self.task(id).await).filter(&reached)).await
    }

    /// The task once it has ended and all its processes are gone.
    pub async fn settled(&self, id: Id) -> Task {
        self.task_when(id, |task| {
            !task.status.can_cancel() && !task.review.merging && task.runs.iter().all(|run| run.finished_at.is_some())
        })
        .await
    }

    /// The task's oldest open request, once it has one.
    pub async fn request(&self, task_id: Id) -> Request {
        eventually("a request", async || {
            let open: Page<Request> = self.get("/requests?limit=1000").await.ok();
            let task = self.task(task_id).await;
            assert!(task.status.can_cancel(), "the task ended without asking: {task:#?}");
            open.items.into_iter().find(|request| request.task_id == Some(task_id))
        })
        .await
    }

    pub async fn answer(&self, request: &Request, answer: Value) -> Reply {
        self.post(&format!("/requests/{}/answer", request.id), answer).await
    }

    /// The whole log so far, checked for gaps and repeats.
    pub async fn events(&self, run_id: Id) -> Vec<Event> {
        let (mut events, mut after) = (Vec::new(), Some(0));
        while let Some(seq) = after {
            let page: Page<Event> = self.get(&format!("/runs/{run_id}/events?after={seq}&limit=1000")).await.ok();
            events.extend(page.items);
            after = page.next;
        }
        assert!(events.iter().map(|event| event.seq).eq(1..=events.len() as i64), "the log has a gap or a repeat");
        events
    }

    /// All that the agent has said in a run.
    pub async fn said(&self, run_id: Id) -> String {
        let texts = self.events(run_id).await.into_iter().filter_map(|event| match event.body {
            muster_model::EventBody::Text { text, .. } => Some(text),
            _ => None,
        });
        texts.collect()
    }

    pub async fn until_said(&self, run_id: Id, words: &str) {
        eventually(words, async || self.said(run_id).await.contains(words).then_some(())).await;
    }
}

/// `base` with `fields` laid over it.
pub fn merged(mut base: Value, fields: Value) -> Value {
    for (name, value) in fields.as_object().into_iter().flatten() {
        base[name] = value.clone();
    }
    base
}
