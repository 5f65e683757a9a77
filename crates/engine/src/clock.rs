//! The engine's only source of time.

use std::time::{Duration, SystemTime};

use muster_model::Timestamp;
use tokio::sync::watch;

/// A timer stands still while a laptop sleeps, so a long wait looks at the time again this often.
const LONGEST_NAP: Duration = Duration::from_secs(60);

/// The system's time, which a test can put forward.
#[derive(Clone, Default)]
pub struct Clock {
    ahead: watch::Sender<Duration>,
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        Timestamp::from_system(SystemTime::now()).plus(*self.ahead.borrow())
    }

    pub fn advance(&self, by: Duration) {
        self.ahead.send_modify(|ahead| *ahead += by);
    }

    pub async fn sleep_until(&self, due: Timestamp) {
        let mut advanced = self.ahead.subscribe();
        while self.now() < due {
            tokio::time::timeout(due.since(self.now()).min(LONGEST_NAP), advanced.changed()).await.ok();
        }
    }
}
