//! Events on their way from agents to the database and to clients.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{SinkExt, StreamExt, future::join_all};
use muster_model::{ClientMessage, ServerMessage};
use tokio_tungstenite::tungstenite::Message;

use crate::{
    Bench, Rig, floor,
    measure::{Samples, cpu, memory, printed_at, row},
};

const LINES: usize = 500;
const ROUNDS: usize = 3;

/// Starts runs that print 100 lines a second once they are let go.
async fn poised(rig: &Rig, runs: usize) -> Vec<i64> {
    let mut ids = Vec::new();
    for index in 0..runs {
        let prompt = format!("say: ready\nwait: ../go\nsleep: {}\nflood: {LINES} 100 deltas", index % 10);
        ids.push(rig.submit(&prompt).await.1);
        rig.app.until_said(ids[index], "ready").await;
    }
    ids
}

pub async fn latency(bench: &Bench) -> Result<()> {
    let age = |event: &_| printed_at(event)?.elapsed().ok();
    for runs in [1, 50] {
        let rig = bench.rig().await;
        let ids = poised(&rig, runs).await;
        let streams = join_all(ids.iter().map(|&id| rig.app.stream(id, 0))).await;
        rig.app.touch("go");
        let reading = streams.into_iter().map(async |mut stream| {
            let mut ages = Vec::new();
            while let Some(event) = stream.next().await {
                ages.extend(age(&event));
            }
            ages
        });
        let samples = Samples(join_all(reading).await.concat());
        ensure!(samples.0.len() == runs * LINES, "lines were lost");
        row(format!("Line to client, {runs} × 100 lines/s, server-sent events"), samples.spread());

        let rig = bench.rig().await;
        let mut socket = rig.app.socket().await;
        for run_id in poised(&rig, runs).await {
            socket.send(Message::text(serde_json::to_string(&ClientMessage::Watch { run_id, after: 0 })?)).await?;
        }
        rig.app.touch("go");
        let mut samples = Samples::default();
        while samples.0.len() < runs * LINES {
            let message = socket.next().await.context("the socket closed")??.into_data();
            if let ServerMessage::Events { events, .. } = serde_json::from_slice(&message)? {
                samples.0.extend(events.iter().filter_map(age));
            }
        }
        row(format!("Line to client, {runs} × 100 lines/s, WebSocket"), samples.spread());
    }
    Ok(())
}

pub async fn throughput(bench: &Bench) -> Result<()> {
    let mut floors = Vec::new();
    for _ in 0..ROUNDS {
        floors.push(floor::batched_inserts(bench.launch().await, 100_000).await?);
    }
    floors.sort_by(f64::total_cmp);
    let floor = floors[ROUNDS / 2];
    row("Floor: bare inserts, 500 to a statement", format!("{floor:.0} events/s"));

    let loads = [
        (50, 2000, "messages"),
        (50, 2000, "deltas"),
        (50, 2000, "tools"),
        (1, 50_000, "messages"),
        (1, 500_000, "messages"),
    ];
    for (runs, events, kind) in loads {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            rounds.push(flood(&bench.rig().await, runs, events, kind).await?);
        }
        rounds.sort_by_key(|(took, ..)| *took);
        let (took, cpu, peak) = rounds[ROUNDS / 2];
        let rate = f64::from(runs * events) / took.as_secs_f64();
        let figure = format!(
            "{rate:.0} events/s, {:.0}% of the floor, {cpu:.2} CPU s, server peak {peak:.0} MB",
            100.0 * rate / floor
        );
        row(format!("{runs} × {events} {kind}"), figure);
    }
    Ok(())
}

/// From the first submit until every task is done. The CPU time is that of the server, keepers and agents together.
async fn flood(rig: &Rig, runs: u32, events: u32, kind: &str) -> Result<(Duration, f64, f64)> {
    let pid = rig.app.server.pid();
    let (cpu_before, started, prompt) = (cpu(pid)?, Instant::now(), format!("flood: {events} {kind}"));
    for (task_id, _) in join_all((0..runs).map(|_| rig.submit(&prompt))).await {
        // One more event reports the usage.
        ensure!(rig.app.settled(task_id).await.runs[0].last_seq == i64::from(events) + 1, "events were lost");
    }
    let took = started.elapsed();
    // A keeper's time counts once the server has collected it.
    tokio::time::sleep(Duration::from_millis(200)).await;
    Ok((took, cpu(pid)? - cpu_before, memory(pid, "VmHWM")?))
}
