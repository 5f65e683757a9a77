//! How ACP agents are started and their sessions configured, and the probe.

use muster_model::{FailureKind, Permissions};
use serde_json::{Value, json};

use crate::{
    Findings, Launch, Probe, Setup, failure,
    json::Lenient,
    policy,
    rpc::{self, Message, Peer},
};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    Kimi,
    Gemini,
    OpenCode,
    #[default]
    Other,
}

impl Dialect {
    pub fn of(setup: &Setup) -> Self {
        match failure::preset(setup).map(|preset| preset.command) {
            Some("kimi") => Self::Kimi,
            Some("gemini") => Self::Gemini,
            Some("opencode") => Self::OpenCode,
            _ => Self::Other,
        }
    }
}

pub fn launch(setup: &Setup) -> Launch {
    let mut launch = Launch::default();
    match Dialect::of(setup) {
        Dialect::Kimi => {
            launch.args.push("acp".to_owned());
            // The process ends with the turn, so a timer would never fire.
            launch.env.insert("KIMI_DISABLE_CRON".to_owned(), "1".to_owned());
            // It edits a repository without asking, and its plan mode is one that the model can leave.
            if setup.permissions == Permissions::ReadOnly {
                let name = "KIMI_CODE_TOOLS_DISABLED";
                let own = setup.env.get(name).map(|tools| format!(",{tools}")).unwrap_or_default();
                launch.env.insert(name.to_owned(), format!("Write,Edit{own}"));
            }
        }
        // It asks for nothing unless told to.
        Dialect::OpenCode => {
            let mut asks = json!({"bash": "ask", "edit": "ask", "webfetch": "ask", "external_directory": {"*": "ask"}});
            if let Some(hidden) = policy::hidden_dir(setup) {
                asks["external_directory"][format!("{hidden}/*")] = "deny".into();
            }
            launch.env.insert("OPENCODE_PERMISSION".to_owned(), asks.to_string());
        }
        Dialect::Gemini | Dialect::Other => {}
    }
    launch
}

pub fn initialize_params() -> Value {
    let capabilities = json!({
        "fs": {"readTextFile": false, "writeTextFile": false},
        "terminal": false,
        // Without these, Kimi sends questions as permission requests, and notices as its own words.
        "elicitation": {"form": {}},
        "session": {"notices": {}},
    });
    json!({"protocolVersion": 1, "clientInfo": rpc::client_info(), "clientCapabilities": capabilities})
}

pub fn session_params(setup: &Setup) -> Value {
    json!({"cwd": setup.cwd.to_string_lossy(), "mcpServers": []})
}

/// The option that picks the model, and its choices, which may come in groups.
fn model_option(session: &Value) -> Option<(&Value, Vec<&Value>)> {
    let options = session["configOptions"].list();
    let option = options.iter().find(|option| option["category"] == "model" || option["id"] == "model")?;
    let choices = option["options"].list().iter();
    let choices = choices.flat_map(|choice| choice.get("options").map_or(std::slice::from_ref(choice), Lenient::list));
    Some((&option["id"], choices.collect()))
}

/// The calls, without their session id, that give an opened session the agent's mode and model.
pub fn settings(setup: &Setup, session: &Value) -> Vec<(&'static str, Value)> {
    let mut calls = Vec::new();
    // A person's own settings may start it in a mode that asks for nothing.
    let modes = &session["modes"];
    if modes["currentModeId"] != "default" && modes["availableModes"].list().iter().any(|mode| mode["id"] == "default")
    {
        calls.push(("session/set_mode", json!({"modeId": "default"})));
    }
    calls.extend(setup.model.as_ref().map(|model| match model_option(session) {
        Some((id, choices)) => {
            let named = ["value", "name"].iter().find_map(|key| choices.iter().find(|choice| choice[key] == *model));
            let value = named.map_or(model.as_str(), |choice| choice["value"].text());
            ("session/set_config_option", json!({"configId": id, "value": value}))
        }
        None => ("session/set_model", json!({"modelId": model})),
    }));
    calls
}

pub fn classify(error: &Value) -> FailureKind {
    let status = match (error["code"].as_i64(), error["data"]["code"].text()) {
        (Some(-32000), _) => Some(401),
        (Some(status @ 400..=599), _) => Some(status),
        (_, "provider.rate_limit") => Some(429),
        (_, "provider.overloaded" | "provider.connection_error") => Some(503),
        _ => None,
    };
    failure::classify(status, &rpc::complaint(error))
}

pub struct AcpProbe {
    setup: Setup,
    /// Whether each call is the one that opens a session.
    peer: Peer<bool>,
}

impl AcpProbe {
    pub fn new(setup: &Setup) -> Self {
        Self { setup: setup.clone(), peer: Peer::default() }
    }

    fn findings(&self, session: &Value) -> Findings {
        // Kimi has a made-up id for a model that is set through the environment.
        let name =
            |choice: &Value| choice[if choice["value"].text().starts_with("__") { "name" } else { "value" }].shown();
        let models = match model_option(session) {
            Some((_, choices)) => choices.into_iter().map(name).collect(),
            None => session["models"]["availableModels"].texts("modelId"),
        };
        let checks_sign_in = matches!(Dialect::of(&self.setup), Dialect::Kimi | Dialect::Gemini);
        Findings { signed_in: checks_sign_in.then_some(true), models }
    }
}

impl Probe for AcpProbe {
    fn step(&mut self, line: Option<&str>, send: &mut Vec<String>) -> Option<Result<Findings, String>> {
        let next = match line {
            None => self.peer.call(false, "initialize", initialize_params()),
            Some(line) => match self.peer.read(line)? {
                Message::Response(false, Ok(_)) => self.peer.call(true, "session/new", session_params(&self.setup)),
                Message::Response(true, Ok(session)) => return Some(Ok(self.findings(&session))),
                Message::Response(_, Err(error)) if classify(&error) == FailureKind::SignedOut => {
                    return Some(Ok(Findings { signed_in: Some(false), models: Vec::new() }));
                }
                Message::Response(_, Err(error)) => return Some(Err(rpc::complaint(&error))),
                Message::Request { id, .. } => rpc::unsupported(&id),
                Message::Notification { .. } => return None,
            },
        };
        send.push(next.to_string());
        None
    }
}
