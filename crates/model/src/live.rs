//! The messages on a tab's one WebSocket, as JSON text.

use crate::{Event, Id};

wire! {
    #[serde(rename_all = "snake_case")]
    pub enum ClientMessage {
        /// Send this run's events after `after`, stored ones first. Replaces an earlier watch of the run.
        Watch { run_id: Id, after: i64 },
        Unwatch { run_id: Id },
    }

    #[serde(rename_all = "snake_case")]
    pub enum ServerMessage {
        /// Something that pages show has changed, so read it again. Also the first message on every connection.
        Changed,
        /// A running agent's one-line activity changed; only the board shows that.
        Activity,
        /// In order, without gaps or repeats.
        Events { run_id: Id, events: Vec<Event> },
        /// Sent after 15 quiet seconds, so that a dead link shows.
        Ping,
    }
}
