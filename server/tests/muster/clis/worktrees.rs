//! Each CLI in a worktree.

use muster_model::{Backend, Changes, Project, Task, TaskStatus};
use muster_testkit::{app::eventually, repository::Repository};
use serde_json::json;

use super::Stage;

on_each_cli!(the_repositorys_instructions_apply_and_only_the_agents_work_is_in_the_diff);

async fn the_repositorys_instructions_apply_and_only_the_agents_work_is_in_the_diff(backend: Backend) {
    let mut stage = Stage::start(backend).await;
    let repo = Repository::init(stage.app.path("shop"));
    let skill = "---\nname: pruning\ndescription: How to prune a quince.\n---\nGently.\n";
    repo.commit(&[
        ("CLAUDE.md", "Mind the medlars.\n"),
        ("AGENTS.md", "Mind the medlars.\n"),
        (".claude/skills/pruning/SKILL.md", skill),
        (".agents/skills/pruning/SKILL.md", skill),
    ]);
    let rules = ["touch *", "sh wait.sh"];
    stage.project = stage.app.post("/projects", json!({"path": repo.0, "allow_rules": rules})).await.ok::<Project>();
    let changed = async |task: &Task| {
        let changes: Changes = stage.app.get(&format!("/tasks/{}/changes", task.id)).await.ok();
        changes.files.into_iter().map(|file| file.path).collect::<Vec<_>>()
    };

    let task = stage.submit(json!({}), "write: wait.sh | touch begun; sleep 600\nrun: touch made").await;
    let task = stage.app.settled(task.id).await;
    assert_eq!((task.status, changed(&task).await), (TaskStatus::Review, vec!["made".into(), "wait.sh".into()]));
    let sent = json!(stage.model.requests()).to_string();
    assert_eq!(["Mind the medlars.", "pruning"].map(|words| sent.contains(words)), [true; 2]);

    // A sandbox puts placeholders in the folder while a command runs, which a stop must not leave behind.
    let folder = std::path::PathBuf::from(&task.workspace.as_ref().unwrap().path);
    stage.app.message(task.id, "run: sh wait.sh").await;
    eventually("the command", async || folder.join("begun").exists().then_some(())).await;
    stage.app.act(task.id, "cancel").await;
    let task = stage.app.settled(task.id).await;
    assert_eq!(changed(&task).await, ["begun", "made", "wait.sh"]);
    assert_eq!(task.workspace.unwrap().changed_config, [""; 0]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}
