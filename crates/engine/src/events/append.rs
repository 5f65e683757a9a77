//! Storing events. Whatever has arrived from all runs while the last insert was under way goes into the next.

use muster_machine::Part;
use muster_model::{Error, ErrorCode, Id, Result};
use sea_orm::{EntityTrait, IntoActiveModel};
use tokio::sync::{mpsc, oneshot};

use crate::store::{
    self, Db,
    entities::{event_parts, events},
};

const ROWS_PER_INSERT: usize = 32;
/// Each cached statement keeps the values that it was last given, so large inserts would hold much memory.
const BYTES_PER_INSERT: i64 = 128 * 1024;

type Pending = (events::Model, oneshot::Sender<Result<()>>);

/// Each run waits for its row to be committed, so at most one row a run is queued.
pub struct Appender(mpsc::UnboundedSender<Pending>);

impl Appender {
    pub fn start(db: Db) -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel::<Pending>();
        tokio::spawn(async move {
            let mut pending = Vec::new();
            loop {
                let room = ROWS_PER_INSERT - pending.len();
                if (pending.is_empty() || !receiver.is_empty()) && receiver.recv_many(&mut pending, room).await == 0 {
                    return;
                }
                let count = store::fitting(pending.iter().map(|(row, _)| row.bytes), BYTES_PER_INSERT).max(1);
                let (rows, waiting): (Vec<_>, Vec<_>) =
                    pending.drain(..count).map(|(row, done)| (row.into_active_model(), done)).unzip();
                let stored = events::Entity::insert_many(rows).exec_without_returning(db.unlocked()).await;
                let stored = stored.map(drop).map_err(Error::from);
                for done in waiting {
                    done.send(stored.clone()).ok();
                }
            }
        });
        Self(sender)
    }

    pub async fn append(&self, row: events::Model) -> Result<()> {
        let (done, stored) = oneshot::channel();
        self.0.send((row, done)).ok();
        stored.await.map_err(|_| Error::new(ErrorCode::Internal, "The server is shutting down."))?
    }
}

/// Stored ahead of their previews and their cursor, so storing one again must do nothing.
pub async fn store_parts(db: &Db, run_id: Id, parts: Vec<Part>) -> Result<()> {
    for Part { seq, number, text } in parts {
        let part = event_parts::Model { run_id, seq, number, text }.into_active_model();
        event_parts::Entity::insert(part).on_conflict_do_nothing().exec_without_returning(db.unlocked()).await?;
    }
    Ok(())
}
