//! What may start, and why the rest waits.

use std::time::{Duration, SystemTime};

use muster_model::{Project, Task, TaskStatus, Timestamp, WaitReason};
use muster_testkit::{app::Database, on_both_databases};
use serde_json::{Value, json};

use crate::Rig;

on_both_databases!(
    each_limit_holds_tasks_back_and_says_so,
    a_run_that_waits_for_a_person_frees_its_slot_but_not_its_process,
    a_task_waits_for_its_start_time,
    changed_agent_configuration_holds_the_project_until_it_is_trusted,
);

fn reason(task: &Task) -> Option<WaitReason> {
    task.waiting.map(|waiting| waiting.reason)
}

async fn each_limit_holds_tasks_back_and_says_so(database: Database) {
    let rig = Rig::start(database).await;
    let app = &rig.app;
    app.settings(json!({"max_runs": 3})).await;
    let (single, solo) = (app.project("single", 1).await, app.agent(json!({"max_runs": 1})).await);
    let places = [
        (&single, &rig.agent, None),
        (&single, &rig.agent, Some(WaitReason::Folder)),
        (&rig.project, &solo, None),
        (&rig.project, &solo, Some(WaitReason::Agent)),
        (&rig.project, &rig.agent, None),
        (&rig.project, &rig.agent, Some(WaitReason::Slot)),
    ];
    let mut tasks = Vec::new();
    for (project, agent, held) in places {
        let task = app.submit(project, agent, "wait: ../go").await;
        if held.is_none() {
            app.task_when(task.id, |task| task.status == TaskStatus::Running).await;
        }
        tasks.push((task.id, held));
    }
    for (id, held) in &tasks {
        assert_eq!(reason(&app.task(*id).await), *held);
    }
    app.touch("go");
    let mut done = Vec::new();
    for (id, _) in tasks {
        done.push(app.settled(id).await.runs.remove(0));
    }
    assert!(done[1].started_at >= done[0].finished_at && done[3].started_at >= done[2].finished_at);
}

async fn a_run_that_waits_for_a_person_frees_its_slot_but_not_its_process(database: Database) {
    let rig = Rig::start(database).await;
    rig.app.settings(json!({"max_runs": 1, "max_processes": 2})).await;
    let (first, second, third) = (rig.submit("run: a").await, rig.submit("run: b").await, rig.submit("say: c").await);
    let request = rig.app.request(second.id).await;
    assert_eq!(reason(&rig.app.task(first.id).await), Some(WaitReason::Person));
    assert_eq!(reason(&rig.app.task(third.id).await), Some(WaitReason::Slot));

    rig.app.answer(&request, json!({"decision": "allow"})).await.ok::<Value>();
    assert_eq!(rig.app.settled(third.id).await.status, TaskStatus::Done);
}

async fn a_task_waits_for_its_start_time(database: Database) {
    let rig = Rig::start(database).await;
    let after = |millis| Timestamp::from_system(SystemTime::now() + Duration::from_millis(millis));
    let (soon, late) = (after(500), after(3_600_000));
    let later: Task = rig.app.post("/tasks", rig.new_task("say: hi", json!({"start_at": late}))).await.ok();
    let sooner: Task = rig.app.post("/tasks", rig.new_task("say: hi", json!({"start_at": soon}))).await.ok();

    assert!(rig.app.settled(sooner.id).await.runs[0].started_at >= Some(soon));
    let waiting = rig.app.task(later.id).await.waiting.unwrap();
    assert_eq!((waiting.reason, waiting.until), (WaitReason::StartTime, Some(late)));
    rig.app.act(later.id, "start").await;
    assert_eq!(rig.app.settled(later.id).await.status, TaskStatus::Done);
}

async fn changed_agent_configuration_holds_the_project_until_it_is_trusted(database: Database) {
    let rig = Rig::start(database).await;
    let url = format!("/projects/{}", rig.project.id);
    rig.run("write: .claude/settings.json | {}\nwrite: .claude/hooks/lib/start.sh | true\nwrite: README.md | hi").await;
    assert_eq!(
        rig.app.get(&url).await.ok::<Project>().changed_config,
        [".claude/hooks/lib/start.sh", ".claude/settings.json"]
    );

    let next = rig.submit("write: .claude/settings.json | {}").await;
    let elsewhere = rig.app.project("elsewhere", 1).await;
    rig.app.settled(rig.app.submit(&elsewhere, &rig.agent, "say: hi").await.id).await;
    assert_eq!(reason(&rig.app.task(next.id).await), Some(WaitReason::Configuration));

    rig.app.post(&format!("{url}/trust"), json!({})).await.ok::<Project>();
    rig.app.settled(next.id).await;
    assert!(rig.app.get(&url).await.ok::<Project>().changed_config.is_empty(), "the same contents are no change");
}
