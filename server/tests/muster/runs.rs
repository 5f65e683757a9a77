//! Runs that go wrong: agents that hang, flood, fail or leave things behind.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt};

use muster_model::{
    AgentStatus, Event, EventBody, FailureKind, Readiness, RunCause, RunStatus, Task, TaskStatus, WaitReason, limits,
};
use muster_testkit::{
    app::{App, Database, Launch, eventually, program},
    on_both_databases,
};
use serde_json::json;

use crate::{Rig, report, statuses};

on_both_databases!(
    a_server_that_the_agent_started_is_gone_however_the_task_ends,
    a_cancel_that_races_with_the_agents_exit_wins_or_is_refused,
    a_silent_agent_ends_at_the_idle_limit_but_not_while_it_waits_for_a_person,
    a_refused_resume_or_a_full_context_starts_a_new_conversation_with_a_recap,
    a_very_long_prompt_arrives_whole_and_unruly_output_does_not_stop_the_run,
    a_follow_up_in_mid_run_is_delivered_once,
    an_api_error_inside_a_success_result_is_a_failure,
    only_passing_faults_are_retried_and_only_so_often,
    twenty_agents_flooding_lose_no_line_while_the_board_is_edited,
    secrets_never_reach_the_log_or_the_disk,
    a_prompt_or_message_that_no_cli_read_is_neither_fixed_nor_lost,
);

fn failure(task: &Task) -> Option<FailureKind> {
    task.runs.last()?.failure.as_ref().map(|failure| failure.kind)
}

async fn a_server_that_the_agent_started_is_gone_however_the_task_ends(database: Database) {
    let rig = Rig::start(database).await;
    let ends = [(TaskStatus::Done, "say: done"), (TaskStatus::Cancelled, "deaf\nstall"), (TaskStatus::Failed, "stall")];
    for (status, end) in ends {
        if status == TaskStatus::Failed {
            rig.app.settings(json!({"total_timeout_seconds": 3})).await;
        }
        // In a session of its own, orphaned, without our mark in its environment, and in one case deaf to SIGTERM.
        let stubborn = if status == TaskStatus::Done { "$SIG{TERM}=q(IGNORE);" } else { "" };
        let server = format!(
            "shell: env -i perl -MPOSIX -MIO::Socket::INET -e '$s=IO::Socket::INET->new(LocalAddr=>q(127.0.0.1),Listen=>1); \
             open F,q(>port); print F $s->sockport; close F; {stubborn} exit if fork; setsid; sleep 600'"
        );
        let task = rig.begin(&server, end).await;
        let port: u16 = fs::read_to_string(rig.app.path("work/port")).unwrap().parse().unwrap();
        if status == TaskStatus::Cancelled {
            assert!(TcpListener::bind(("127.0.0.1", port)).is_err(), "the server is running");
            rig.app.act(task.id, "cancel").await;
        }
        let task = rig.app.settled(task.id).await;

        assert_eq!(task.status, status);
        assert_eq!(failure(&task), (status == TaskStatus::Failed).then_some(FailureKind::TotalTimeout));
        assert!(!rig.app.launch.processes().iter().any(|(_, args)| args.contains("perl")));
        TcpListener::bind(("127.0.0.1", port)).expect("the port is free");
    }
}

async fn a_cancel_that_races_with_the_agents_exit_wins_or_is_refused(database: Database) {
    let rig = Rig::start(database).await;
    for round in 0..30 {
        let end = ["say: done", "exit: 1", "fail: 529"][round % 3];
        let task = rig.submit(&format!("sleep: {}\n{end}", round / 3)).await;
        tokio::time::sleep(std::time::Duration::from_millis(round as u64)).await;
        let cancel = rig.app.post(&format!("/tasks/{}/cancel", task.id), json!({})).await;
        let task = rig.app.settled(task.id).await;
        assert_eq!(
            (cancel.status, task.status == TaskStatus::Cancelled),
            if cancel.status == 409 { (409, false) } else { (200, true) }
        );
    }
    // The order that matters most, made certain: the agent succeeds after the cancel.
    let task = rig.begin("deaf", "wait: ../go\nsay: too late").await;
    rig.app.act(task.id, "cancel").await;
    rig.app.touch("go");
    let task = rig.app.settled(task.id).await;
    assert_eq!(
        (task.status, statuses(&task), &task.result),
        (TaskStatus::Cancelled, vec![RunStatus::Cancelled], &None)
    );
}

async fn a_silent_agent_ends_at_the_idle_limit_but_not_while_it_waits_for_a_person(database: Database) {
    let rig = Rig::start(database).await;
    rig.app.settings(json!({"idle_timeout_seconds": 3, "total_timeout_seconds": 4})).await;
    let asking = rig.submit("run: make").await;
    let request = rig.app.request(asking.id).await;

    // Two in a row outlast both limits of the run that is asking.
    for _ in 0..2 {
        let silent = rig.run("stall").await;
        assert_eq!((silent.status, failure(&silent)), (TaskStatus::Failed, Some(FailureKind::IdleTimeout)));
        assert!(silent.error.is_some_and(|error| error.contains("idle limit of 3 s")));
    }
    rig.app.answer(&request, json!({"decision": "allow"})).await.ok::<serde_json::Value>();
    assert_eq!(rig.app.settled(asking.id).await.result.as_deref(), Some("allowed"));
}

async fn a_refused_resume_or_a_full_context_starts_a_new_conversation_with_a_recap(database: Database) {
    let rig = Rig::start(database).await;
    let forgetful = rig.app.agent(json!({"env": {"SCRIPTED_FORGETS": "1"}})).await;
    let cases = [
        (&forgetful, "report", FailureKind::ResumeRefused),
        (&rig.agent, "once: ../full | fail: 400 prompt is too long\nreport", FailureKind::ContextTooLong),
    ];
    for (agent, follow_up, kind) in cases {
        let task = rig.app.submit(&rig.project, agent, "Paint the shed\nsay: It is red now.").await;
        rig.app.settled(task.id).await;
        rig.app.message(task.id, follow_up).await;
        let task = rig.app.settled(task.id).await;

        assert_eq!(statuses(&task), [RunStatus::Succeeded, RunStatus::Failed, RunStatus::Succeeded]);
        assert_eq!(
            (task.runs[1].failure.as_ref().map(|failure| failure.kind), task.runs[2].cause),
            (Some(kind), RunCause::Recap)
        );
        let (told, first) = (report(&task), rig.app.events(task.runs[2].id).await.remove(0));
        let prompt = told["prompt"].as_str().unwrap();
        assert!(
            told["resumed"] == false && prompt.contains("> Paint the shed") && prompt.contains("> It is red now."),
            "{told}"
        );
        assert!(matches!(first.body, EventBody::Notice { text } if text.contains("recap")));
    }
}

async fn a_very_long_prompt_arrives_whole_and_unruly_output_does_not_stop_the_run(database: Database) {
    let rig = Rig::start(database).await;
    let prompt = format!("report\n{}", "größer \"zehn\" 十 ".repeat(limits::PROMPT_BYTES / 21));
    let task = rig.run(&prompt).await;
    let reply: Event = rig.app.get(&format!("/runs/{}/events/1", task.runs[0].id)).await.ok();
    assert!(matches!(reply.body, EventBody::Text { text, .. } if text.contains(&json!(prompt.trim_end()).to_string())));
    assert!(task.result.is_some_and(|result| result.ends_with("(The rest is in the run's log.)")));

    let line_of = |bytes| format!("shell: head -c {bytes} /dev/zero | tr '\\0' x; echo");
    let unruly = [
        line_of(3_000_000),
        line_of(limits::LINE_BYTES + 1),
        r"shell: printf '\033[31mred\033[0m \377\376 \000end\r\n{\042type\042:\n\n[]\n'; head -c 999999 /dev/zero >&2"
            .to_owned(),
        "say: Still here.".to_owned(),
    ];
    let task = rig.run(&unruly.join("\n")).await;
    assert_eq!((task.status, task.result.as_deref()), (TaskStatus::Done, Some("Still here.")));

    let events = rig.app.events(task.runs[0].id).await;
    let length = |event: &Event| if let EventBody::Unknown { line } = &event.body { line.len() } else { 0 };
    assert!(events[0].cut && length(&events[0]) < 2 * limits::PREVIEW_BYTES);
    assert_eq!(length(&rig.app.get(&format!("/runs/{}/events/1", task.runs[0].id)).await.ok()), 3_000_000);
    assert!(matches!(&events[1].body, EventBody::Notice { text } if text.contains("dropped")));
    assert_eq!(events[2].body, EventBody::Unknown { line: "red \u{fffd}\u{fffd} end".into() });
}

async fn a_follow_up_in_mid_run_is_delivered_once(database: Database) {
    let rig = Rig::start(database).await;
    let steered = rig.begin("", "hear").await;
    let message = rig.app.message(steered.id, "use tabs").await;
    let done = rig.app.settled(steered.id).await;
    assert_eq!((done.result.as_deref(), done.runs.len(), &done.prompt), (Some("heard use tabs"), 1, &steered.prompt));
    let joined = EventBody::Steered { message_id: message.id };
    assert_eq!(rig.app.events(done.runs[0].id).await.iter().filter(|event| event.body == joined).count(), 1);

    // A CLI that does not take it gets it as the next run.
    let deaf = rig.begin("deaf", "wait: ../go").await;
    rig.app.message(deaf.id, "report").await;
    rig.app.touch("go");
    let done = rig.app.settled(deaf.id).await;
    assert_eq!((report(&done)["prompt"].as_str(), done.runs.len(), &done.prompt), (Some("report"), 2, &deaf.prompt));
}

async fn an_api_error_inside_a_success_result_is_a_failure(database: Database) {
    let rig = Rig::start(database).await;
    let task = rig.run("once: ../failed | fail: 401\nreport").await;
    assert_eq!((task.status, failure(&task), &task.result), (TaskStatus::Failed, Some(FailureKind::SignedOut), &None));
    assert!(task.error.is_some_and(|error| error.contains("claude auth login")));

    assert_eq!(rig.app.act(task.id, "retry").await.error, None);
    assert_eq!(report(&rig.app.settled(task.id).await)["resumed"], true);
    rig.app.post(&format!("/tasks/{}/retry", task.id), json!({})).await.refused(409, None);
}

async fn only_passing_faults_are_retried_and_only_so_often(database: Database) {
    let rig = Rig::start(database).await;
    rig.app.settings(json!({"max_retries": 2})).await;
    let crashed = rig.run("shell: echo out of cheese >&2\nexit: 3").await;
    assert_eq!((failure(&crashed), crashed.runs.len()), (Some(FailureKind::Crashed), 1));
    assert!(crashed.error.is_some_and(|error| error.contains("out of cheese")));

    let task = rig.submit("fail: 529").await;
    for (runs, seconds) in [(2, 10), (3, 30)] {
        let paused = rig.app.task_when(task.id, |task| task.runs.len() == runs).await;
        let waiting = paused.waiting.unwrap();
        let pause = waiting.until.unwrap().since(paused.runs[runs - 1].created_at);
        assert_eq!((waiting.reason, pause.as_secs()), (WaitReason::Retry, seconds));
        rig.app.act(task.id, "start").await;
    }
    let task = rig.app.settled(task.id).await;
    assert_eq!((task.status, statuses(&task)), (TaskStatus::Failed, vec![RunStatus::Failed; 3]));
}

async fn twenty_agents_flooding_lose_no_line_while_the_board_is_edited(database: Database) {
    let rig = Rig::start(database).await;
    rig.app.settings(json!({"max_runs": 21})).await;
    let mut tasks = Vec::new();
    for _ in 0..20 {
        tasks.push(rig.submit("wait: ../go\nflood: 1500 500").await);
    }
    let endless = rig.begin("", "flood: 1000000 500").await;
    rig.app.touch("go");
    for edit in 0..30 {
        let draft: Task = rig.app.post("/tasks", rig.new_task("draft", json!({"backlog": true}))).await.ok();
        rig.app
            .patch(&format!("/tasks/{}", tasks[edit % 20].id), json!({"title": format!("Edit {edit}")}))
            .await
            .ok::<Task>();
        assert_eq!(rig.app.delete(&format!("/tasks/{}", draft.id)).await.status, 204);
    }
    assert_eq!(rig.app.act(endless.id, "cancel").await.status, TaskStatus::Cancelled);
    rig.app.settled(endless.id).await;

    for task in tasks {
        assert_eq!(rig.app.settled(task.id).await.status, TaskStatus::Done);
        assert_eq!(crate::flood_numbers(&rig.app.events(task.runs[0].id).await), (1..=1500).collect::<Vec<_>>());
    }
}

async fn secrets_never_reach_the_log_or_the_disk(database: Database) {
    let launch = Launch::new(database.url().await).with("DEPLOY_TOKEN", "inherited-7f3a91").with("DEBUG", "1");
    let rig = Rig::around(App::launch(launch)).await;
    let agent = rig.app.agent(json!({"env": {"API_KEY": "own-4c1d-2b8e"}})).await;
    assert_eq!(agent.env_names, ["API_KEY"]);
    let delta = r#"{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":"%s"}}}\n"#;
    let prompt =
        format!("shell: env; echo $API_KEY | fold -w 5 | xargs printf '{delta}'; echo $DEPLOY_TOKEN >&2\nexit: 1");
    let task = rig.app.settled(rig.app.submit(&rig.project, &agent, &prompt).await.id).await;

    assert_eq!(rig.app.said(task.runs[0].id).await, "[redacted]");
    let log = serde_json::to_string(&rig.app.events(task.runs[0].id).await).unwrap();
    assert!(
        log.contains("DEBUG=1") && log.contains("DEPLOY_TOKEN=[redacted]") && !log.contains("MUSTER_DATA"),
        "{log}"
    );
    assert!(task.error.is_some_and(|error| error.ends_with("[redacted]")));
    let mut grep = std::process::Command::new("grep");
    let found = grep
        .args(["-rlE", &format!("inherited-7f3a91|own-4c1d-2b8e|{}", rig.app.token)])
        .arg(rig.app.path("data"))
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
    assert_eq!(fs::metadata(rig.app.path("data")).unwrap().permissions().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn a_missing_cli_is_explained_and_one_from_a_version_manager_is_found() {
    // A PATH of our own, so that no CLI of this machine's can be found.
    let launch = Launch::new(None).with("PATH", "/nowhere");
    let rig = Rig::around(App::launch(launch)).await;
    let agent = rig.app.agent(json!({"command": null})).await;
    let task = rig.app.settled(rig.app.submit(&rig.project, &agent, "say: found").await.id).await;
    let error = task.error.clone().unwrap();
    assert_eq!(failure(&task), Some(FailureKind::CliMissing));
    for part in ["`claude` is not installed", "/nowhere", "~/.nvm", "npm install -g @anthropic-ai/claude-code"] {
        assert!(error.contains(part), "{error}");
    }
    let status = async || rig.app.get(&format!("/agents/{}/status", agent.id)).await.ok::<AgentStatus>();
    assert_eq!((status().await.readiness, status().await.problem), (Readiness::Missing, Some(error)));

    // Like an npm launcher, it needs the `node` beside it. The newest version counts.
    for (version, script) in [("v9.0.0", "exit 9"), ("v24.1.0", "exec node \"$@\"")] {
        let bin = rig.app.path(format!("home/.nvm/versions/node/{version}/bin"));
        fs::create_dir_all(&bin).unwrap();
        std::os::unix::fs::symlink(program("scripted-agent"), bin.join("node")).unwrap();
        crate::write_program(&bin.join("claude"), script);
    }
    assert_eq!(status().await.readiness, Readiness::Ready);
    rig.app.act(task.id, "retry").await;
    assert_eq!(rig.app.settled(task.id).await.result.as_deref(), Some("found"));
}

#[tokio::test]
async fn a_missing_folder_fails_the_task_with_its_path() {
    let rig = Rig::start(Database::Sqlite).await;
    fs::remove_dir(rig.app.path("work")).unwrap();
    assert!(rig.run("say: hi").await.error.is_some_and(|error| error.contains(&rig.project.path)));
}

#[tokio::test]
async fn spools_are_deleted_and_nothing_else_is() {
    let rig = Rig::start(Database::Sqlite).await;
    fs::create_dir_all(rig.app.path("data/runs/monday")).unwrap();
    rig.run("say: hi").await;
    eventually("the spool to go", async || (crate::spools(&rig.app) == 0).then_some(())).await;
    assert!(rig.app.path("data/runs/monday").is_dir());
}

#[tokio::test]
async fn a_flood_of_requests_is_held_to_the_limit() {
    let rig = Rig::start(Database::Sqlite).await;
    let ask = r#"{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"ls"}}}"#;
    let task = rig.submit(&format!("shell: yes '{ask}' | head -n 150\nstall")).await;
    let asked = async || {
        rig.app.get("/requests?limit=1000").await.ok::<muster_model::Page<muster_model::Request>>().items.len()
    };
    eventually("the requests", async || (asked().await == limits::OPEN_REQUESTS).then_some(())).await;
    rig.app.act(task.id, "cancel").await;
    rig.app.settled(task.id).await;
    assert_eq!(asked().await, 0);
}

async fn a_prompt_or_message_that_no_cli_read_is_neither_fixed_nor_lost(database: Database) {
    let rig = Rig::start(database).await;
    let cli = rig.app.path("cli");
    let install = || std::os::unix::fs::symlink(program("scripted-agent"), &cli).unwrap();
    let task = rig.app.submit(&rig.project, &rig.app.agent(json!({"command": cli})).await, "say: typo").await;
    rig.app.settled(task.id).await;
    rig.app.patch(&format!("/tasks/{}", task.id), json!({"prompt": "say: mended"})).await.ok::<Task>();
    install();
    rig.app.act(task.id, "retry").await;
    assert_eq!(rig.app.settled(task.id).await.result.as_deref(), Some("mended"));

    fs::remove_file(&cli).unwrap();
    rig.app.message(task.id, "first").await;
    assert_eq!(failure(&rig.app.settled(task.id).await), Some(FailureKind::CliMissing));
    install();
    rig.app.message(task.id, "report").await;
    assert_eq!(report(&rig.app.settled(task.id).await)["prompt"], "first\n\nreport");
}

#[tokio::test]
async fn a_descendant_that_floods_does_not_hide_the_agents_exit() {
    let rig = Rig::start(Database::Sqlite).await;
    assert_eq!(failure(&rig.run("shell: yes '' &\nexit: 1").await), Some(FailureKind::Crashed));
}

#[tokio::test]
async fn a_secret_is_masked_before_a_summary_is_cut() {
    let rig = Rig::around(App::launch(Launch::new(None).with("A_TOKEN", "half-of-it-1234-is-still-secret"))).await;
    let task = rig.submit(&format!("run: {} half-of-it-1234-is-still-secret and more", "x".repeat(180))).await;
    rig.app.request(task.id).await;
    assert!(!serde_json::to_string(&rig.app.events(task.runs[0].id).await).unwrap().contains("half-of"));
}
