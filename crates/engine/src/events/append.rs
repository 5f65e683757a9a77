//! Storing events. Whatever has arrived from all runs while the last insert was under way goes into the next.

use muster_model::{Error, ErrorCode, Id, Result};
use sea_orm::{EntityTrait, IntoActiveModel, Set};
use tokio::sync::{mpsc, oneshot};

use crate::store::{
    Db,
    entities::{events, whole_events},
};

const ROWS_PER_INSERT: usize = 32;

type Pending = (events::Model, oneshot::Sender<Result<()>>);

/// Each run waits for its row to be committed, so at most one row a run is queued.
pub struct Appender(mpsc::UnboundedSender<Pending>);

impl Appender {
    pub fn start(db: Db) -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel::<Pending>();
        tokio::spawn(async move {
            let mut pending = Vec::new();
            while receiver.recv_many(&mut pending, ROWS_PER_INSERT).await > 0 {
                let (rows, waiting): (Vec<_>, Vec<_>) =
                    pending.drain(..).map(|(row, done)| (row.into_active_model(), done)).unzip();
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
pub async fn store_wholes(db: &Db, run_id: Id, first_seq: i64, wholes: Vec<(i64, String)>) -> Result<()> {
    for (offset, line) in wholes {
        let whole = whole_events::ActiveModel { run_id: Set(run_id), seq: Set(first_seq + offset), line: Set(line) };
        whole_events::Entity::insert(whole).on_conflict_do_nothing().exec_without_returning(db.unlocked()).await?;
    }
    Ok(())
}
