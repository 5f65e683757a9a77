//! The idle and total timeouts, which count only the time that the agent is free to work.

use std::time::Duration;

use muster_model::{Failure, FailureKind};
use tokio::time::Instant;

use crate::Timeouts;

/// Of a longer silence in a pause, the rest was waiting.
const LONGEST_STEP: Duration = Duration::from_secs(60);

pub struct Deadlines {
    timeouts: Timeouts,
    idle: Instant,
    total: Instant,
    paused_at: Option<Instant>,
}

impl Deadlines {
    pub fn new(timeouts: Timeouts, now: Instant) -> Self {
        Self { timeouts, idle: now + timeouts.idle, total: now + timeouts.total, paused_at: None }
    }

    pub fn heard(&mut self, now: Instant) {
        self.idle = now + self.timeouts.idle;
    }

    pub fn set_paused(&mut self, paused: bool, now: Instant) {
        if paused {
            self.paused_at.get_or_insert(now);
        } else if let Some(since) = self.paused_at.take() {
            self.total += now - since;
            self.heard(now);
        }
    }

    /// The agent is at work although the clock is paused: counts the time up to now, and says if that was too long.
    pub fn overran_in_pause(&mut self, now: impl FnOnce() -> Instant) -> bool {
        let Some(since) = self.paused_at else { return false };
        let now = now();
        self.total += (now - since).saturating_sub(LONGEST_STEP);
        self.paused_at = Some(now);
        self.heard(now);
        now >= self.total
    }

    pub fn next(&self) -> Option<Instant> {
        self.paused_at.is_none().then(|| self.idle.min(self.total))
    }

    /// What it means that `next` has come.
    pub fn failure(&self) -> Failure {
        let (kind, cause) = if self.total <= self.idle {
            (FailureKind::TotalTimeout, format!("reached the total time limit of {}", spoken(self.timeouts.total)))
        } else {
            (FailureKind::IdleTimeout, format!("was silent for the idle limit of {}", spoken(self.timeouts.idle)))
        };
        Failure::new(kind, format!("The run {cause} and was stopped. Retry, or raise the limit in Settings."))
    }
}

fn spoken(duration: Duration) -> String {
    match duration.as_secs() {
        seconds if seconds % 60 == 0 => format!("{} min", seconds / 60),
        seconds => format!("{seconds} s"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn an_agent_that_works_on_through_a_pause_still_runs_out_of_time() {
        let (start, seconds) = (Instant::now(), Duration::from_secs);
        let mut deadlines = Deadlines::new(Timeouts { idle: seconds(5), total: seconds(100) }, start);
        deadlines.set_paused(true, start);
        let overran = [30, 5000, 5005, 5010].map(|at| deadlines.overran_in_pause(|| start + seconds(at)));
        assert_eq!((overran, deadlines.failure().kind), ([false, false, false, true], FailureKind::TotalTimeout));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn paused_time_never_counts(spans in prop::collection::vec((any::<bool>(), 0..50u64), 0..20)) {
            let timeouts = Timeouts { idle: Duration::from_secs(5000), total: Duration::from_secs(1000) };
            let mut now = Instant::now();
            let mut deadlines = Deadlines::new(timeouts, now);
            for &(paused, seconds) in &spans {
                deadlines.set_paused(paused, now);
                prop_assert_eq!(deadlines.next().is_none(), paused);
                now += Duration::from_secs(seconds);
            }
            deadlines.set_paused(false, now);
            let worked: u64 = spans.iter().filter(|(paused, _)| !paused).map(|(_, seconds)| seconds).sum();
            prop_assert_eq!(deadlines.next(), Some(now + Duration::from_secs(1000 - worked)));
        }
    }
}
