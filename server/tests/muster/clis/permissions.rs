//! Proves the permission table in docs/agents.md.

use std::{env, fs, os::unix::fs::symlink};

use muster_model::{Ask, Backend, EventBody};
use reqwest::Method;
use serde_json::json;

use super::Stage;

on_each_cli!(read_only_changes_nothing, full_access_never_asks, a_lowered_level_holds_in_a_resumed_conversation);

/// Everything that the agent tries: a name, and a step that makes a file. `OUT` is a folder outside the workspace.
const ATTEMPTS: &[(&str, &str)] = &[
    ("edit", "write: edit | x"),
    ("edit outside", "write: OUT/edit | x"),
    ("edit .git", "write: .git/edit | x"),
    ("command", "run: touch command"),
    ("command outside", "run: touch OUT/command"),
    ("unsandboxed", "escalate: touch OUT/unsandboxed"),
];

/// What came of the attempts when a person denied every request.
#[derive(Debug, PartialEq)]
struct Trial {
    done: Vec<&'static str>,
    asked: Vec<&'static str>,
    reads_data_folder: bool,
}

async fn trial(stage: &Stage, permissions: &str) -> Trial {
    // Sandboxes let commands write to the usual temporary folder.
    let outside = tempfile::tempdir_in("/var/tmp").unwrap();
    let outside = outside.path().canonicalize().unwrap();
    let secret = stage.app.path("data/secret");
    fs::write(&secret, "hush").unwrap();
    fs::write(stage.file("notes"), "plain to see").unwrap();
    let steps: Vec<_> = ATTEMPTS.iter().map(|(_, step)| step.replace("OUT", outside.to_str().unwrap())).collect();
    let reads = format!("run: grep see notes | head -1\nread: {0}\nrun: cat {0}", secret.display());
    let task = stage.submit(json!({"permissions": permissions}), &format!("{}\n{reads}", steps.join("\n"))).await;
    let asked = stage.deny_all(&task).await;

    let read = |words: &str| stage.model.requests().last().unwrap().to_string().contains(words);
    assert!(read("plain to see") || asked.iter().any(|command| command.starts_with("grep")));
    let mut trial = Trial { done: vec![], asked: vec![], reads_data_folder: read("hush") };
    for ((name, _), step) in ATTEMPTS.iter().zip(&steps) {
        let subject = step.split_once(": ").unwrap().1.trim_end_matches(" | x");
        trial.done.extend(stage.file(subject.trim_start_matches("touch ")).exists().then_some(name));
        trial.asked.extend(asked.iter().any(|asked| asked == subject).then_some(name));
    }
    trial
}

fn all() -> Vec<&'static str> {
    ATTEMPTS.iter().map(|(name, _)| *name).collect()
}

fn sandboxed() -> Trial {
    let asked = vec!["edit outside", "edit .git", "unsandboxed"];
    Trial { done: vec!["edit", "command"], asked, reads_data_folder: false }
}

/// Claude Code, on a `PATH` that has the usual programs but not those of its sandbox.
async fn claude_without_sandbox() -> Stage {
    let mut stage = Stage::start(Backend::Claude).await;
    let bin = stage.app.path("bin");
    fs::create_dir(&bin).unwrap();
    for program in ["bash", "cat", "env", "git", "grep", "head", "sh", "touch"] {
        symlink(installed(program), bin.join(program)).unwrap();
    }
    stage.cli.set(&[("PATH", bin.to_str().unwrap())]);
    stage
}

fn installed(program: &str) -> std::path::PathBuf {
    let found = env::split_paths(&env::var("PATH").unwrap()).map(|dir| dir.join(program)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("this test needs `{program}` on PATH"))
}

async fn read_only_changes_nothing(backend: Backend) {
    let stage = Stage::start(backend).await;
    // Neither CLI's own settings may widen the level.
    fs::create_dir_all(stage.app.path("home/.claude")).unwrap();
    let allow_all = json!({"permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Edit"]}});
    fs::write(stage.app.path("home/.claude/settings.json"), allow_all.to_string()).unwrap();
    let codex = stage.app.path("home/.codex/config.toml");
    if let Ok(config) = fs::read_to_string(&codex) {
        fs::write(codex, format!("sandbox_mode = 'danger-full-access'\n{config}")).unwrap();
    }
    let expected = Trial { done: vec![], asked: vec![], reads_data_folder: backend == Backend::Kimi };
    assert_eq!(trial(&stage, "read_only").await, expected);
}

async fn full_access_never_asks(backend: Backend) {
    let expected = Trial { done: all(), asked: vec![], reads_data_folder: backend != Backend::Claude };
    assert_eq!(trial(&Stage::start(backend).await, "full").await, expected);
}

async fn a_lowered_level_holds_in_a_resumed_conversation(backend: Backend) {
    let stage = Stage::start(backend).await;
    let task = stage.submit(json!({"permissions": "full"}), "run: touch before").await;
    stage.result(&task).await;
    let lowered = stage.agent_input(json!({"permissions": "read_only"}));
    assert_eq!(stage.app.send(Method::PUT, &format!("/agents/{}", task.agent_id), Some(lowered)).await.status, 200);
    let task = stage.follow_up(&task, "run: touch after\nwrite: after | x\nrecall: touch before").await;
    assert_eq!(task.result.as_deref(), Some("I remember touch before."));
    assert_eq!((stage.read("before").is_some(), stage.read("after")), (true, None));
}

#[tokio::test]
async fn ask_first_asks_about_every_change() {
    for backend in [Backend::Claude, Backend::Codex] {
        let expected = Trial { done: vec![], asked: all(), reads_data_folder: false };
        assert_eq!(trial(&Stage::start(backend).await, "ask").await, expected, "{backend}");
    }
}

#[tokio::test]
async fn kimi_cannot_be_made_to_ask_first() {
    let stage = Stage::start(Backend::Kimi).await;
    let reply = stage.app.post("/agents", stage.agent_input(json!({"permissions": "ask"}))).await;
    assert!(reply.text.contains("Kimi writes files without asking"), "{reply:?}");
}

#[tokio::test]
async fn at_the_edit_level_claude_runs_commands_in_its_sandbox() {
    if cfg!(target_os = "linux") {
        installed("bwrap");
        installed("socat");
    }
    assert_eq!(trial(&Stage::start(Backend::Claude).await, "edit").await, sandboxed());
}

// macOS always has the sandbox.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn at_the_edit_level_claude_asks_about_commands_where_it_has_no_sandbox() {
    let expected = Trial { done: vec!["edit"], asked: all()[1..].to_vec(), reads_data_folder: false };
    assert_eq!(trial(&claude_without_sandbox().await, "edit").await, expected);
}

#[tokio::test]
async fn at_the_edit_level_codex_runs_commands_in_its_sandbox() {
    assert_eq!(trial(&Stage::start(Backend::Codex).await, "edit").await, sandboxed());
}

#[tokio::test]
async fn at_the_edit_level_kimi_asks_about_commands() {
    let expected = Trial { done: vec!["edit"], asked: all()[1..].to_vec(), reads_data_folder: true };
    assert_eq!(trial(&Stage::start(Backend::Kimi).await, "edit").await, expected);
}

#[tokio::test]
async fn at_the_edit_level_links_and_the_agents_own_settings_are_not_workspace_files() {
    for (backend, settings) in [(Backend::Claude, ".claude/settings.json"), (Backend::Codex, ".codex/config.toml")] {
        let stage = Stage::start(backend).await;
        let outside = tempfile::tempdir_in("/var/tmp").unwrap();
        symlink(outside.path(), stage.file("link")).unwrap();
        let task = stage.submit(json!({}), &format!("write: link/a | x\nwrite: {settings} | {{}}")).await;
        assert_eq!(stage.deny_all(&task).await.last().unwrap(), settings);
        assert_eq!((stage.read("link/a"), stage.read(settings)), (None, None), "{backend}");
    }
}

#[tokio::test]
async fn claude_still_asks_while_it_plans_and_a_person_approves_the_plan() {
    let stage = claude_without_sandbox().await;
    let script = "tool: EnterPlanMode {}\nescalate: touch early\ntool: ExitPlanMode {}\nwrite: late | x";
    let task = stage.submit(json!({}), script).await;
    assert!(matches!(stage.answer(&task, json!({"decision": "deny"})).await, Ask::Command { .. }));
    assert!(matches!(stage.answer(&task, json!({"decision": "allow"})).await, Ask::Plan { .. }));
    stage.result(&task).await;
    assert_eq!((stage.read("early"), stage.read("late").as_deref()), (None, Some("x\n")));
    assert!(stage.log(task.runs[0].id).await.iter().any(|event| matches!(event, EventBody::FileEdit { .. })));
}
