//! Records the adapters' fixtures from the pinned CLIs and the scripted model: `cargo run --bin record-fixtures`.
//!
//! A fixture is a line with the `Setup`, then one line for each input that the adapter was given.

use std::{collections::BTreeMap, fs, path::Path, process::Stdio};

use anyhow::Context;
use muster_agents::{Input, Output, Prompt, Setup};
use muster_model::{Answer, Ask, Backend, Decision, EventBody};
use muster_testkit::{
    clis::{BACKENDS, Cli},
    model::ScriptedModel,
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
};

const WORK: &str = "think: Start with a plan.
say: Working now.
plan: x Look | > Write | Check
write: notes.txt | one
edit: notes.txt | one | two
escalate: sh -c 'echo allowed; exit 3'
escalate: touch denied
ask: Which colour? | Red | Blue
say: Finished.";

/// Each but the first continues the conversation.
const SCENES: &[(&str, &str)] = &[("work", WORK), ("resume", "recall: colour"), ("limit", "fail: limit")];

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let model = ScriptedModel::start().await?;
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../agents/tests/fixtures");
    fs::create_dir_all(&fixtures)?;
    for backend in BACKENDS {
        let folder = tempfile::tempdir()?;
        let root = folder.path().canonicalize()?;
        let mut setup = Setup { backend, cwd: root.join("project"), ..Setup::default() };
        fs::create_dir(&setup.cwd)?;
        let cli = Cli::scripted(backend, &root.join("home"), &model.url)?;
        let scrubbed = BTreeMap::from([(root.to_str().context("not UTF-8")?, "/sample"), (&model.url, "http://model")]);
        for (name, prompt) in SCENES {
            let lines = record(&cli, &mut setup, prompt).await?;
            let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
            let text = scrubbed.iter().fold(text, |text, (real, stand_in)| text.replace(real, stand_in));
            fs::write(fixtures.join(format!("{backend}-{name}.jsonl")), text)?;
        }
    }
    Ok(())
}

/// Leaves `setup` ready to resume.
async fn record(cli: &Cli, setup: &mut Setup, prompt: &str) -> anyhow::Result<Vec<Value>> {
    let (launch, mut driver) = muster_agents::driver(setup);
    let mut child = Command::new(&cli.command)
        .args(launch.args)
        .env_clear()
        .envs(cli.env.iter().chain(&launch.env))
        .current_dir(&setup.cwd)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let mut stdin = child.stdin.take().context("no stdin")?;
    let mut stdout = BufReader::new(child.stdout.take().context("no stdout")?).lines();
    let mut recorded = vec![json!(setup), json!({"start": prompt})];
    let mut outputs = Vec::new();
    driver.step(Input::Start(Prompt { text: prompt.to_owned(), images: Vec::new() }), &mut outputs);
    loop {
        while outputs.is_empty() {
            let line = stdout.next_line().await?.context("The CLI exited in mid-turn.")?;
            recorded.push(json!({"line": trimmed(setup.backend, serde_json::from_str(&line)?)}));
            driver.step(Input::Line(&line), &mut outputs);
        }
        match outputs.remove(0) {
            Output::Send(line) => stdin.write_all(format!("{line}\n").as_bytes()).await?,
            Output::Session(id) => setup.resume = Some(id),
            Output::Event(EventBody::Request { key, ask }) => {
                let answer = match ask {
                    Ask::Questions { .. } => Answer { answers: vec![vec!["Blue".to_owned()]], ..Answer::default() },
                    Ask::Command { command, .. } if command.contains("denied") => Answer::decided(Decision::Deny),
                    _ => Answer::decided(Decision::Allow),
                };
                recorded.push(json!({"key": key, "answer": answer}));
                driver.step(Input::Answer { key, answer }, &mut outputs);
            }
            Output::Finished(_) => break,
            Output::Event(_) | Output::Lingering(_) => {}
        }
    }
    drop(stdin);
    child.wait().await?;
    Ok(recorded)
}

/// Drops long catalogues, and details of the machine, that no adapter reads.
fn trimmed(backend: Backend, mut value: Value) -> Value {
    let unread: &[&str] = match backend {
        Backend::Claude => &[
            "slash_commands",
            "skills",
            "plugins",
            "tools",
            "agents",
            "memory_paths",
            "messaging_socket_path",
            "subagent_stats",
            "uuid",
            "written_at",
            "timestamp",
        ],
        Backend::Codex => &[
            "userAgent",
            "serverName",
            "installationId",
            "emittedAtMs",
            "startedAtMs",
            "completedAtMs",
            "collaborationMode",
        ],
        Backend::Kimi | Backend::Acp => &["availableCommands", "authMethods"],
    };
    if let Value::Object(fields) = &mut value {
        fields.retain(|key, _| !unread.contains(&key.as_str()));
        fields.values_mut().for_each(|field| *field = trimmed(backend, field.take()));
    }
    value
}
