//! The server is killed just before and just after each git command of a task's life.

use std::fs;

use muster_model::TaskStatus;
use muster_testkit::{
    app::{App, Database, Launch, eventually},
    on_both_databases,
};
use serde_json::json;

use super::GitRig;

on_both_databases!(
    killing_the_server_at_each_step_of_a_merge_loses_nothing,
    killing_the_server_at_each_step_of_a_task_loses_nothing
);

/// Stands in front of git. It counts down in the file `fuse` before and after each command that can change something,
/// and at zero kills the server, which is its parent.
const FUSED_GIT: &str = r#"
burn() {
    [ -s "$HOME/fuse" ] || return 0
    left=$(cat "$HOME/fuse"); echo $((left - 1)) > "$HOME/fuse"
    [ "$left" = 0 ] || return 0
    kill -9 $PPID; rm "$HOME/fuse"; touch "$HOME/blown"; exit
}
case " $* " in
    *" merge "* | *" update-ref "* | *" commit-tree "* | *" reset "* | *" read-tree "* | *" worktree add "*) ;;
    *) exec /usr/bin/git "$@" ;;
esac
burn; /usr/bin/git "$@"; status=$?; burn; exit $status"#;

async fn fused(database: Database, project: serde_json::Value) -> GitRig {
    let launch = Launch::new(database.url().await);
    let bin = launch.root.join("bin");
    fs::create_dir(&bin).unwrap();
    crate::write_program(&bin.join("git"), FUSED_GIT);
    GitRig::around(App::launch(launch.with("PATH", format!("{}:/usr/bin:/bin", bin.display()))), project).await
}

/// Waits for the task to settle or the fuse to blow, and restarts the server if it did. True if it did.
async fn outlast(rig: &mut GitRig, id: i64) -> bool {
    let blown = rig.app.path("home/blown");
    let died = eventually("the end or the kill", async || {
        let task = async {
            rig.app.api(reqwest::Method::GET, &format!("/tasks/{id}")).send().await?.json::<muster_model::Task>().await
        };
        match task.await {
            _ if blown.exists() => Some(true),
            Ok(task) if !task.status.can_cancel() && !task.review.merging => Some(false),
            _ => None,
        }
    })
    .await;
    if died {
        rig.rig.app.restart(async |_| fs::remove_file(&blown).unwrap()).await;
    } else {
        fs::remove_file(rig.app.path("home/fuse")).unwrap();
    }
    died
}

async fn killing_the_server_at_each_step_of_a_merge_loses_nothing(database: Database) {
    let mut rig = fused(database, json!({"check_command": "true"})).await;
    rig.repo.write("other.txt", "a person's edit");
    for step in 0.. {
        let task = rig.in_review(&format!("Step {step}\nwrite: file-{step} | x")).await;
        let base = rig.repo.commit(&[("moved", &step.to_string())]);
        fs::write(rig.app.path("home/fuse"), step.to_string()).unwrap();
        // The kill may come before the answer does.
        rig.app.api(reqwest::Method::POST, &format!("/tasks/{}/merge", task.id)).body("{}").send().await.ok();
        let died = outlast(&mut rig, task.id).await;

        let task = rig.app.settled(task.id).await;
        assert_eq!(
            (task.status, &task.review.merged_commit),
            (TaskStatus::Done, &Some(rig.main())),
            "step {step}: {:?}",
            task.review
        );
        assert_eq!(
            rig.repo.git(&["log", "-1", "--format=%P %s", "--name-only"]),
            format!("{base} Step {step}\n\nfile-{step}")
        );
        assert_eq!(
            (rig.repo.git(&["status", "--porcelain"]).as_str(), rig.repo.read("other.txt").as_str()),
            (" M other.txt", "a person's edit")
        );
        assert_eq!(super::worktree(&task).git(&["status", "--porcelain"]), "");
        if !died {
            assert!(step >= 12, "only {step} steps were tried");
            break;
        }
    }
}

async fn killing_the_server_at_each_step_of_a_task_loses_nothing(database: Database) {
    let mut rig = fused(database, json!({"copy_files": [".env"]})).await;
    rig.repo.write(".env", "secret");
    for step in 0.. {
        let body = rig.new_task("shell: cat .env >> seen", json!({"backlog": true}));
        let id = rig.app.post("/tasks", body).await.ok::<muster_model::Task>().id;
        fs::write(rig.app.path("home/fuse"), step.to_string()).unwrap();
        rig.app.api(reqwest::Method::POST, &format!("/tasks/{id}/start")).send().await.ok();
        let died = outlast(&mut rig, id).await;

        let task = rig.app.settled(id).await;
        assert_eq!(
            (task.status, task.runs.len(), rig.changed(&task).await),
            (TaskStatus::Review, 1, vec!["seen".into()]),
            "step {step}"
        );
        let worktree = super::worktree(&task);
        assert_eq!(
            (worktree.read("seen").as_str(), worktree.git(&["status", "--porcelain"]).as_str()),
            ("secret", "?? .env"),
            "step {step}"
        );
        assert_eq!(rig.repo.git(&["branch", "--list", "muster/*"]).lines().count(), step + 1, "step {step}");
        if !died {
            assert!(step >= 8, "only {step} steps were tried");
            break;
        }
    }
}
