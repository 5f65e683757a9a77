//! Removing worktrees, which never loses work unasked.

use muster_model::{Page, Task, TaskStatus, WorkspaceUse};
use muster_testkit::{
    app::{Database, eventually},
    on_both_databases,
};
use serde_json::json;

use super::{GitRig, POEM, worktree};

on_both_databases!(
    clean_worktrees_go_and_those_with_anything_to_lose_stay,
    discarding_removes_the_branch_and_deleting_keeps_it
);

async fn on_disk(rig: &GitRig) -> Vec<WorkspaceUse> {
    rig.app.get("/workspaces").await.ok::<Page<WorkspaceUse>>().items
}

async fn clean_worktrees_go_and_those_with_anything_to_lose_stay(database: Database) {
    let rig = GitRig::start(database, json!({})).await;
    let link = format!("shell: ln -s '{}' link; mkdir ignored; ln -s '{0}' ignored/link", rig.repo.0.display());
    let merged = rig.merge(&rig.in_review(&link).await).await;
    let unchanged = rig.run("say: Only an answer.").await;
    let reviewed = rig.in_review("write: a | a").await;
    let crashed = rig.run("write: b | b\nexit: 1").await;
    let ignored = rig.run("write: ignored/report.html | the result").await;
    let edited = rig.run("say: Nothing to do.").await;
    worktree(&edited).write("by hand", "x");
    assert_eq!((ignored.status, on_disk(&rig).await.len()), (TaskStatus::Done, 6));

    rig.app.settings(json!({"keep_workspaces_hours": 0})).await;
    let looked_at =
        |uses: &Vec<WorkspaceUse>| uses.len() == 4 && uses[1..].iter().all(|kept| kept.kept_because.is_some());
    let kept = eventually("the clean-up", async || Some(on_disk(&rig).await).filter(looked_at)).await;
    assert_eq!(
        kept.iter().map(|kept| kept.task_id).collect::<Vec<_>>(),
        [reviewed.id, crashed.id, ignored.id, edited.id]
    );
    assert!(kept.iter().all(|kept| kept.bytes > 0));
    assert!(!worktree(&merged).0.exists() && !worktree(&unchanged).0.exists());
    assert_eq!(rig.repo.git(&["branch", "--list", "muster/*"]).lines().count(), 4);
    // The links were not followed.
    assert_eq!((rig.repo.read("poem.txt").as_str(), worktree(&reviewed).read("a").as_str()), (POEM, "a"));
    rig.repo.git(&["fsck", "--no-dangling"]);

    assert_eq!(rig.changed(&merged).await, ["link"], "what was merged can still be seen");
    let again = rig.follow_up(&unchanged, "shell: ls link > seen").await;
    assert_eq!((again.status, worktree(&again).0), (TaskStatus::Review, worktree(&unchanged).0));
}

async fn discarding_removes_the_branch_and_deleting_keeps_it(database: Database) {
    let rig = GitRig::start(database, json!({})).await;
    let branches = || rig.repo.git(&["branch", "--list", "--format=%(refname:short)", "muster/*"]);
    let task = rig.in_review("write: a | a").await;
    let discarded: Task = rig.app.act(task.id, "discard").await;
    assert_eq!((discarded.status, discarded.review.discarded, branches().as_str()), (TaskStatus::Cancelled, true, ""));
    let told = crate::report(&rig.follow_up(&task, "report").await);
    assert!(told["prompt"].as_str().unwrap().contains("discarded") && !worktree(&task).0.join("a").exists());

    let (deleted, with_project) = (rig.in_review("write: b | b").await, rig.in_review("write: c | c").await);
    worktree(&deleted).write("by hand", "x");
    assert_eq!(rig.app.delete(&format!("/tasks/{}", deleted.id)).await.status, 204);
    assert_eq!(rig.app.delete(&format!("/projects/{}", rig.project.id)).await.status, 204);
    assert_eq!(branches(), "muster/2-write-b-b\nmuster/3-write-c-c");
    assert_eq!(rig.repo.git(&["show", "muster/2-write-b-b:by hand"]), "x");
    assert!([task, deleted, with_project].iter().all(|task| !worktree(task).0.exists()));
}
