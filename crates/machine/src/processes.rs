//! Ending everything that an agent started.
//!
//! CLIs put commands in process groups and sessions of their own, so signalling a group misses them. They are found
//! by ancestry instead, and by a mark in their environment for when the ancestor has died.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    time::Duration,
};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind};
use tokio::time::Instant;

/// Set to the run's key in every agent's environment.
pub const RUN_VARIABLE: &str = "MUSTER_RUN";

/// Kimi and Codex take a little over two seconds to tidy up.
const TERMINATE_GRACE: Duration = Duration::from_millis(3500);
/// A process stuck in the kernel, or one that has become another user's, cannot be killed at all.
const KILL_PATIENCE: Duration = Duration::from_secs(5);

/// Ends the processes marked with `key`, and their descendants.
pub async fn end_marked(key: &str) {
    end(key, None).await;
}

/// Ends the same, and every descendant of this process.
pub async fn end_descendants(key: &str) {
    end(key, Some(Pid::from_u32(std::process::id()))).await;
}

async fn end(key: &str, ancestor: Option<Pid>) {
    let started = Instant::now();
    let mut asked = HashSet::new();
    while started.elapsed() < TERMINATE_GRACE + KILL_PATIENCE {
        let Ok(Ok(system)) = tokio::task::spawn_blocking(snapshot).await else { return };
        let targets = family(&system, key, ancestor);
        if targets.is_empty() {
            return;
        }
        for process in targets.iter().filter_map(|pid| system.process(*pid)) {
            if started.elapsed() > TERMINATE_GRACE {
                process.kill();
            } else if asked.insert(process.pid()) {
                process.kill_with(Signal::Term);
            }
        }
        tokio::time::sleep((started.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_millis(100))).await;
    }
}

fn snapshot() -> Result<System, sysinfo::Error> {
    let mut system = System::new()?;
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    Ok(system)
}

fn family(system: &System, key: &str, ancestor: Option<Pid>) -> HashSet<Pid> {
    let mark = OsString::from(format!("{RUN_VARIABLE}={key}"));
    let mut children: HashMap<Option<Pid>, Vec<Pid>> = HashMap::new();
    let mut pending: Vec<Pid> = ancestor.into_iter().collect();
    for (pid, process) in system.processes().iter().filter(|(_, process)| process.status() != ProcessStatus::Zombie) {
        children.entry(process.parent()).or_default().push(*pid);
        if process.environ().contains(&mark) {
            pending.push(*pid);
        }
    }
    let mut family = HashSet::new();
    while let Some(pid) = pending.pop() {
        pending.extend(children.remove(&Some(pid)).unwrap_or_default());
        if Some(pid) != ancestor {
            family.insert(pid);
        }
    }
    family
}
