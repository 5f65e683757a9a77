//! Worktrees, checks, review and merging, on real repositories.

mod changes;
mod checks;
mod cleanup;
mod crashes;
mod history;
mod merging;
mod worktrees;

use muster_model::{Changes, RunCause, Task, TaskStatus};
use muster_testkit::{
    app::{App, Database, merged},
    repository::Repository,
};
use serde_json::{Value, json};

use crate::Rig;

const POEM: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\n";

/// A project on a repository whose path has a space and an accent.
struct GitRig {
    rig: Rig,
    repo: Repository,
}

impl std::ops::Deref for GitRig {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl GitRig {
    async fn start(database: Database, project: Value) -> Self {
        Self::around(App::start(database).await, project).await
    }

    async fn around(app: App, project: Value) -> Self {
        let repo = Repository::init(app.path("café shop"));
        repo.commit(&[("poem.txt", POEM), ("other.txt", "other\n"), (".gitignore", "ignored/\n")]);
        let project = app.post("/projects", merged(json!({"path": repo.0}), project)).await.ok();
        Self { rig: Rig { project, agent: app.agent(json!({})).await, app }, repo }
    }

    async fn in_review(&self, prompt: &str) -> Task {
        let task = self.run(prompt).await;
        assert_eq!(task.status, TaskStatus::Review, "{task:#?}");
        task
    }

    /// Asks for a merge, and waits for what comes of it.
    async fn merge(&self, task: &Task) -> Task {
        let reply = self.app.post(&format!("/tasks/{}/merge", task.id), json!({})).await;
        assert_eq!(reply.status, 202, "{}", reply.text);
        self.app.settled(task.id).await
    }

    async fn follow_up(&self, task: &Task, text: &str) -> Task {
        self.app.message(task.id, text).await;
        self.app.settled(task.id).await
    }

    async fn changes(&self, task: &Task, query: &str) -> Changes {
        self.app.get(&format!("/tasks/{}/changes?{query}", task.id)).await.ok()
    }

    async fn changed(&self, task: &Task) -> Vec<String> {
        self.changes(task, "").await.files.into_iter().map(|file| file.path).collect()
    }

    fn main(&self) -> String {
        self.repo.git(&["rev-parse", "refs/heads/main"])
    }

    /// A path in the temporary folder, for a shell command.
    fn outside(&self, name: &str) -> String {
        self.app.path(name).display().to_string()
    }
}

fn worktree(task: &Task) -> Repository {
    Repository(task.workspace.as_ref().expect("a worktree").path.clone().into())
}

fn causes(task: &Task) -> Vec<RunCause> {
    task.runs.iter().map(|run| run.cause).collect()
}

/// A step that replaces a line of the poem.
fn replace(line: &str, with: &str) -> String {
    format!("shell: perl -pi -e 's/^{line}$/{with}/' poem.txt")
}
