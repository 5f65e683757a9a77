//! How Codex is started and its thread configured, and the probe.

use muster_model::Permissions;
use serde_json::{Value, json};

use crate::{
    Findings, Launch, Probe, Setup,
    json::Lenient,
    policy,
    rpc::{self, Message, Peer},
};

pub fn launch() -> Launch {
    Launch::with_args(["app-server"])
}

pub fn initialize_params() -> Value {
    json!({"clientInfo": rpc::client_info(), "capabilities": {"experimentalApi": true}})
}

/// Reads the response to `account/read`.
pub fn is_signed_in(found: &Value) -> bool {
    !found["account"].is_null() || found["requiresOpenaiAuth"] != true
}

/// The call that starts or resumes the thread. Codex does not keep `config`, so both give everything.
pub fn thread_call(setup: &Setup) -> (&'static str, Value) {
    let (profile, approval) = match setup.permissions {
        Permissions::ReadOnly => (":read-only", "never"),
        Permissions::Ask => (":workspace", "untrusted"),
        Permissions::Edit => (":workspace", "on-request"),
        Permissions::Full => (":danger-full-access", "on-request"),
    };
    let mut params = json!({
        "cwd": setup.cwd.to_string_lossy(),
        "model": setup.model,
        "approvalPolicy": approval,
        "approvalsReviewer": "user",
        "permissions": profile,
        "developerInstructions": (!setup.role.is_empty()).then_some(&setup.role),
        "config": {
            // Otherwise it waits for the network for ever.
            "features.unbounded_connection_retries": false,
            "tools.update_plan.enabled": true,
        },
    });
    if let Some(hidden) = policy::hidden_dir(setup).filter(|_| setup.permissions != Permissions::Full) {
        params["permissions"] = "muster".into();
        params["config"]["permissions.muster"] = json!({"extends": profile, "filesystem": {hidden: "deny"}});
    }
    let Some(id) = &setup.resume else { return ("thread/start", params) };
    params["threadId"] = id.as_str().into();
    params["excludeTurns"] = true.into();
    ("thread/resume", params)
}

enum Call {
    Initialize,
    Account,
    Models,
}

#[derive(Default)]
pub struct CodexProbe(Peer<Call>);

impl Probe for CodexProbe {
    fn step(&mut self, line: Option<&str>, send: &mut Vec<String>) -> Option<Result<Findings, String>> {
        let next = match line.map(|line| self.0.read(line)) {
            None => self.0.call(Call::Initialize, "initialize", initialize_params()),
            Some(Some(Message::Response(call, response))) => match (call, response) {
                (Call::Models, models) => {
                    let models = models.unwrap_or_default()["data"].texts("model");
                    return Some(Ok(Findings { signed_in: Some(true), models }));
                }
                (_, Err(error)) => return Some(Err(rpc::complaint(&error))),
                (Call::Initialize, _) => {
                    send.push(rpc::notification("initialized", Value::Null).to_string());
                    self.0.call(Call::Account, "account/read", json!({}))
                }
                (Call::Account, Ok(found)) if is_signed_in(&found) => {
                    self.0.call(Call::Models, "model/list", json!({}))
                }
                (Call::Account, _) => return Some(Ok(Findings { signed_in: Some(false), models: Vec::new() })),
            },
            Some(_) => return None,
        };
        send.push(next.to_string());
        None
    }
}
