use std::fs;

use muster_model::{
    AgentStatus, Backend, EventBody, Failure, FailureKind, Preset, Readiness, RunCause, Task, TaskStatus, Timestamp,
};
use muster_testkit::{clis::Cli, model::LIMIT_RESETS_AT};
use serde_json::json;

use super::Stage;

on_each_cli!(
    api_errors_are_told_apart,
    a_signed_out_cli_is_reported_with_its_fix,
    a_lost_conversation_starts_again_from_a_recap,
    a_conversation_that_is_too_long_starts_again_from_a_recap,
);

async fn failure(stage: &Stage, task: &Task) -> Failure {
    let mut task = stage.app.settled(task.id).await;
    assert_eq!((task.status, &task.result), (TaskStatus::Failed, &None), "{task:#?}");
    task.runs.pop().unwrap().failure.unwrap()
}

async fn api_errors_are_told_apart(backend: Backend) {
    let mut stage = Stage::start(backend).await;
    if backend == Backend::Claude {
        // Only a subscription has an allowance that resets.
        let key = stage.cli.env.remove("ANTHROPIC_API_KEY").unwrap();
        stage.cli.set(&[("CLAUDE_CODE_OAUTH_TOKEN", &key)]);
    }
    let agent = stage.agent(json!({})).await;
    let resets_at = (backend != Backend::Kimi).then_some(Timestamp::from_seconds(LIMIT_RESETS_AT));
    let faults = [
        ("400", FailureKind::Other, None),
        ("401", FailureKind::SignedOut, None),
        ("429", FailureKind::RateLimited, None),
        ("500", FailureKind::Unavailable, None),
        ("limit", FailureKind::UsageLimit, resets_at),
    ];
    for (fault, kind, resets_at) in faults {
        let task = stage.app.submit(&stage.project, &agent, &format!("fail: {fault}")).await;
        let failure = failure(&stage, &task).await;
        assert_eq!((failure.kind, failure.resets_at), (kind, resets_at), "{}", failure.message);
        assert_eq!(stage.app.said(task.runs[0].id).await, "");
    }
}

async fn a_signed_out_cli_is_reported_with_its_fix(backend: Backend) {
    let mut stage = Stage::start(backend).await;
    stage.cli = Cli::signed_out(backend, &stage.app.path("home"), &stage.model.url).unwrap();
    let fix = Preset::of(backend, None).unwrap().sign_in;
    let task = stage.submit(json!({}), "say: Hello.").await;
    let failure = failure(&stage, &task).await;
    assert!(failure.kind == FailureKind::SignedOut && failure.message.contains(fix), "{failure:?}");
    let status: AgentStatus = stage.app.get(&format!("/agents/{}/status", task.agent_id)).await.ok();
    assert_eq!(status.readiness, Readiness::SignedOut);
    assert!(status.problem.unwrap().contains(fix));
}

async fn assert_recapped(stage: &Stage, task: &Task, cause: FailureKind) {
    let [_, refused, recap] = &task.runs[..] else { panic!("{task:#?}") };
    assert_eq!((refused.failure.as_ref().unwrap().kind, recap.cause), (cause, RunCause::Recap));
    assert_eq!(task.result.as_deref(), Some("I remember quince."));
    assert!(matches!(stage.log(recap.id).await[0], EventBody::Notice { .. }));
}

async fn a_lost_conversation_starts_again_from_a_recap(backend: Backend) {
    let stage = Stage::start(backend).await;
    let task = stage.submit(json!({}), "say: The word is quince.").await;
    stage.result(&task).await;
    let home = stage.app.path("home");
    fs::remove_dir_all(&home).unwrap();
    Cli::scripted(backend, &home, &stage.model.url).unwrap();
    let task = stage.follow_up(&task, "recall: quince").await;
    assert_recapped(&stage, &task, FailureKind::ResumeRefused).await;
}

async fn a_conversation_that_is_too_long_starts_again_from_a_recap(backend: Backend) {
    let stage = Stage::start(backend).await;
    let task = stage.submit(json!({}), "say: The word is quince.").await;
    stage.result(&task).await;
    let task = stage.follow_up(&task, "fail: context\nrecall: quince").await;
    assert_recapped(&stage, &task, FailureKind::ContextTooLong).await;
}

#[tokio::test]
async fn codex_does_not_wait_for_the_network_for_ever() {
    let mut stage = Stage::start(Backend::Codex).await;
    // Bound but not listening, so that the port stays ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    stage.cli = Cli::scripted(Backend::Codex, &stage.app.path("home"), &url).unwrap();
    let task = stage.submit(json!({}), "say: Hello.").await;
    assert_eq!(failure(&stage, &task).await.kind, FailureKind::Unavailable);
}
