use muster_model::{
    AgentStatus, Ask, Attachment, Backend, EventBody, Readiness, RunStatus, StepStatus, Task, TaskStatus, ToolKind,
};
use muster_testkit::app::{Reply, eventually};
use reqwest::Method;
use serde_json::json;

use super::Stage;

on_each_cli!(
    a_turn_is_logged_with_its_thinking_plan_edits_and_usage,
    commands_are_allowed_denied_and_matched_against_rules,
    a_question_reaches_a_person_even_with_full_access,
    a_follow_up_continues_the_conversation_without_replaying_it,
    the_role_the_model_an_image_and_a_long_prompt_arrive,
    a_message_in_mid_turn_is_delivered_once,
    a_run_stops_in_a_reply_a_command_or_a_request_and_can_be_resumed,
);

async fn a_turn_is_logged_with_its_thinking_plan_edits_and_usage(backend: Backend) {
    let stage = Stage::start(backend).await;
    let script = "think: Hmm.\nsay: Größe first.\nplan: x Look | > Write | Check\n\
                  write: a.txt | one\nedit: a.txt | one | two\nrun: cat a.txt\nsay: All done.";
    let task = stage.submit(json!({}), script).await;
    assert_eq!(stage.result(&task).await, "All done.");
    assert_eq!(stage.read("a.txt").unwrap(), "two\n");
    assert_eq!(stage.app.said(task.runs[0].id).await, "Größe first.All done.");

    let (mut thought, mut plan, mut edits, mut command, mut output) = (String::new(), vec![], vec![], None, None);
    for event in stage.log(task.runs[0].id).await {
        match event {
            EventBody::Thinking { text, .. } => thought += &text,
            EventBody::Plan { steps } => plan = steps.into_iter().map(|step| step.status).collect(),
            EventBody::FileEdit { path, diff, .. } => edits.push(format!("{path}{}", diff.split("@@").last().unwrap())),
            EventBody::ToolCall { call_id, kind: ToolKind::Command, summary, .. } => command = Some((call_id, summary)),
            EventBody::ToolResult { call_id, output: text, failed: false, .. } => output = Some((call_id, text)),
            _ => {}
        }
    }
    assert_eq!(thought, "Hmm.");
    assert_eq!(plan, [StepStatus::Done, StepStatus::Active, StepStatus::Pending]);
    assert_eq!(edits, ["a.txt\n+one\n", "a.txt\n-one\n+two\n"]);
    let (command, output) = (command.unwrap(), output.unwrap());
    assert_eq!((command.0, &*command.1, output.1.trim()), (output.0, "cat a.txt", "two"));

    let usage = stage.app.task(task.id).await.usage.unwrap();
    assert_eq!((usage.tokens(), usage.output_tokens), (5 * 120, 5 * 20));
    assert_eq!(usage.cost_micros.is_some(), backend == Backend::Claude);
}

async fn commands_are_allowed_denied_and_matched_against_rules(backend: Backend) {
    let stage = Stage::start(backend).await;
    let long = format!("touch kept; echo \"it's {}\" > long", "x".repeat(5000));
    let script = format!("escalate: touch kept\nescalate: touch kept\nescalate: {long}\nrecall: mango");
    let task = stage.submit(json!({}), &script).await;
    let allowed = stage.answer(&task, json!({"decision": "allow_always"})).await;
    let denied = stage.answer(&task, json!({"decision": "deny", "message": "Use mango."})).await;
    assert!(matches!(&allowed, Ask::Command { command, .. } if command == "touch kept"), "{allowed:?}");
    assert!(matches!(&denied, Ask::Command { command, .. } if *command == long), "{denied:?}");
    assert_eq!(stage.result(&task).await, "I remember mango.");
    assert_eq!((stage.read("kept").is_some(), stage.read("long")), (true, None));
}

async fn a_question_reaches_a_person_even_with_full_access(backend: Backend) {
    let stage = Stage::start(backend).await;
    let task = stage.submit(json!({"permissions": "full"}), "ask: Which colour? | Red | Blue\necho").await;
    if backend == Backend::Codex {
        // Its question does not block, so the turn ends and the run has to outlast it.
        stage.app.until_said(task.runs[0].id, "your answer.").await;
    }
    let Ask::Questions { questions } = stage.answer(&task, json!({"answers": [["Blue"]]})).await else { panic!() };
    let labels: Vec<_> = questions[0].choices.iter().map(|choice| &choice.label).collect();
    assert_eq!(json!([questions[0].text, labels]), json!(["Which colour?", ["Red", "Blue"]]));
    let result = stage.result(&task).await;
    assert!(result.contains("Blue") && !result.contains("Red"), "{result}");
    assert_eq!(stage.app.task(task.id).await.runs.len(), 1);
}

async fn a_follow_up_continues_the_conversation_without_replaying_it(backend: Backend) {
    let stage = Stage::start(backend).await;
    let task = stage.submit(json!({}), "say: The word is quince.").await;
    stage.result(&task).await;
    // Each CLI has a command of this name, which would keep the message from the model.
    let task = stage.follow_up(&task, "/compact\nrecall: quince\nrecall: medlar").await;
    let [first, second] = &task.runs[..] else { panic!("{task:#?}") };
    assert_eq!(stage.app.said(second.id).await, "I remember quince.\n\nI forget medlar.");
    assert_eq!((second.usage, second.usage.unwrap().tokens()), (first.usage, 120));
}

async fn the_role_the_model_an_image_and_a_long_prompt_arrive(backend: Backend) {
    const PIXEL: &[u8] = include_bytes!("pixel.png");
    let stage = Stage::start(backend).await;
    let model = match backend {
        Backend::Claude => "claude-sonnet-5-6",
        Backend::Codex => "gpt-5.5",
        Backend::Kimi | Backend::Acp => "scripted",
    };
    let agent = stage.agent(json!({"role": "You keep a zebra.", "model": model})).await;
    let status: AgentStatus = stage.app.get(&format!("/agents/{}/status", agent.id)).await.ok();
    assert!(status.readiness == Readiness::Ready && !status.models.is_empty(), "{status:?}");
    assert!(stage.model.requests().is_empty(), "the status check spends no tokens");

    let image: Attachment = Reply::of(stage.app.api(Method::POST, "/attachments").body(PIXEL)).await.ok();
    // More than one argument of a command line may hold.
    let long = "word ".repeat(40_000) + "end";
    let prompt = format!("{long}\nrecall: zebra\nmodel\nimages");
    let input =
        json!({"project_id": stage.project.id, "agent_id": agent.id, "prompt": prompt, "attachment_ids": [image.id]});
    let task: Task = stage.app.post("/tasks", input).await.ok();
    assert_eq!(stage.result(&task).await, format!("I remember zebra.\n\nI am {model}.\n\nImages seen: 1."));
    assert!(stage.model.requests()[0].to_string().contains(&long));
}

async fn a_message_in_mid_turn_is_delivered_once(backend: Backend) {
    let stage = Stage::start(backend).await;
    let task = stage.submit(json!({}), "escalate: touch a\nsay: Not steered.").await;
    let request = stage.app.request(task.id).await;
    let message = stage.app.message(task.id, "By the way, plums.\nsay: Steered.").await;
    stage.app.answer(&request, json!({"decision": "allow"})).await;
    assert_eq!(stage.result(&task).await, "Steered.");
    assert_eq!(stage.app.task(task.id).await.runs.len(), 1);
    let log = stage.log(task.runs[0].id).await;
    assert_eq!(log.iter().filter(|event| **event == EventBody::Steered { message_id: message.id }).count(), 1);
    assert_eq!(stage.model.requests().last().unwrap().to_string().matches("plums").count(), 1);
}

async fn a_run_stops_in_a_reply_a_command_or_a_request_and_can_be_resumed(backend: Backend) {
    let stage = Stage::start(backend).await;
    let app = &stage.app;
    let task = stage.submit(json!({}), "About figs.\nsay: Half a thought\nstall").await;
    let stop = async || {
        app.act(task.id, "cancel").await;
        let task = app.settled(task.id).await;
        assert_eq!((task.status, task.runs.last().unwrap().status), (TaskStatus::Cancelled, RunStatus::Cancelled));
    };
    app.until_said(task.runs[0].id, "Half a").await;
    stop().await;

    app.message(task.id, "escalate: touch begun; sleep 600").await;
    stage.answer(&task, json!({"decision": "allow"})).await;
    eventually("the command to start", async || stage.read("begun")).await;
    stop().await;
    let left = app.launch.processes();
    assert!(!left.iter().any(|(_, command)| command.contains("sleep 600")), "{left:?}");

    app.message(task.id, "escalate: touch never").await;
    app.request(task.id).await;
    stop().await;

    let task = stage.follow_up(&task, "recall: figs").await;
    assert_eq!((task.result.as_deref(), task.runs.len(), stage.read("never")), (Some("I remember figs."), 4, None));
}

#[tokio::test]
async fn claude_is_waited_for_while_its_background_command_runs() {
    let stage = Stage::start(Backend::Claude).await;
    let call = json!({"command": "until [ -e go ]; do sleep 0.1; done; touch finished", "run_in_background": true});
    let task = stage.submit(json!({"permissions": "full"}), &format!("tool: Bash {call}\nsay: Started.")).await;
    stage.app.task_when(task.id, |task| task.usage.is_some()).await;
    stage.app.touch("work/go");
    stage.result(&task).await;
    assert!(stage.read("finished").is_some());
}
