//! People and agents who rewrite, leave or move the history under a task.

use std::fs;

use muster_model::{CheckStatus, RunCause::*, TaskStatus};
use muster_testkit::{
    app::{App, Database, eventually},
    repository::Repository,
};
use serde_json::{Value, json};

use super::{GitRig, POEM, causes, replace, worktree};

const GIT: &str = "git -c user.name=A -c user.email=a@example.com";

async fn rig(project: Value) -> GitRig {
    GitRig::start(Database::Sqlite, project).await
}

async fn auto_merging() -> GitRig {
    rig(json!({"check_command": "true", "auto_merge": true})).await
}

#[tokio::test]
async fn a_commit_that_the_base_branch_dropped_does_not_come_back_with_a_task() {
    let rig = rig(json!({})).await;
    rig.repo.commit(&[("secret", "oops"), ("poem.txt", &POEM.replace("two", "dropped"))]);
    let (before, conflicting) = (rig.in_review("write: a | a").await, rig.in_review(&replace("dropped", "ours")).await);
    let during = rig.begin("write: b | b", &format!("wait: {}", rig.outside("go"))).await;
    rig.repo.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    rig.app.touch("go");
    assert_eq!(rig.changed(&rig.app.settled(during.id).await).await, ["b"]);

    assert_eq!(rig.merge(&conflicting).await.review.conflicts, ["poem.txt"]);
    rig.app.act(conflicting.id, "resolve").await;
    rig.app.settled(conflicting.id).await;
    assert_eq!(rig.changed(&rig.follow_up(&conflicting, "write: poem.txt | settled").await).await, ["poem.txt"]);
    for task in [&before, &during, &conflicting] {
        assert_eq!(rig.merge(task).await.status, TaskStatus::Done);
    }
    assert_eq!(rig.repo.git(&["ls-files"]), ".gitignore\na\nb\nother.txt\npoem.txt");
}

#[tokio::test]
async fn an_agent_on_another_commit_or_in_mid_rebase_undoes_nothing() {
    let rig = auto_merging().await;
    let main = rig.repo.commit(&[("later", "x")]);
    let looked = rig.run("shell: git checkout -q HEAD~").await;
    assert_eq!(
        (looked.status, looked.review.size.files, worktree(&looked).read("later").as_str()),
        (TaskStatus::Done, 0, "x")
    );

    let edited = rig.run("shell: git checkout -q HEAD~\nwrite: kept | x").await;
    assert!(edited.error.as_ref().is_some_and(|error| error.contains("another line of history")));
    assert_eq!(worktree(&edited).read("kept"), "x");

    let clash = format!(
        "shell: git reset -q --hard HEAD~; echo y > later; git add later; {GIT} commit -qm y; {GIT} rebase main"
    );
    assert!(rig.run(&clash).await.error.is_some_and(|error| error.contains("rebase is under way")));
    let picked =
        format!("shell: echo y > later; {GIT} stash -q; echo z > later; {GIT} commit -qam z; git stash pop -q");
    assert_eq!(rig.in_review(&picked).await.review.conflicts, ["later"]);
    assert_eq!(rig.main(), main);
}

#[tokio::test]
async fn a_merge_of_the_agents_own_or_a_check_by_hand_needs_a_person() {
    let rig = auto_merging().await;
    let own_merge = format!("wait: {}\nshell: {GIT} commit -qam ours; {GIT} merge -q -X ours main", rig.outside("go"));
    let (merging, stopped) =
        (rig.begin("write: other.txt | ours", &own_merge).await, rig.begin("write: half | x", "stall").await);
    let main = rig.repo.commit(&[("other.txt", "theirs")]);
    rig.app.touch("go");
    rig.app.act(stopped.id, "cancel").await;
    rig.app.settled(stopped.id).await;
    rig.app.act(stopped.id, "check").await;
    for task in [merging, stopped] {
        let task = rig.app.settled(task.id).await;
        assert_eq!(
            (task.status, task.review.check_status(), rig.main()),
            (TaskStatus::Review, Some(CheckStatus::Passed), main.clone())
        );
    }
}

#[tokio::test]
async fn only_the_files_that_a_check_passed_on_are_merged() {
    let formatting =
        rig(json!({"check_command": "echo tidy > other.txt", "auto_merge": true, "setup_command": "true"})).await;
    assert_eq!(causes(&formatting.run("write: other.txt | untidy").await), [Setup, Prompt, Check, Check]);
    assert_eq!(formatting.repo.read("other.txt"), "tidy\n");
    let undone = formatting
        .run(&format!("shell: echo try > poem.txt; {GIT} commit -qam try; git show HEAD~:poem.txt > poem.txt"))
        .await;
    assert_eq!((undone.review.size.files, formatting.repo.read("poem.txt").as_str()), (0, POEM));

    let restless = rig(json!({"check_command": "echo again >> other.txt", "max_check_fixes": 0})).await;
    assert_eq!(restless.in_review("write: a | a").await.review.check_status(), Some(CheckStatus::Failed));

    let by_hand = rig(json!({"check_command": "test -e mended || sleep 600"})).await;
    let task = by_hand.submit("write: a | a").await;
    by_hand.app.task_when(task.id, |task| task.runs.len() == 2).await;
    by_hand.app.act(task.id, "cancel").await;
    worktree(&by_hand.app.settled(task.id).await).write("mended", "");
    by_hand.app.act(task.id, "retry").await;
    assert_eq!(by_hand.changed(&by_hand.app.settled(task.id).await).await, ["a", "mended"]);
}

#[tokio::test]
async fn a_conflict_without_markers_outlasts_a_turn_that_fails() {
    let rig = rig(json!({})).await;
    let task = rig.in_review(r"shell: printf '\0ours' > other.txt").await;
    rig.repo.commit(&[("other.txt", "\0theirs")]);
    rig.merge(&task).await;
    let forgetful = json!({"name": "Broken", "backend": "claude", "command": "/bin/false"});
    rig.app.send(reqwest::Method::PUT, &format!("/agents/{}", rig.agent.id), Some(forgetful)).await.ok::<Value>();
    rig.app.act(task.id, "resolve").await;
    let failed = rig.app.settled(task.id).await;
    assert_eq!((failed.review.conflicts, failed.review.commit), (vec!["other.txt".into()], task.review.commit));
}

#[tokio::test]
async fn a_stale_lock_stops_a_merge_before_any_file_moves() {
    let rig = rig(json!({})).await;
    let task = rig.in_review("write: a | a").await;
    for lock in [".git/refs/heads/main.lock", ".git/HEAD.lock", ".git/index.lock"] {
        rig.repo.write(lock, "");
        assert!(rig.merge(&task).await.review.merge_error.is_some_and(|reason| reason.contains(".lock")), "{lock}");
        fs::remove_file(rig.repo.0.join(lock)).unwrap();
        assert_eq!(rig.repo.git(&["status", "--porcelain"]), "", "{lock}");
    }
    assert_eq!(rig.merge(&task).await.status, TaskStatus::Done);
}

#[tokio::test]
async fn a_copied_file_makes_way_once_the_base_branch_tracks_it_and_an_edited_one_is_kept() {
    let rig = rig(json!({"copy_files": ["conf.json"]})).await;
    rig.repo.write("conf.json", "local");
    let (task, edited) =
        (rig.in_review("write: a | a").await, rig.run("sleep: 20\nwrite: conf.json | with a key").await);
    rig.repo.commit(&[("conf.json", "shared")]);
    assert_eq!((rig.merge(&task).await.status, rig.repo.read("conf.json").as_str()), (TaskStatus::Done, "shared"));

    rig.app.settings(json!({"keep_workspaces_hours": 0})).await;
    let only_kept = async || {
        Some(rig.app.get("/workspaces").await.ok::<Value>())
            .filter(|page| page["items"][0]["kept_because"].is_string() && page["items"][1].is_null())
    };
    assert_eq!(eventually("the clean-up", only_kept).await["items"][0]["task_id"], edited.id);

    // An editor puts its folder back where the removed worktree was.
    worktree(&task).write(".idea/workspace.xml", "");
    assert_eq!(rig.follow_up(&task, "write: b | b").await.status, TaskStatus::Review);
}

#[tokio::test]
async fn deleting_a_task_spares_a_repository_nested_in_its_worktree() {
    let rig = rig(json!({})).await;
    let task = rig
        .in_review(&format!("shell: git init -q lib; cd lib; echo work > file; git add file; {GIT} commit -qm work"))
        .await;
    assert_eq!(rig.app.delete(&format!("/tasks/{}", task.id)).await.status, 204);
    assert_eq!(worktree(&task).read("lib/file"), "work\n");
}

#[tokio::test]
async fn a_sparse_checkout_takes_files_outside_its_cone() {
    let rig = rig(json!({})).await;
    rig.repo.commit(&[("in/a", "a"), ("out/b", "b")]);
    rig.repo.git(&["sparse-checkout", "set", "in"]);
    let task = rig.in_review("write: in/new | x\nwrite: out/new | x").await;
    assert_eq!(rig.changed(&task).await, ["in/new", "out/new"]);
    assert_eq!(rig.merge(&task).await.status, TaskStatus::Done);
}

#[tokio::test]
async fn worktrees_follow_a_repository_that_is_moved_and_no_other() {
    let rig = rig(json!({})).await;
    let task = rig.in_review("write: a | a").await;
    let url = format!("/projects/{}", rig.project.id);
    let point_at =
        async |app: &App, name| app.send(reqwest::Method::PUT, &url, Some(json!({"path": app.path(name)}))).await;
    Repository::init(rig.app.path("unrelated")).commit(&[]);
    point_at(&rig.app, "unrelated").await.refused(400, Some("path"));

    fs::rename(&rig.repo.0, rig.app.path("moved")).unwrap();
    point_at(&rig.app, "moved").await.ok::<Value>();
    assert_eq!((rig.merge(&task).await.status, rig.app.path("moved/a").exists()), (TaskStatus::Done, true));
}
