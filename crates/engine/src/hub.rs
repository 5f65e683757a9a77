//! Wake-ups inside one server. They carry hints; the database has the truth.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use muster_model::Id;
use tokio::sync::{Notify, watch};

use crate::EventLines;

#[derive(Default)]
pub struct Hub {
    changes: watch::Sender<()>,
    activity: watch::Sender<()>,
    pub revocations: watch::Sender<()>,
    /// Something may have become able to start.
    pub work: Notify,
    pub run_ends: Notify,
    /// A merge queue may be able to move.
    pub merges: Notify,
    /// A worktree may be due for removal.
    pub cleanup: Notify,
    runs: Mutex<HashMap<Id, Arc<LiveRun>>>,
}

/// A run that this server is following.
#[derive(Default)]
pub struct LiveRun {
    /// The events stored last. A reader that has missed some gets them from the database.
    pub latest: watch::Sender<EventLines>,
    /// A stop, an answer or a message has been stored for it.
    pub mail: Notify,
}

pub struct Announcements {
    /// Something that a page shows has been committed.
    pub changes: watch::Receiver<()>,
    /// A running agent's one-line activity is new.
    pub activity: watch::Receiver<()>,
}

impl Hub {
    pub fn announcements(&self) -> Announcements {
        Announcements { changes: self.changes.subscribe(), activity: self.activity.subscribe() }
    }

    pub fn changed(&self) {
        self.changes.send_replace(());
    }

    pub fn activity_changed(&self) {
        self.activity.send_replace(());
    }

    pub fn add_run(&self, id: Id) -> Arc<LiveRun> {
        self.runs().entry(id).or_default().clone()
    }

    pub fn remove_run(&self, id: Id) {
        self.runs().remove(&id);
        [&self.run_ends, &self.merges, &self.cleanup].into_iter().for_each(Notify::notify_one);
    }

    pub fn is_following(&self, id: Id) -> bool {
        self.runs().contains_key(&id)
    }

    /// Closes when the run ends.
    pub fn watch_run(&self, id: Id) -> Option<watch::Receiver<EventLines>> {
        self.runs().get(&id).map(|run| run.latest.subscribe())
    }

    pub fn post_mail(&self, id: Id) {
        if let Some(run) = self.runs().get(&id) {
            run.mail.notify_one();
        }
    }

    fn runs(&self) -> MutexGuard<'_, HashMap<Id, Arc<LiveRun>>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
