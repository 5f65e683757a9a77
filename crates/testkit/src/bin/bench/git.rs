//! Worktrees, diffs and merges.

use std::time::Instant;

use anyhow::{Result, ensure};
use muster_model::{Changes, Task, TaskStatus};
use muster_testkit::repository::Repository;
use serde_json::json;

use crate::{
    Bench, Rig,
    board::timed,
    measure::{Samples, row},
    start,
};

async fn rig_with(bench: &Bench, files: usize) -> (Rig, Repository) {
    let mut rig = bench.rig().await;
    let repo = Repository::init(rig.app.path("repo"));
    for file in 0..files {
        repo.write(
            &format!("src/{}/file{file}.rs", file % 50),
            format!("pub fn value() -> usize {{\n    {file}\n}}\n").repeat(10),
        );
    }
    repo.git(&["add", "--all"]);
    repo.commit(&[]);
    rig.project = rig.app.post("/projects", json!({"path": repo.0})).await.ok();
    (rig, repo)
}

pub async fn run(bench: &Bench) -> Result<()> {
    for files in [10, 500] {
        let (rig, repo) = rig_with(bench, files).await;
        let (muster, mut number) = (start::to_first_line(&rig).await?, 0);
        let bare = Samples::of(50, async || {
            number += 1;
            repo.git(&["worktree", "add", "--quiet", &format!("../bare-{number}")]);
        });
        let figure = format!("{} (bare `git worktree add` {})", muster.spread(), bare.await.median());
        row(format!("Submit to first line in a new worktree, {files} files"), figure);
    }
    row("200 trivial tasks, each in a worktree", start::trivial_tasks(&rig_with(bench, 10).await.0).await?);

    let (rig, _repo) = rig_with(bench, 5000).await;
    let (id, _) = rig.submit("shell: find src -name '*.rs' | xargs perl -pi -e 's/value/worth/'").await;
    ensure!(rig.app.settled(id).await.review.size.files == 5000, "the change is not as planned");
    let changes: Changes = rig.app.get(&format!("/tasks/{id}/changes")).await.ok();
    let diff =
        format!("/api/v1/tasks/{id}/diff?from={}&to={}&path={}", changes.from, changes.to, changes.files[0].path);
    row(
        "List of 5,000 changed files by REST",
        timed(&rig, &format!("/api/v1/tasks/{id}/changes"), "file0.rs").await?.median(),
    );
    row(
        "Changes page with its first diffs, 5,000 files",
        timed(&rig, &format!("/tasks/{id}?tab=changes"), "worth").await?.median(),
    );
    row("One file's diff by REST", timed(&rig, &diff, "worth").await?.median());

    let started = Instant::now();
    rig.app.post(&format!("/tasks/{id}/merge"), json!({})).await.ok::<Task>();
    ensure!(rig.app.settled(id).await.status == TaskStatus::Done, "the merge failed");
    row("Merging them into a checkout", format!("{:.2} s", started.elapsed().as_secs_f64()));
    Ok(())
}
