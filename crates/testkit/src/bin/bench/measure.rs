//! Samples, process figures, and the table.

use std::{
    fmt::Display,
    fs,
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result};
use muster_model::{Event, EventBody};

pub fn row(work: impl Display, figure: impl Display) {
    println!("{work:<58} {figure}", work = work.to_string());
}

#[derive(Default)]
pub struct Samples(pub Vec<Duration>);

impl Samples {
    pub async fn of(count: usize, mut work: impl AsyncFnMut()) -> Self {
        let mut samples = Self::default();
        for _ in 0..count {
            let started = Instant::now();
            work().await;
            samples.0.push(started.elapsed());
        }
        samples
    }

    pub fn millis(&self, percentile: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[(sorted.len() - 1) * percentile / 100].as_secs_f64() * 1000.0
    }

    pub fn median(&self) -> String {
        format!("{:.1} ms", self.millis(50))
    }

    pub fn spread(&self) -> String {
        format!("p50 {:.1} ms, p99 {:.1} ms", self.millis(50), self.millis(99))
    }
}

/// When the scripted agent printed a flood line.
pub fn printed_at(event: &Event) -> Option<SystemTime> {
    let EventBody::Text { text, .. } = &event.body else { return None };
    Some(UNIX_EPOCH + Duration::from_nanos(text.split(' ').nth(1)?.parse().ok()?))
}

/// A figure such as `Pss` or `VmHWM`, in megabytes.
pub fn memory(pid: u32, name: &str) -> Result<f64> {
    let figures =
        fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))? + &fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = figures.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).context("no such figure")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

/// Seconds spent by a process and by the descendants that it has waited for.
pub fn cpu(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let fields = stat.rsplit_once(") ").context("a process's status")?.1.split(' ');
    Ok(fields.skip(11).take(4).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0)
}
