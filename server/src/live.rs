//! A tab's one WebSocket: hints that something changed, and the events of the runs that it watches.

use std::{collections::HashMap, time::Duration};

use axum::{
    Extension,
    extract::{
        State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, AbortHandle, BoxStream, SelectAll},
};
use muster_engine::{Caller, Engine};
use muster_model::{ClientMessage, Error, Id, ServerMessage};
use tokio::{sync::watch, time::sleep};

/// Each hint makes a tab read its page again, so a burst of changes is told once.
const CHANGE_SPACING: Duration = Duration::from_millis(100);
const ACTIVITY_SPACING: Duration = Duration::from_millis(500);
/// Well under the idle limits of proxies.
pub const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// A tab that reads nothing for this long is asleep, and comes back with its cursors.
const SEND_PATIENCE: Duration = Duration::from_secs(60);
const WATCHES: usize = 256;
const CLIENT_MESSAGE_BYTES: usize = 1024;

/// An error closes the socket, and the tab comes back with its cursors.
type Outgoing = BoxStream<'static, Result<String, Error>>;

pub async fn upgrade(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    socket: WebSocketUpgrade,
) -> Response {
    let socket =
        socket.max_message_size(CLIENT_MESSAGE_BYTES).max_frame_size(CLIENT_MESSAGE_BYTES).read_buffer_size(4096);
    socket.on_upgrade(async move |socket| {
        tokio::select! {
            () = converse(&engine, &caller, socket) => {}
            () = engine.revoked(&caller) => {}
        }
    })
}

async fn converse(engine: &Engine, caller: &Caller, mut socket: WebSocket) {
    let mut announcements = engine.announcements();
    announcements.changes.mark_changed();
    let mut outgoing = SelectAll::from_iter([
        hints(announcements.changes, ServerMessage::Changed, CHANGE_SPACING),
        hints(announcements.activity, ServerMessage::Activity, ACTIVITY_SPACING),
    ]);
    let mut watches: HashMap<Id, AbortHandle> = HashMap::new();
    loop {
        let text = tokio::select! {
            received = socket.recv() => {
                let Some(Ok(message)) = received else { return };
                match serde_json::from_slice(&message.into_data()) {
                    Ok(ClientMessage::Watch { run_id, after }) if watches.len() < WATCHES => {
                        let (events, handle) = stream::abortable(events(engine, caller, run_id, after));
                        outgoing.push(events.boxed());
                        watches.insert(run_id, handle).inspect(AbortHandle::abort);
                    }
                    Ok(ClientMessage::Watch { .. }) => return,
                    Ok(ClientMessage::Unwatch { run_id }) => drop(watches.remove(&run_id).inspect(AbortHandle::abort)),
                    Err(_) => {}
                }
                continue;
            }
            Some(next) = outgoing.next() => next,
            () = sleep(KEEP_ALIVE) => Ok(json(&ServerMessage::Ping)),
        };
        let Ok(text) = text else { return };
        if !matches!(tokio::time::timeout(SEND_PATIENCE, socket.send(Message::text(text))).await, Ok(Ok(()))) {
            return;
        }
    }
}

fn json(message: &ServerMessage) -> String {
    serde_json::to_string(message).unwrap_or_default()
}

fn hints(changes: watch::Receiver<()>, hint: ServerMessage, spacing: Duration) -> Outgoing {
    let hinted = stream::unfold((changes, tokio::time::Instant::now()), move |(mut changes, earliest)| async move {
        tokio::time::sleep_until(earliest).await;
        changes.changed().await.ok()?;
        Some(((), (changes, tokio::time::Instant::now() + spacing)))
    });
    hinted.map(move |()| Ok(json(&hint))).boxed()
}

/// `ServerMessage::Events`, put together from the stored JSON without parsing it.
fn events(engine: &Engine, caller: &Caller, run_id: Id, after: i64) -> Outgoing {
    let feed = engine.event_feed(caller, run_id, after);
    stream::try_unfold(feed, async |mut feed| Ok(feed.next().await?.map(|lines| (lines, feed))))
        // A deleted run is no reason to drop the connection.
        .take_while(|batch: &Result<_, Error>| {
            std::future::ready(!batch.as_ref().is_err_and(|error| error.code == muster_model::ErrorCode::NotFound))
        })
        .map_ok(move |lines| format!(r#"{{"events":{{"run_id":{run_id},"events":{}}}}}"#, lines.to_json_array()))
        .boxed()
}
