//! Making worktrees, and committing what agents leave in them.

use std::collections::HashSet;

use muster_model::{Flag, Project, RunCause, Task, TaskStatus, WaitReason};
use muster_testkit::{
    app::{App, Database},
    on_both_databases,
    repository::Repository,
};
use serde_json::json;

use super::{GitRig, causes, worktree};

on_both_databases!(
    a_task_starts_from_the_base_branch_and_leaves_the_checkout_alone,
    what_the_agent_leaves_is_committed_however_it_ends,
    ten_tasks_at_once_each_get_the_copies_the_setup_and_a_port_and_commit_none_of_it,
    a_failed_setup_keeps_the_agent_from_starting_until_it_is_mended,
    changed_configuration_holds_only_its_own_task,
    work_in_the_folder_takes_turns_while_worktrees_go_on,
);

async fn a_task_starts_from_the_base_branch_and_leaves_the_checkout_alone(database: Database) {
    let rig = GitRig::start(database, json!({})).await;
    let base = rig.repo.commit(&[
        ("CLAUDE.md", "Be brief.\n"),
        ("AGENTS.md", "Be kind.\n"),
        (".claude/skills/a/SKILL.md", "a\n"),
    ]);
    rig.repo.git(&["switch", "--quiet", "--create", "feature"]);
    rig.repo.commit(&[("feature.txt", "parked\n")]);
    rig.repo.git(&["tag", "main"]);

    let task = rig
        .in_review("Add the Größe notes!\nshell: cat CLAUDE.md AGENTS.md .claude/skills/a/SKILL.md > seen.txt")
        .await;
    let workspace = task.workspace.clone().unwrap();
    assert_eq!((workspace.branch.as_str(), workspace.base_branch.as_str()), ("muster/1-add-the-gr-e-notes", "main"));
    assert_eq!(
        (task.review.fork.clone(), task.waiting.map(|waiting| waiting.reason)),
        (Some(base), Some(WaitReason::Person))
    );
    assert!(!workspace.path.starts_with(&rig.outside("data/")) && !worktree(&task).0.join("feature.txt").exists());
    assert_eq!(worktree(&task).read("seen.txt"), "Be brief.\nBe kind.\na\n");
    assert_eq!(rig.changed(&task).await, ["seen.txt"], "nothing of Muster's is in the diff");
    assert_eq!(rig.repo.git(&["status", "--porcelain", "--branch"]), "## feature");

    let answer = rig.run("say: Forty-two.").await;
    assert_eq!((answer.status, answer.result.as_deref()), (TaskStatus::Done, Some("Forty-two.")));
}

async fn what_the_agent_leaves_is_committed_however_it_ends(database: Database) {
    let rig = GitRig::start(database, json!({})).await;
    let hook = rig.repo.0.join(".git/hooks");
    for name in ["post-checkout", "pre-commit", "reference-transaction", "post-index-change"] {
        crate::write_program(&hook.join(name), &format!("touch {}", rig.outside("hooked")));
    }
    let crashed = rig.run("write: half.txt | half\nexit: 1").await;
    let stopped = rig.begin("write: half.txt | half", "stall").await;
    rig.app.act(stopped.id, "cancel").await;
    let stopped = rig.app.settled(stopped.id).await;
    // The same length as before, within the second of the checkout, with the index left locked and the way back cut.
    let sly =
        "shell: printf 'OTHER\\n' > other.txt; touch \"$(cut -d ' ' -f 2- .git)/index.lock\"; echo nonsense > .git";
    let sly = rig.in_review(sly).await;
    assert!(!rig.app.path("hooked").exists(), "Muster's own git commands run no hooks");

    let on_branch = |task: &Task, file: &str| {
        rig.repo.git(&["show", &format!("{}:{file}", task.workspace.as_ref().unwrap().branch)])
    };
    assert_eq!(
        [on_branch(&crashed, "half.txt"), on_branch(&stopped, "half.txt"), on_branch(&sly, "other.txt")],
        ["half", "half", "OTHER"]
    );
    assert_eq!(rig.app.act(stopped.id, "check").await.status, TaskStatus::Review);

    let strays = "shell: git switch -q -c elsewhere && echo a > a && git add a && git -c user.name=A -c user.email=a@example.com commit -qm a\nwrite: b | b";
    let strayed = rig.in_review(strays).await;
    assert_eq!(rig.changed(&strayed).await, ["a", "b"]);
    assert_eq!(rig.merge(&strayed).await.status, TaskStatus::Done);
}

async fn ten_tasks_at_once_each_get_the_copies_the_setup_and_a_port_and_commit_none_of_it(database: Database) {
    let setup = "mkdir ignored && cat .env conf/local.toml > ignored/ready && echo $PORT >> ignored/ready";
    let rig =
        GitRig::start(database, json!({"copy_files": [" .env*\r", "conf", "absent"], "setup_command": setup})).await;
    rig.app.settings(json!({"max_runs": 10})).await;
    rig.repo.commit(&[(".env.example", "tracked\n")]);
    rig.repo.write(".env", "secret\n");
    rig.repo.write("conf/local.toml", "local\n");

    let prompt =
        "shell: cp ignored/ready seen; echo $PORT >> seen; echo more >> .env; echo more >> .env.example; git add -A";
    let tasks = futures::future::join_all((0..10).map(|_| rig.in_review(prompt))).await;
    let mut ports = HashSet::new();
    for task in &tasks {
        let port = task.workspace.as_ref().unwrap().port;
        assert!(ports.insert(port));
        assert_eq!(worktree(task).read("seen"), format!("secret\nlocal\n{port}\n{port}\n"));
        assert_eq!(
            (causes(task), rig.changed(task).await),
            (vec![RunCause::Setup, RunCause::Prompt], vec![".env.example".into(), "seen".into()])
        );
    }
    assert_eq!(causes(&rig.follow_up(&tasks[0], "say: again").await).len(), 3, "setup runs once");
    assert_eq!(rig.merge(&tasks[0]).await.status, TaskStatus::Done);
    assert_eq!(
        (rig.repo.git(&["ls-files", ".env", "conf"]).as_str(), rig.repo.read(".env").as_str()),
        ("", "secret\n")
    );
}

async fn a_failed_setup_keeps_the_agent_from_starting_until_it_is_mended(database: Database) {
    let app = App::start(database).await;
    let setup =
        format!("test -e {} || {{ echo no registry >&2; exit 7; }}; touch lockfile", app.path("mended").display());
    let rig = GitRig::around(app, json!({"setup_command": setup})).await;
    let task = rig.run("say: hello").await;
    assert_eq!((task.status, causes(&task)), (TaskStatus::Failed, vec![RunCause::Setup]));
    assert!(task.error.is_some_and(|error| error.contains("setup command failed") && error.ends_with("no registry")));

    rig.app.touch("mended");
    rig.app.act(task.id, "retry").await;
    let task = rig.app.settled(task.id).await;
    assert_eq!(
        (task.status, task.result.as_deref()),
        (TaskStatus::Done, Some("hello")),
        "the setup's files are no change"
    );
}

async fn changed_configuration_holds_only_its_own_task(database: Database) {
    let rig = GitRig::start(database, json!({})).await;
    let task = rig.in_review("write: .mcp.json | {}\nwrite: .GitHub/workflows/ci.yml | on: push").await;
    let flags: Vec<_> = rig.changes(&task, "").await.files.into_iter().map(|file| file.flag).collect();
    assert_eq!((flags, task.review.flagged.len()), (vec![Some(Flag::Ci), Some(Flag::AgentConfiguration)], 2));

    rig.app.message(task.id, "say: more").await;
    assert_eq!(rig.run("say: another task").await.status, TaskStatus::Done);
    assert_eq!(rig.app.task(task.id).await.waiting.map(|waiting| waiting.reason), Some(WaitReason::Configuration));
    rig.app.act(task.id, "trust").await;
    assert_eq!(rig.app.settled(task.id).await.result.as_deref(), Some("more"));
}

async fn work_in_the_folder_takes_turns_while_worktrees_go_on(database: Database) {
    let rig = GitRig::start(database, json!({"max_worktree_runs": 1})).await;
    let wait = format!("wait: {}", rig.outside("go"));
    let in_folder = async || {
        rig.app
            .post("/tasks", rig.new_task(&format!("write: here | x\n{wait}"), json!({"in_folder": true})))
            .await
            .ok::<Task>()
    };
    let (first, second) = (in_folder().await, in_folder().await);
    let (_, fourth) = (rig.begin("", &wait).await, rig.submit("say: hi").await);
    for held in [&second, &fourth] {
        assert_eq!(rig.app.task(held.id).await.waiting.map(|waiting| waiting.reason), Some(WaitReason::Folder));
    }
    rig.app.touch("go");
    let first = rig.app.settled(first.id).await;
    assert_eq!(
        (first.status, first.workspace, rig.repo.git(&["status", "--porcelain"]).as_str()),
        (TaskStatus::Done, None, "?? here")
    );
}

#[tokio::test]
async fn a_repository_with_no_commits_is_refused_with_the_cause_until_it_has_one() {
    let app = App::start(Database::Sqlite).await;
    let repo = Repository::init(app.path("new"));
    let (project, agent): (Project, _) =
        (app.post("/projects", json!({"path": repo.0})).await.ok(), app.agent(json!({})).await);
    let task = app.settled(app.submit(&project, &agent, "write: a | a").await.id).await;
    assert!(task.error.is_some_and(|error| error.contains("main has no commits")));

    // With the name that Muster wants taken, and the folder of names as well.
    repo.commit(&[]);
    repo.git(&["branch", "muster"]);
    repo.git(&["branch", "muster-1-write-a-a"]);
    app.act(task.id, "retry").await;
    assert_eq!(
        app.settled(task.id).await.workspace.map(|workspace| workspace.branch).as_deref(),
        Some("muster-1-write-a-a-2")
    );
}

#[tokio::test]
async fn a_project_may_be_a_folder_within_its_repository() {
    let mut rig = GitRig::start(Database::Sqlite, json!({})).await;
    rig.repo.commit(&[("web/index.html", "hi\n")]);
    rig.repo.write("web/.env", "secret\n");
    rig.repo.write("untracked/notes", "x");
    let add = async |folder: &str, more| {
        rig.app.post("/projects", muster_testkit::app::merged(json!({"path": rig.repo.0.join(folder)}), more)).await
    };
    assert_eq!(add("untracked", json!({})).await.ok::<Project>().base_branch, None);
    add("web", json!({"base_branch": "absent"})).await.refused(400, Some("base_branch"));
    add("web", json!({"copy_files": ["../.env"]})).await.refused(400, Some("copy_files"));
    rig.rig.project = add("web", json!({"copy_files": [".env"]})).await.ok();

    let task = rig.in_review("shell: cat index.html .env > seen; echo up > ../other.txt").await;
    assert_eq!(rig.changed(&task).await, ["other.txt", "web/seen"]);
    rig.merge(&task).await;
    assert_eq!((rig.repo.read("web/seen").as_str(), rig.repo.read("other.txt").as_str()), ("hi\nsecret\n", "up\n"));
}

#[tokio::test]
async fn a_worktree_that_was_deleted_by_hand_comes_back_with_its_work() {
    let rig = GitRig::start(Database::Sqlite, json!({})).await;
    let task = rig.in_review("write: first | 1").await;
    std::fs::remove_dir_all(worktree(&task).0).unwrap();
    assert_eq!(rig.changed(&rig.follow_up(&task, "write: second | 2").await).await, ["first", "second"]);

    std::fs::remove_dir_all(worktree(&task).0).unwrap();
    assert_eq!(rig.merge(&task).await.status, TaskStatus::Done);
    assert_eq!(rig.repo.read("second"), "2");
}
