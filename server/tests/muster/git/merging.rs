//! The merge queue, and the person's checkout.

use muster_model::{CheckStatus, Pushed, RunCause::*, Task, TaskStatus, WaitReason};
use muster_testkit::{
    app::{App, Database},
    on_both_databases,
    repository::Repository,
};
use serde_json::json;

use super::{GitRig, POEM, causes, replace, worktree};

on_both_databases!(
    staged_unstaged_and_untracked_edits_survive_a_merge_or_stop_it,
    a_merge_squashes_with_the_given_message_onto_a_branch_that_is_not_checked_out,
    of_two_branches_that_pass_alone_and_fail_together_the_second_is_not_merged,
    only_the_commit_that_was_reviewed_is_merged,
    one_action_has_the_agent_resolve_a_conflict,
    a_queue_merges_in_order_and_a_merge_can_be_called_off,
);

/// All that a person could notice in their checkout, apart from `HEAD`.
fn state(repo: &Repository) -> [String; 4] {
    [
        repo.git(&["status", "--porcelain", "--ignored"]),
        repo.git(&["diff"]),
        repo.git(&["diff", "--cached"]),
        repo.git(&["stash", "list"]),
    ]
}

async fn staged_unstaged_and_untracked_edits_survive_a_merge_or_stop_it(database: Database) {
    let rig = GitRig::start(database, json!({})).await;
    for (name, value) in
        [("merge.autoStash", "true"), ("branch.main.mergeOptions", "--no-ff --squash"), ("merge.ff", "false")]
    {
        rig.repo.git(&["config", name, value]);
    }
    rig.repo.write("other.txt", "staged\r\n");
    rig.repo.git(&["add", "other.txt"]);
    rig.repo.write("other.txt", "staged\r\nand unstaged");
    rig.repo.write("notes é.txt", "untracked");
    rig.repo.write("ignored/cache", "ignored");
    let before = state(&rig.repo);

    let merged = rig.merge(&rig.in_review(&replace("one", "ONE")).await).await;
    assert_eq!((merged.status, merged.review.merged_commit), (TaskStatus::Done, Some(rig.main())));
    assert!(rig.repo.read("poem.txt").starts_with("ONE\n"));

    let collisions = [
        ("write: other.txt | theirs", "other.txt"),
        ("write: notes é.txt | theirs", "notes é.txt"),
        ("write: ignored/cache | theirs\nshell: git add --force ignored/cache", "ignored/cache"),
    ];
    let main = rig.main();
    for (prompt, file) in collisions {
        let refused = rig.merge(&rig.in_review(prompt).await).await;
        assert_eq!((refused.status, rig.main()), (TaskStatus::Review, main.clone()));
        assert!(
            refused.review.merge_error.as_ref().is_some_and(|reason| reason.contains(file)),
            "{:?}",
            refused.review
        );
    }
    assert_eq!(state(&rig.repo), before);
    let files = ["other.txt", "notes é.txt", "ignored/cache"].map(|name| rig.repo.read(name));
    assert_eq!(files, ["staged\r\nand unstaged", "untracked", "ignored"]);
}

async fn a_merge_squashes_with_the_given_message_onto_a_branch_that_is_not_checked_out(database: Database) {
    let rig = GitRig::start(database, json!({})).await;
    let base = rig.main();
    rig.repo.git(&["switch", "--quiet", "--create", "feature"]);
    let task = rig.follow_up(&rig.in_review("write: a | a").await, "write: b | b").await;
    let message = "Add a; $(and) `b`\r\n\r\n# Both --amend";
    rig.app.post(&format!("/tasks/{}/merge", task.id), json!({"message": message})).await.ok::<Task>();
    rig.app.settled(task.id).await;

    let landed = rig.repo.git(&["log", "-1", "--format=%P %an%n%B", "main"]);
    assert_eq!(
        landed,
        format!("{base} Muster\nAdd a; $(and) `b`\n\n# Both --amend"),
        "with no git identity, it is Muster's"
    );
    assert_eq!((rig.repo.git(&["rev-parse", "HEAD"]), rig.repo.0.join("a").exists()), (base, false));
    assert_eq!(rig.changed(&task).await, ["a", "b"]);

    // A follow-up begins from what was merged.
    rig.repo.git(&["config", "user.name", "A Person"]);
    rig.repo.git(&["config", "user.email", "person@example.com"]);
    assert!(rig.follow_up(&task, "say: Only an answer.").await.review.merged_commit.is_some());
    assert_eq!(rig.changed(&rig.follow_up(&task, "write: c | c").await).await, ["c"]);
    rig.merge(&task).await;
    assert_eq!(rig.repo.git(&["log", "-1", "--format=%an", "--name-only", "main"]), "A Person\n\nc");
}

async fn of_two_branches_that_pass_alone_and_fail_together_the_second_is_not_merged(database: Database) {
    // It also leaves a file behind, which is nobody's change.
    let check = "touch report.xml; ! { test -e a && test -e b; }";
    let rig = GitRig::start(database, json!({"check_command": check, "max_check_fixes": 0})).await;
    let (a, b, c) =
        (rig.in_review("write: a | a").await, rig.in_review("write: b | b").await, rig.in_review("write: c | c").await);
    assert_eq!(causes(&rig.merge(&a).await), [Prompt, Check], "the base had not moved");

    let b = rig.merge(&b).await;
    assert_eq!(
        (b.status, b.review.check_status(), causes(&b)),
        (TaskStatus::Review, Some(CheckStatus::Failed), vec![Prompt, Check, Check])
    );
    assert_eq!(rig.changed(&b).await, ["b"]);
    assert_eq!(causes(&rig.merge(&c).await), [Prompt, Check, Check]);
    assert_eq!(rig.repo.git(&["ls-files", "a", "b", "c", "report.xml"]), "a\nc");
}

async fn only_the_commit_that_was_reviewed_is_merged(database: Database) {
    let rig = GitRig::start(database, json!({})).await;
    let (seen, main) = (rig.in_review("write: a | a").await, rig.main());
    let (later, merge) = (rig.follow_up(&seen, "write: unseen | x").await, format!("/tasks/{}/merge", seen.id));
    rig.app.post(&merge, json!({"commit": seen.review.commit})).await.refused(409, Some("commit"));
    rig.app.post(&merge, json!({"commit": "HEAD"})).await.refused(400, Some("commit"));

    worktree(&later).write("by hand", "x");
    rig.app
        .post(&merge, json!({"commit": later.review.commit.as_ref().unwrap()[..7].to_uppercase()}))
        .await
        .ok::<Task>();
    let edited = rig.app.settled(later.id).await;
    assert!(edited.status == TaskStatus::Review && edited.review.merge_error.is_some() && rig.main() == main);
    let since: Vec<_> =
        rig.changes(&later, "since_review=true").await.files.into_iter().map(|file| file.path).collect();
    assert_eq!(since, ["by hand"]);
    assert_eq!(rig.merge(&later).await.status, TaskStatus::Done);
    rig.app.post(&merge, json!({})).await.refused(409, None);
}

async fn one_action_has_the_agent_resolve_a_conflict(database: Database) {
    let rig = GitRig::start(database, json!({})).await;
    let task = rig.in_review(&replace("two", "ours")).await;
    let main = rig.repo.commit(&[("poem.txt", &POEM.replace("two", "theirs")), ("new.txt", "new\n")]);
    let refused = rig.merge(&task).await;
    assert_eq!(
        (refused.review.conflicts, refused.review.commit, rig.main()),
        (vec!["poem.txt".into()], task.review.commit.clone(), main.clone())
    );
    assert_eq!(worktree(&task).git(&["status", "--porcelain"]), "");

    // The scripted agent does nothing with the request, so the markers stay, and nothing is committed.
    rig.app.act(task.id, "resolve").await;
    let unresolved = rig.app.settled(task.id).await;
    assert!(unresolved.runs[1].instruction.as_ref().is_some_and(|told| told.contains("- poem.txt")));
    assert_eq!((&unresolved.review.commit, unresolved.review.conflicts.len()), (&task.review.commit, 1));
    assert_eq!((rig.merge(&task).await.status, rig.main()), (TaskStatus::Review, main));

    let resolved = rig.follow_up(&task, "shell: perl -ni -e 'print unless /^[<=>]{7}/' poem.txt").await;
    assert!(resolved.review.conflicts.is_empty() && resolved.review.agent_resolved);
    assert_eq!(rig.changed(&task).await, ["poem.txt"]);
    assert_eq!(
        rig.changes(&task, "since_review=true").await.size.files,
        1,
        "what came from the base branch is left out"
    );
    rig.merge(&task).await;
    assert_eq!(rig.repo.read("poem.txt"), POEM.replace("two", "ours\ntheirs"));
}

async fn a_queue_merges_in_order_and_a_merge_can_be_called_off(database: Database) {
    let app = App::start(database).await;
    let check = format!("while [ -e {} ]; do sleep 0.02; done", app.path("hold").display());
    let rig = GitRig::around(app, json!({"check_command": check})).await;
    let mut tasks = Vec::new();
    for name in ["a", "b", "c", "c"] {
        tasks.push(rig.in_review(&format!("{name}\nwrite: {name} | x")).await);
    }
    // The base moves before the merges, and again during a check. Every slot is taken all the while.
    rig.repo.commit(&[("moved", "1")]);
    rig.app.settings(json!({"max_runs": 1})).await;
    rig.begin("", "stall").await;
    rig.app.touch("hold");
    for task in &tasks {
        let queued: Task = rig.app.post(&format!("/tasks/{}/merge", task.id), json!({})).await.ok();
        assert_eq!(
            (queued.status, queued.waiting.map(|waiting| waiting.reason)),
            (TaskStatus::Review, Some(WaitReason::Merge))
        );
    }
    let checking = |task: &Task| task.review.check_status() == Some(CheckStatus::Running);
    rig.app.task_when(tasks[0].id, checking).await;
    rig.app.post(&format!("/tasks/{}/messages", tasks[0].id), json!({"text": "wait"})).await.refused(409, None);
    rig.app.delete(&format!("/tasks/{}/merge", tasks[0].id)).await.ok::<Task>();
    rig.app.task_when(tasks[1].id, checking).await;
    rig.repo.commit(&[("moved", "2")]);
    std::fs::remove_file(rig.app.path("hold")).unwrap();

    assert_eq!(rig.app.settled(tasks[3].id).await.status, TaskStatus::Done, "its change was there already");
    assert_eq!(rig.app.settled(tasks[0].id).await.status, TaskStatus::Review);
    assert_eq!(causes(&rig.app.task(tasks[1].id).await), [Prompt, Check, Check, Check]);
    assert_eq!(rig.repo.git(&["log", "-3", "--format=%s"]), "c\nb\nA person's commit");
}

#[tokio::test]
async fn a_base_branch_that_is_being_rebased_is_not_moved() {
    let rig = GitRig::start(Database::Sqlite, json!({})).await;
    let (task, main) = (rig.in_review("write: a | a").await, rig.repo.commit(&[("b", "b")]));
    rig.repo.git(&["-c", "sequence.editor=echo break >", "rebase", "--quiet", "--interactive", "HEAD~"]);
    assert!(rig.merge(&task).await.review.merge_error.is_some_and(|reason| reason.contains("being rebased")));
    assert_eq!(rig.main(), main);
}

#[tokio::test]
async fn a_push_publishes_the_branch_but_never_a_copied_file() {
    let rig = GitRig::start(Database::Sqlite, json!({"copy_files": [".env"]})).await;
    rig.repo.write(".env", "secret");
    let (task, remote) = (rig.in_review("write: a | a").await, Repository::init(rig.app.path("remote")));
    let push = async |task: &Task| rig.app.post(&format!("/tasks/{}/push", task.id), json!({})).await;
    assert!(push(&task).await.refused(409, None).contains("no remote"));

    rig.repo.git(&["remote", "add", "origin", "git@forge.example:team/shop.git"]);
    rig.repo.git(&["config", &format!("url.{}.insteadOf", remote.0.display()), "git@forge.example:team/shop.git"]);
    let pushed: Pushed = push(&task).await.ok();
    assert_eq!(
        pushed.compare_url.as_deref(),
        Some("https://forge.example/team/shop/compare/main...muster/1-write-a-a")
    );
    assert_eq!(Some(remote.git(&["rev-parse", &pushed.branch])), task.review.commit);

    let careless = rig
        .in_review("write: b | b\nshell: git add -A; git -c user.name=A -c user.email=a@example.com commit -qm all")
        .await;
    assert!(push(&careless).await.refused(409, None).contains(".env"));
    assert_eq!(rig.changed(&careless).await, ["b"]);
}
