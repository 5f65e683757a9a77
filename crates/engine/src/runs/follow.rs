//! Following one live run: its spool goes into the database, and what people have stored for it goes to its keeper.

use std::{collections::HashSet, sync::Arc};

use muster_machine::{Chunk, Command, Prompt, ReadRun, Signal, Tell};
use muster_model::{Id, Outcome, Result, RunStatus};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::{dispatch::RETRY_PAUSE, live_run};
use crate::{
    Engine, EventLines, attachments,
    hub::LiveRun,
    requests,
    store::entities::{events, runs},
    tasks,
};

/// How far a run's spool is stored.
#[derive(Default)]
struct Progress {
    cursor: i64,
    last_seq: i64,
    activity: Option<String>,
}

impl Engine {
    pub(super) async fn follow(self, id: Id, live: Arc<LiveRun>) {
        // Each try starts from what is stored, so an error at any point loses and repeats nothing.
        while let Err(error) = self.follow_from_stored(id, &live).await {
            tracing::warn!(run.id = id, %error, "following a run failed; trying again");
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        self.0.hub.remove_run(id);
    }

    async fn follow_from_stored(&self, id: Id, live: &Arc<LiveRun>) -> Result<()> {
        use events::Column::{Activity, Cursor, LastSeq, RunId};

        let db = self.0.db.read();
        let Some(mut run) = live_run(id).one(db).await? else { return Ok(()) };
        let last = events::Entity::find().select_only().columns([Cursor, LastSeq, Activity]).filter(RunId.eq(id));
        let (cursor, last_seq, activity) = last.order_by_desc(LastSeq).into_tuple().one(db).await?.unwrap_or_default();
        let progress = Progress { cursor: run.cursor.max(cursor), last_seq, activity };

        if progress.cursor == 0
            && run.status == RunStatus::Running
            && let Err(failure) = self.launch(&mut run).await?
        {
            let ended = Chunk { signals: vec![Signal::Ended(Outcome::Failed { failure })], ..Chunk::default() };
            return self.settle(&run, None, &ended).await;
        }
        // Its own task, so that neither waits for the other. It is never cut off in the middle of a command.
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        tokio::spawn(self.clone().deliver(run.clone(), live.clone(), stopped));
        let pumped = self.pump(&run, live, progress).await;
        drop(stop);
        pumped
    }

    async fn pump(&self, run: &runs::Model, live: &LiveRun, mut progress: Progress) -> Result<()> {
        loop {
            let mut chunk = self.ask_machine(ReadRun { key: run.key.clone(), cursor: progress.cursor as u64 }).await?;
            let mut activity = progress.activity.clone();
            chunk.signals.retain(|signal| match signal {
                Signal::Activity(text) => {
                    activity = Some(text.clone());
                    false
                }
                Signal::Started { .. } => false,
                Signal::Session(_) | Signal::Ended(_) => true,
            });
            let lines =
                EventLines { first_seq: progress.last_seq + 1, count: chunk.count, text: chunk.lines.as_str().into() };
            let row = (chunk.count > 0).then(|| events::Model {
                run_id: run.id,
                first_seq: lines.first_seq,
                last_seq: lines.last_seq(),
                cursor: chunk.cursor as i64,
                bytes: chunk.lines.len() as i64,
                activity: activity.clone(),
                lines: std::mem::take(&mut chunk.lines),
            });
            crate::events::store_parts(&self.0.db, run.id, std::mem::take(&mut chunk.parts)).await?;
            if !chunk.signals.is_empty() || !chunk.notable.is_empty() {
                self.settle(run, row, &chunk).await?;
            } else if let Some(row) = row {
                self.0.appender.append(row).await?;
            }

            if activity != progress.activity {
                self.0.hub.activity_changed();
            }
            progress = Progress { cursor: chunk.cursor as i64, last_seq: lines.last_seq(), activity };
            if lines.count > 0 {
                live.latest.send_replace(lines);
            }
            if matches!(chunk.signals.last(), Some(Signal::Ended(_))) {
                return Ok(());
            }
        }
    }

    async fn deliver(self, run: runs::Model, live: Arc<LiveRun>, mut stopped: tokio::sync::oneshot::Receiver<()>) {
        let mut steered = HashSet::new();
        loop {
            let delivered = self.deliver_stored(&run, &mut steered).await;
            tokio::select! {
                biased;
                _ = &mut stopped => return,
                () = live.mail.notified() => {}
                () = tokio::time::sleep(RETRY_PAUSE), if delivered.is_err() => {}
            }
        }
    }

    async fn deliver_stored(&self, run: &runs::Model, steered: &mut HashSet<Id>) -> Result<()> {
        let db = self.0.db.read();
        let tell = |command| self.ask_machine(Tell { key: run.key.clone(), command });
        let status =
            runs::Entity::find_by_id(run.id).select_only().column(runs::Column::Status).into_tuple().one(db).await?;
        if status != Some(RunStatus::Running) {
            return tell(Command::Stop).await;
        }
        for (key, answer) in requests::undelivered_answers(db, run.id).await? {
            tell(Command::Answer { key, answer }).await?;
        }
        if let Some(task_id) = run.task_id.filter(|_| run.backend.is_some_and(|backend| backend.steers())) {
            for message in tasks::undelivered(task_id).all(db).await? {
                if !steered.contains(&message.id) {
                    let prompt =
                        Prompt { text: message.text, images: attachments::images(db, message.attachment_ids.0).await? };
                    tell(Command::Steer { message_id: message.id, prompt }).await?;
                    steered.insert(message.id);
                }
            }
        }
        Ok(())
    }
}
