//! The one event log. Events are stored as the keeper wrote them, and parsed only for those who need that.

mod append;
mod feed;
mod read;

use std::sync::Arc;

pub use append::{Appender, store_parts};
pub use feed::EventFeed;
use muster_model::{Error, ErrorCode, Event, Result};

/// Consecutive events of one run, as JSON, one a line.
#[derive(Clone, Default)]
pub struct EventLines {
    pub first_seq: i64,
    pub count: i64,
    pub(crate) text: Arc<str>,
}

impl EventLines {
    pub fn last_seq(&self) -> i64 {
        self.first_seq + self.count - 1
    }

    /// Each event's `seq` and JSON.
    pub fn iter(&self) -> impl Iterator<Item = (i64, &str)> {
        (self.first_seq..).zip(self.text.lines())
    }

    pub fn to_json_array(&self) -> String {
        format!("[{}]", self.text.trim_end().replace('\n', ","))
    }

    fn parse(&self) -> Result<Vec<Event>> {
        self.text.lines().map(parse).collect()
    }
}

fn parse(line: &str) -> Result<Event> {
    serde_json::from_str(line)
        .map_err(|error| Error::new(ErrorCode::Internal, format!("A stored event is damaged: {error}.")))
}
