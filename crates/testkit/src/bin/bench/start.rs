//! Starting the server and starting an agent, and what each costs in memory.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use muster_testkit::app::{App, Reply};

use crate::{
    Bench, Rig, floor,
    measure::{Samples, memory, printed_at, row},
};

pub async fn to_healthy(app: &mut App) -> Samples {
    let mut samples = Samples::default();
    for _ in 0..15 {
        app.server.kill();
        let started = Instant::now();
        app.server = app.launch.serve();
        assert_eq!(Reply::of(app.http.get(format!("{}/health", app.server.url))).await.status, 200);
        samples.0.push(started.elapsed());
    }
    samples
}

pub async fn to_first_line(rig: &Rig) -> Result<Samples> {
    let mut samples = Samples::default();
    for _ in 0..100 {
        let submitted = SystemTime::now();
        let (task_id, run_id) = rig.submit("flood: 1").await;
        // Out of the way of what is being timed.
        tokio::time::sleep(Duration::from_millis(60)).await;
        rig.app.settled(task_id).await;
        let first = rig.app.events(run_id).await.first().and_then(printed_at).context("a first line")?;
        samples.0.push(first.duration_since(submitted)?);
    }
    Ok(samples)
}

pub async fn trivial_tasks(rig: &Rig) -> Result<String> {
    let (started, mut tasks) = (Instant::now(), Vec::new());
    for _ in 0..200 {
        tasks.push(rig.submit("say: done").await.0);
    }
    for id in tasks.into_iter().rev() {
        anyhow::ensure!(rig.app.settled(id).await.result.is_some(), "a task failed");
    }
    Ok(format!("{:.2} s", started.elapsed().as_secs_f64()))
}

pub async fn run(bench: &Bench) -> Result<()> {
    let mut rig = bench.rig().await;
    row("Start to healthy", to_healthy(&mut rig.app).await.median());
    tokio::time::sleep(Duration::from_secs(1)).await;
    row("Idle memory (RSS)", format!("{:.1} MB", memory(rig.app.server.pid(), "VmRSS")?));

    let bare = Samples::of(100, async || floor::spawn().expect("the scripted agent runs")).await;
    row(
        "Submit to the agent's first line",
        format!("{} (bare spawn {})", to_first_line(&rig).await?.spread(), bare.median()),
    );
    row("200 trivial tasks, submitted one by one", trivial_tasks(&rig).await?);

    for _ in 0..20 {
        rig.app.until_said(rig.submit("say: begun\nstall").await.1, "begun").await;
    }
    let keepers = rig.app.launch.keepers().into_iter().map(|pid| memory(pid, "Pss")).collect::<Result<Vec<_>>>()?;
    row(
        "A keeper's memory, with 20 running (PSS)",
        format!("{:.1} MB", keepers.iter().sum::<f64>() / keepers.len() as f64),
    );
    Ok(())
}
