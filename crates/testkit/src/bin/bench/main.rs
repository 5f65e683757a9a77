//! Measures a release build of `muster` through its real interfaces, beside the floor that the machine sets. Linux only.

mod board;
mod floor;
mod git;
mod load;
mod measure;
mod start;

use clap::{Parser, ValueEnum};
use muster_model::{Agent, Project};
use muster_testkit::{
    app::{App, Launch},
    postgres::Postgres,
};
use serde_json::json;

#[derive(Parser)]
struct Args {
    /// All by default
    parts: Vec<Part>,
    /// Use a temporary PostgreSQL with its default settings instead of SQLite
    #[arg(long)]
    postgres: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Start,
    Latency,
    Throughput,
    Board,
    Git,
}

struct Bench {
    postgres: Option<Postgres>,
}

struct Rig {
    app: App,
    project: Project,
    agent: Agent,
}

impl Bench {
    async fn launch(&self) -> Launch {
        match &self.postgres {
            Some(postgres) => Launch::new(Some(postgres.database().await)),
            None => Launch::new(None),
        }
    }

    async fn rig(&self) -> Rig {
        let app = App::launch(self.launch().await.with("MUSTER_MAX_RUNS", 50));
        Rig { project: app.project("work", 50).await, agent: app.agent(json!({})).await, app }
    }
}

impl Rig {
    /// The ids of the task and of its run.
    async fn submit(&self, prompt: &str) -> (i64, i64) {
        let task = self.app.submit(&self.project, &self.agent, prompt).await;
        (task.id, task.runs[0].id)
    }
}

/// One thread, to leave the cores to what is measured.
#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    anyhow::ensure!(!cfg!(debug_assertions), "measure a release build: run `make bench`");
    let args = Args::parse();
    let bench = Bench { postgres: args.postgres.then(|| Postgres::start("")) };
    println!(
        "{}, {} cores",
        if args.postgres { "PostgreSQL" } else { "SQLite" },
        std::thread::available_parallelism()?
    );
    for part in Part::value_variants().iter().filter(|part| args.parts.is_empty() || args.parts.contains(part)) {
        match part {
            Part::Start => start::run(&bench).await?,
            Part::Latency => load::latency(&bench).await?,
            Part::Throughput => load::throughput(&bench).await?,
            Part::Git => git::run(&bench).await?,
            Part::Board => board::run(&bench).await?,
        }
    }
    Ok(())
}
