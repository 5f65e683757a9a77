//! A scripted model for the real CLIs to talk to. It speaks Anthropic Messages, OpenAI Responses and Chat Completions.
//!
//! It keeps no state: the script is the last unbroken run of these lines in the latest prompt, and the tool results
//! after that prompt tell how far it has got. A prompt without a script gets a short tour that says it is scripted.
//!
//! | Line | The model |
//! |---|---|
//! | `say: TEXT` | replies; `\n` is a line break here and in files |
//! | `slow: TEXT` | replies at five words a second |
//! | `think: TEXT` | reasons |
//! | `run: COMMAND` | runs a shell command |
//! | `escalate: COMMAND` | asks to run it outside the CLI's sandbox |
//! | `read: PATH` | reads a file |
//! | `write: PATH \| TEXT` | writes a file |
//! | `edit: PATH \| OLD \| NEW` | replaces a line of a file that it has read or written |
//! | `ask: QUESTION \| CHOICE \| CHOICE` | asks the person |
//! | `plan: x DONE \| > ACTIVE \| PENDING` | states its plan |
//! | `tool: NAME JSON` | calls a tool by the CLI's own name for it |
//! | `echo` | repeats the last tool result or answer |
//! | `recall: WORD` | says `I remember WORD.` if it was sent outside a `recall` line, or else `I forget WORD.` |
//! | `images` | says `Images seen: N.` |
//! | `model` | says `I am MODEL.` |
//! | `stall` | sends what came before, then nothing, for ever |
//! | `fail: STATUS` | answers with that HTTP error |
//! | `fail: limit` | says that the allowance is used up until [`LIMIT_RESETS_AT`] |
//! | `fail: context` | says that the context is too long, unless this is the conversation's first prompt |
//!
//! A script that ends in a tool call closes with `Done.`

mod history;
mod script;
mod tools;
mod wire;

use std::{
    collections::VecDeque,
    convert::Infallible,
    net::Ipv4Addr,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::DefaultBodyLimit,
    response::{IntoResponse, Response, Sse},
    routing::post,
    serve::ListenerExt,
};
use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::{net::TcpListener, task::JoinHandle};

/// In Unix seconds.
pub const LIMIT_RESETS_AT: i64 = 4_102_444_800;

const REQUESTS_KEPT: usize = 100;

/// Each API has one pinned CLI, so it also tells which tool names to use.
#[derive(Clone, Copy, PartialEq)]
enum Api {
    Messages,
    Responses,
    Chat,
}

/// Serves on loopback until dropped.
pub struct ScriptedModel {
    pub url: String,
    requests: Arc<Mutex<VecDeque<Value>>>,
    server: JoinHandle<std::io::Result<()>>,
}

impl ScriptedModel {
    pub async fn start() -> anyhow::Result<Self> {
        let requests = Arc::<Mutex<VecDeque<Value>>>::default();
        let serve = |api| {
            let requests = requests.clone();
            post(async move |Json(body): Json<Value>| {
                let response = respond(api, &body);
                let mut requests = requests.lock().expect("no holder panics");
                if requests.len() == REQUESTS_KEPT {
                    requests.pop_front();
                }
                requests.push_back(body);
                response
            })
        };
        let router = Router::new()
            .route("/v1/messages", serve(Api::Messages))
            .route("/v1/responses", serve(Api::Responses))
            .route("/v1/chat/completions", serve(Api::Chat))
            .layer(DefaultBodyLimit::disable());
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("http://{}", listener.local_addr()?);
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        Ok(Self { url, requests, server: tokio::spawn(axum::serve(listener, router).into_future()) })
    }

    /// The bodies of the latest requests, oldest first.
    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().expect("no holder panics").iter().cloned().collect()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn respond(api: Api, body: &Value) -> Response {
    let reply = match script::play(api, &history::History::read(body)) {
        Ok(reply) => reply,
        Err(fault) => return wire::error(api, fault),
    };
    let frames = stream::iter(wire::frames(api, &body["model"], reply)).filter_map(async |frame| match frame {
        wire::Frame::Event(event) => Some(Ok::<_, Infallible>(event)),
        wire::Frame::Pause(pause) => {
            tokio::time::sleep(pause).await;
            None
        }
    });
    Sse::new(frames).into_response()
}
