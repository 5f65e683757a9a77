//! A run's events from a cursor on: the stored ones, then the live ones, with no gap or repeat.

use muster_model::{Id, Result, limits};
use tokio::sync::watch;

use super::{
    EventLines,
    read::{Keep, range},
};
use crate::{Caller, Engine};

/// Buffers nothing: a reader that falls behind is served from the database.
pub struct EventFeed {
    engine: Engine,
    caller: Caller,
    run_id: Id,
    after: i64,
    /// The last event known to be stored.
    stored: i64,
    live: Option<watch::Receiver<EventLines>>,
}

impl Engine {
    pub fn event_feed(&self, caller: &Caller, run_id: Id, after: i64) -> EventFeed {
        EventFeed { engine: self.clone(), caller: caller.clone(), run_id, after: after.max(0), stored: 0, live: None }
    }
}

impl EventFeed {
    /// `None` once the run has finished and all was read. The first call checks the caller's rights. Cancel-safe.
    pub async fn next(&mut self) -> Result<Option<EventLines>> {
        let run_id = self.run_id;
        loop {
            if self.after < self.stored {
                let seqs = self.after + 1..=self.after + limits::PAGE as i64;
                let lines = self
                    .engine
                    .detached(async move |engine| range(engine.0.db.read(), run_id, seqs, Keep::Start).await)
                    .await?;
                self.after = lines.last_seq();
                // No lines means that the run was deleted.
                return Ok(Some(lines).filter(|lines| lines.count > 0));
            }
            if let Some(live) = &mut self.live {
                if live.changed().await.is_ok() {
                    let latest = live.borrow_and_update().clone();
                    self.stored = latest.last_seq();
                    if latest.first_seq - 1 == self.after {
                        self.after = self.stored;
                        return Ok(Some(latest));
                    }
                    continue;
                }
                self.live = None;
            }
            // Subscribe, then look: whatever is stored after the look is announced.
            let mut changes = self.engine.announcements().changes;
            let live = self.engine.0.hub.watch_run(self.run_id);
            let caller = self.caller.clone();
            let run = self.engine.detached(async move |engine| engine.run(&caller, run_id).await).await?;
            (self.stored, self.live) = (run.last_seq, live);
            if self.after >= self.stored {
                if run.finished_at.is_some() {
                    return Ok(None);
                } else if self.live.is_none() {
                    changes.changed().await.ok();
                }
            }
        }
    }
}
