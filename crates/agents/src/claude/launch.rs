//! Claude Code's command line, and the probe.

use muster_model::Permissions;
use serde_json::{Value, json};

use super::control;
use crate::{Findings, Launch, Probe, Setup, json::Lenient, policy};

const STREAM: &[&str] = &["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

const READ_ONLY_TOOLS: &str = "Bash,Read,Glob,Grep,WebFetch,WebSearch,AskUserQuestion,TodoWrite,Task,Skill,ToolSearch";

pub fn launch(setup: &Setup) -> Launch {
    // Every level uses the mode that asks. `acceptEdits` also runs commands such as `rm`, and `bypassPermissions`
    // refuses to start as root, so for `full` the adapter gives the answers.
    let asking = ["--include-partial-messages", "--permission-prompt-tool", "stdio", "--permission-mode", "manual"];
    let mut launch = Launch::with_args(STREAM.iter().chain(&asking));
    launch.args.extend(["--settings".to_owned(), settings(setup).to_string()]);
    if setup.permissions == Permissions::ReadOnly {
        launch.args.push(format!("--tools={READ_ONLY_TOOLS}"));
    }
    launch.args.extend(setup.model.iter().map(|model| format!("--model={model}")));
    launch.args.extend(setup.resume.iter().map(|id| format!("--resume={id}")));
    // Together these give the agent `TodoWrite`, which states its whole plan in each call.
    for (name, value) in [("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1"), ("CLAUDE_CODE_ENABLE_TASKS", "0")] {
        launch.env.insert(name.to_owned(), value.to_owned());
    }
    launch
}

fn settings(setup: &Setup) -> Value {
    // The process ends with the turn, so a timer would never fire; and the workspace is Muster's to choose.
    let mut deny = ["CronCreate", "ScheduleWakeup", "EnterWorktree"].map(String::from).to_vec();
    let hidden = policy::hidden_dir(setup);
    if let Some(dir) = hidden {
        let dir = dir.chars().flat_map(|c| "\\*?[]".contains(c).then_some('\\').into_iter().chain([c]));
        let dir: String = dir.collect();
        deny.extend(["Read", "Edit"].map(|tool| format!("{tool}(/{dir}/**)")));
    }
    // An `ask` rule outranks the allow rules in a person's own settings.
    let (allow, ask) = match setup.permissions {
        Permissions::ReadOnly => (json!([]), json!(["Bash", "mcp__*"])),
        Permissions::Ask => (json!([]), json!(["Edit", "Write", "NotebookEdit"])),
        // Claude Code follows links when it matches this rule, which the adapter could not.
        Permissions::Edit => {
            let guarded = policy::CONFIGURATION.iter().map(|name| format!("Edit(./{name})"));
            (json!(["Edit(./**)"]), guarded.collect())
        }
        Permissions::Full => (json!([]), json!([])),
    };
    // While it plans, a model would otherwise approve commands in the person's place.
    let mut settings =
        json!({"permissions": {"allow": allow, "ask": ask, "deny": deny}, "useAutoModeDuringPlan": false});
    if setup.permissions == Permissions::Edit && setup.can_sandbox {
        settings["sandbox"] = json!({
            "enabled": true,
            "failIfUnavailable": true,
            "autoAllowBashIfSandboxed": true,
            "filesystem": {"denyRead": hidden.as_slice()},
        });
    } else if setup.permissions != Permissions::Full {
        settings["sandbox"] = json!({"autoAllowBashIfSandboxed": false});
    }
    settings
}

pub fn probe_launch() -> Launch {
    let inert = ["--strict-mcp-config", "--no-session-persistence", "--settings", r#"{"disableAllHooks":true}"#];
    Launch::with_args(STREAM.iter().chain(&inert))
}

pub struct ClaudeProbe;

impl Probe for ClaudeProbe {
    fn step(&mut self, line: Option<&str>, send: &mut Vec<String>) -> Option<Result<Findings, String>> {
        let Some(line) = line else {
            send.push(control(json!({"subtype": "initialize"})).to_string());
            return None;
        };
        let line: Value = serde_json::from_str(line).ok().filter(|line: &Value| line["type"] == "control_response")?;
        if let Some(error) = line["response"]["error"].filled() {
            return Some(Err(error.to_owned()));
        }
        let found = &line["response"]["response"];
        let account = &found["account"];
        let credentials = ["tokenSource", "apiKeySource", "email", "subscriptionType"];
        let has_credential = credentials.iter().any(|key| account[key].filled().is_some_and(|source| source != "none"));
        // A cloud provider's credentials show only in use.
        let signed_in = (has_credential || account["apiProvider"] == "firstParty").then_some(has_credential);
        Some(Ok(Findings { signed_in, models: found["models"].texts("value") }))
    }
}
