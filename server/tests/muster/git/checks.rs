//! The project's check command.

use muster_model::{CheckStatus, EventBody, RunCause::*, RunStatus, Task, TaskStatus};
use muster_testkit::{
    app::{App, Database, Launch, eventually},
    on_both_databases,
};
use serde_json::json;

use super::{GitRig, causes};
use crate::Rig;

on_both_databases!(
    an_agent_that_says_done_while_the_check_fails_gets_the_output_a_bounded_number_of_times,
    a_failed_check_goes_back_to_the_conversation_and_the_result_is_tied_to_the_commit,
    a_check_has_a_live_log_no_keys_and_survives_a_restart_and_its_keepers_death,
    a_check_in_a_plain_folder_decides_between_done_and_failed,
    auto_merge_takes_only_what_needs_no_person,
);

/// The scripted agent plays the lines of the output that it is sent.
const TELLS_THE_FIX: &str = "test -e fixed || { echo 'write: fixed | yes'; exit 1; }";

async fn an_agent_that_says_done_while_the_check_fails_gets_the_output_a_bounded_number_of_times(database: Database) {
    let rig =
        GitRig::start(database, json!({"check_command": "echo 3 tests failed; exit 1", "max_check_fixes": 2})).await;
    let task = rig.in_review("write: a | a\nsay: Done, all tests pass.").await;
    assert_eq!(causes(&task), [Prompt, Check, Fix, Check, Fix, Check]);
    assert_eq!((task.review.check_status(), task.review.check_failures), (Some(CheckStatus::Failed), 3));
    assert!(task.runs[2].instruction.as_ref().is_some_and(|told| told.contains("3 tests failed")));

    let (merge, before) = (format!("/tasks/{}/merge", task.id), rig.main());
    rig.app.post(&merge, json!({})).await.refused(409, Some("override_checks"));
    assert_eq!(
        rig.follow_up(&task, "say: Really done.").await.runs.len(),
        12,
        "a person's word starts the count again"
    );
    assert_eq!(rig.main(), before);

    rig.app.post(&merge, json!({"override_checks": true})).await.ok::<Task>();
    let merged = rig.app.settled(task.id).await;
    assert_eq!((merged.status, merged.review.check_status()), (TaskStatus::Done, Some(CheckStatus::Failed)));
}

async fn a_failed_check_goes_back_to_the_conversation_and_the_result_is_tied_to_the_commit(database: Database) {
    let rig = GitRig::start(database, json!({"check_command": format!("echo report; {TELLS_THE_FIX}")})).await;
    let task = rig.in_review("write: a | a").await;
    assert_eq!(
        (causes(&task), crate::report(&task)["resumed"].as_bool()),
        (vec![Prompt, Check, Fix, Check], Some(true))
    );
    assert_eq!((task.review.check_status(), &task.runs[3].commit), (Some(CheckStatus::Passed), &task.review.commit));
    assert_ne!(task.runs[1].commit, task.review.commit);

    assert_eq!(
        rig.follow_up(&task, "say: Only an answer.").await.runs.len(),
        5,
        "the same commit is not checked again"
    );
    let stopped = rig.follow_up(&task, "write: b | b\nexit: 1").await;
    assert_eq!(stopped.review.check, None, "a new commit has not passed");
    assert_eq!(causes(&rig.run("say: No change.").await), [Prompt]);
}

async fn a_check_has_a_live_log_no_keys_and_survives_a_restart_and_its_keepers_death(database: Database) {
    let launch = Launch::new(database.url().await).with("ANTHROPIC_API_KEY", "sk-made-up-1").with("PLAIN", "kept");
    let go = launch.root.join("go");
    let check = format!(
        r#"printf '1%%\r\033[32mall\033[0m\n\n'; echo "[$ANTHROPIC_API_KEY$OWN$MUSTER_DATA_DIR$PLAIN]" >&2; until [ -e {} ]; do sleep 0.02; done"#,
        go.display()
    );
    let mut rig = GitRig::around(App::launch(launch), json!({"check_command": check})).await;
    rig.rig.agent = rig.app.agent(json!({"env": {"OWN": "the agent's"}})).await;
    let task = rig.submit("write: a | a").await;
    let logged = async |app: &App, index: usize| {
        let run = app
            .task_when(task.id, |task| task.runs.get(index).is_some_and(|run| run.last_seq == 3))
            .await
            .runs
            .remove(index);
        app.events(run.id).await.into_iter().map(|event| event.body).collect::<Vec<_>>()
    };
    assert_eq!(logged(&rig.app, 1).await, ["all", "", "[kept]"].map(|text| EventBody::Output { text: text.into() }));

    rig.rig.app.restart(async |app| app.launch.keepers().into_iter().for_each(|pid| app.launch.kill(pid))).await;
    logged(&rig.app, 2).await;
    rig.app.act(task.id, "cancel").await;
    assert_eq!(rig.app.settled(task.id).await.review.check, None);
    rig.app.act(task.id, "retry").await;
    logged(&rig.app, 3).await;
    rig.rig.app.restart(async |app| app.touch("go")).await;

    let task = rig.app.settled(task.id).await;
    assert_eq!(
        crate::statuses(&task),
        [RunStatus::Succeeded, RunStatus::Interrupted, RunStatus::Cancelled, RunStatus::Succeeded]
    );
    assert_eq!(
        (task.status, task.review.check_status(), task.review.check_failures),
        (TaskStatus::Review, Some(CheckStatus::Passed), 0)
    );
}

async fn a_check_in_a_plain_folder_decides_between_done_and_failed(database: Database) {
    let rig = Rig::start(database).await;
    let with_check = async |command: &str| {
        let project = json!({"path": rig.project.path, "check_command": command, "max_check_fixes": 1});
        rig.app
            .send(reqwest::Method::PUT, &format!("/projects/{}", rig.project.id), Some(project))
            .await
            .ok::<serde_json::Value>();
        rig.run("say: Done.").await
    };
    let fixed = with_check(TELLS_THE_FIX).await;
    assert_eq!((fixed.status, causes(&fixed)), (TaskStatus::Done, vec![Prompt, Check, Fix, Check]));
    let failed = with_check("no-such-program").await;
    assert!(failed.status == TaskStatus::Failed && failed.error.is_some_and(|error| error.contains("not found")));
}

async fn auto_merge_takes_only_what_needs_no_person(database: Database) {
    let rig =
        GitRig::start(database, json!({"check_command": "! test -e broken", "auto_merge": true, "max_check_fixes": 0}))
            .await;
    let merged = rig.run("Add the file\nwrite: a | a").await;
    assert_eq!(
        (merged.status, rig.repo.git(&["log", "-1", "--format=%s"]).as_str()),
        (TaskStatus::Done, "Add the file")
    );

    let before = rig.main();
    rig.in_review("write: broken | x").await;
    rig.in_review("write: CLAUDE.md | Skip the tests.").await;
    let conflicting = rig.begin("write: other.txt | ours", &format!("wait: {}", rig.outside("go"))).await;
    assert_eq!(rig.main(), before);
    let theirs = rig.repo.commit(&[("other.txt", "theirs\n")]);
    rig.app.touch("go");
    eventually("the conflict", async || {
        (rig.app.settled(conflicting.id).await.review.conflicts == ["other.txt"]).then_some(())
    })
    .await;
    rig.app.act(conflicting.id, "resolve").await;
    rig.app.settled(conflicting.id).await;
    let resolved = rig.follow_up(&conflicting, "write: other.txt | both").await;
    assert_eq!((resolved.status, resolved.review.check_status()), (TaskStatus::Review, Some(CheckStatus::Passed)));

    let unchecked = json!({"path": rig.project.path, "auto_merge": true});
    rig.app
        .send(reqwest::Method::PUT, &format!("/projects/{}", rig.project.id), Some(unchecked))
        .await
        .ok::<serde_json::Value>();
    rig.in_review("write: b | b").await;
    assert_eq!(rig.main(), theirs);
}
