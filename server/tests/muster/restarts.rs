//! Servers and keepers that are killed in mid-run.

use std::fs;

use muster_model::{RunCause, RunStatus, TaskStatus};
use muster_testkit::{
    app::{App, Database, Launch, eventually},
    on_both_databases,
};
use serde_json::{Value, json};

use crate::{Rig, flood_numbers, report, statuses};

on_both_databases!(
    the_same_agent_carries_on_through_server_kills_with_no_gap_or_repeat,
    a_kill_with_thirty_queued_two_running_and_one_asking_runs_each_task_once,
    a_killed_keeper_interrupts_the_run_and_the_conversation_resumes_a_bounded_number_of_times,
    a_wrong_secret_key_refuses_to_start,
    a_run_on_a_machine_that_is_gone_says_so_and_can_be_cancelled,
);

async fn the_same_agent_carries_on_through_server_kills_with_no_gap_or_repeat(database: Database) {
    // Far longer than a socket's path may be.
    let launch = Launch::new(database.url().await);
    let data_dir = launch.root.join("a long name with spaces ".repeat(8).trim_end());
    let mut rig = Rig::around(App::launch(launch.with("MUSTER_DATA_DIR", data_dir.display()))).await;
    let task = rig.begin("shell: echo $PPID >> pids", "flood: 4000 2000\nhear\nshell: echo $PPID >> pids").await;
    let run_id = task.runs[0].id;

    for _ in 0..3 {
        let seen = rig.app.task(task.id).await.runs[0].last_seq;
        rig.app.restart(async |_| {}).await;
        rig.app.task_when(task.id, |task| task.runs[0].last_seq > seen.min(4000)).await;
    }
    rig.app.message(task.id, "carry on").await;
    let task = rig.app.settled(task.id).await;

    assert_eq!((task.result.as_deref(), statuses(&task)), (Some("heard carry on"), vec![RunStatus::Succeeded]));
    assert_eq!(flood_numbers(&rig.app.events(run_id).await), (1..=4000).collect::<Vec<_>>());
    let pids = fs::read_to_string(rig.app.path("work/pids")).unwrap();
    assert!(matches!(pids.lines().collect::<Vec<_>>()[..], [first, last] if first == last), "{pids}");
}

async fn a_kill_with_thirty_queued_two_running_and_one_asking_runs_each_task_once(database: Database) {
    let mut rig = Rig::start(database).await;
    rig.app.settings(json!({"max_runs": 2})).await;
    let asking = rig.submit("shell: echo asking >> ran\nrun: deploy").await;
    let request = rig.app.request(asking.id).await;
    let mut tasks = vec![
        rig.begin("shell: echo first >> ran", "wait: ../down\nflood: 500").await,
        rig.begin("shell: echo second >> ran", "wait: ../up\nflood: 500").await,
    ];
    for number in 0..30 {
        tasks.push(rig.submit(&format!("shell: echo {number} >> ran\nflood: 500")).await);
    }
    assert_eq!(rig.app.task(tasks[2].id).await.status, TaskStatus::Queued);

    // One of the runs ends while there is no server.
    let one_ends = async |app: &App| {
        app.touch("down");
        eventually("a keeper to finish alone", async || (app.launch.keepers().len() == 2).then_some(())).await;
    };
    rig.app.restart(one_ends).await;
    rig.app.touch("up");
    // And again while the queue is being worked through.
    rig.app.settled(tasks[6].id).await;
    rig.app.restart(async |_| {}).await;

    assert_eq!(rig.app.request(asking.id).await, request);
    rig.app.answer(&request, json!({"decision": "deny"})).await.ok::<Value>();
    assert_eq!(rig.app.settled(asking.id).await.result.as_deref(), Some("denied"));
    for task in &tasks {
        assert_eq!(statuses(&rig.app.settled(task.id).await), [RunStatus::Succeeded]);
        assert_eq!(flood_numbers(&rig.app.events(task.runs[0].id).await), (1..=500).collect::<Vec<_>>());
    }
    let ran = fs::read_to_string(rig.app.path("work/ran")).unwrap();
    assert_eq!((ran.lines().count(), ran.lines().collect::<std::collections::HashSet<_>>().len()), (33, 33));
}

async fn a_killed_keeper_interrupts_the_run_and_the_conversation_resumes_a_bounded_number_of_times(database: Database) {
    let mut rig = Rig::start(database).await;
    rig.app.settings(json!({"max_retries": 1})).await;
    let kill_keepers = async |app: &App| app.launch.keepers().into_iter().for_each(|pid| app.launch.kill(pid));

    // As when the machine goes down: the server and the keeper both.
    let task = rig.begin("once: ../left | shell: sleep 600 &", "once: ../stalled | stall\nreport").await;
    eventually("the stall", async || rig.app.path("stalled").exists().then_some(())).await;
    rig.app.restart(kill_keepers).await;
    let task = rig.app.settled(task.id).await;
    assert_eq!(
        (statuses(&task), task.runs[1].cause),
        (vec![RunStatus::Interrupted, RunStatus::Succeeded], RunCause::Retry)
    );
    let told = report(&task);
    assert!(told["resumed"] == true && told["prompt"].as_str().unwrap().contains("cut off"), "{told}");
    assert!(
        !rig.app.launch.processes().iter().any(|(_, args)| args.contains("sleep") || args.contains("scripted-agent"))
    );

    let task = rig.submit("say: begun\nstall").await;
    for attempt in 0..2 {
        let run_id = rig.app.task_when(task.id, |task| task.runs.len() > attempt).await.runs[attempt].id;
        rig.app.until_said(run_id, "begun").await;
        kill_keepers(&rig.app).await;
    }
    let task = rig.app.settled(task.id).await;
    assert_eq!((task.status, statuses(&task)), (TaskStatus::Failed, vec![RunStatus::Interrupted; 2]));
}

async fn a_wrong_secret_key_refuses_to_start(database: Database) {
    let mut app = App::start(database).await;
    let complaint = |app: &App| {
        let output = app.launch.command(&["serve"]).env("MUSTER_SECRET_KEY", "ab".repeat(32)).output().unwrap();
        assert!(!output.status.success());
        String::from_utf8_lossy(&output.stderr).into_owned()
    };
    assert!(complaint(&app).contains("already serving"));
    app.restart(async |app| assert!(complaint(app).contains("not the secret key"))).await;
    assert_eq!(app.get("/tasks").await.status, 200);
}

async fn a_run_on_a_machine_that_is_gone_says_so_and_can_be_cancelled(database: Database) {
    let mut rig = Rig::start(database).await;
    let task = rig.begin("", "stall").await;
    rig.app.restart(async |app| fs::remove_file(app.path("data/machine.id")).unwrap()).await;
    assert_eq!(
        rig.app.task(task.id).await.waiting.map(|waiting| waiting.reason),
        Some(muster_model::WaitReason::Machine)
    );
    assert!(rig.app.act(task.id, "cancel").await.runs[0].finished_at.is_some());
}

#[tokio::test]
async fn a_start_with_another_database_leaves_this_ones_spools_alone() {
    let mut rig = Rig::start(Database::Sqlite).await;
    let task = rig.begin("", "wait: ../down\nsay: finished alone").await;
    let other_database = async |app: &App| {
        app.touch("down");
        eventually("the keeper to finish", async || app.launch.keepers().is_empty().then_some(())).await;
        let other = Launch::new(Some(format!("sqlite://{}", app.path("other.db").display())));
        let other = Rig::around(App::launch(other.with("MUSTER_DATA_DIR", app.path("data").display()))).await;
        other.run("say: hi").await;
        eventually("its sweep", async || (crate::spools(app) == 1).then_some(())).await;
    };
    rig.app.restart(other_database).await;
    let task = rig.app.settled(task.id).await;
    assert_eq!((task.result.as_deref(), task.runs.len()), (Some("finished alone"), 1));
}
