//! The same work with no Muster in it.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result};
use muster_testkit::app::{Launch, program};
use sea_orm::{
    ConnectOptions, ConnectionTrait, Database, DatabaseConnection,
    sea_query::Query,
    sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous},
};
use serde_json::{Value, json};

const ROWS_PER_INSERT: usize = 500;

/// The database of a launch, with the settings that Muster uses.
pub async fn connect(launch: &Launch) -> Result<DatabaseConnection> {
    std::fs::create_dir_all(launch.root.join("data"))?;
    let file = format!("sqlite://{}/data/muster.db?mode=rwc", launch.root.display());
    let mut options = ConnectOptions::new(launch.var("MUSTER_DATABASE_URL").unwrap_or(&file));
    options.sqlx_logging(false);
    options.map_sqlx_sqlite_opts(|sqlite| {
        sqlite.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Normal)
    });
    Ok(Database::connect(options).await?)
}

/// Events a second for a loop that parses 300-byte lines and inserts a row for each, 500 to a statement.
pub async fn batched_inserts(launch: Launch, count: usize) -> Result<f64> {
    let db = connect(&launch).await?;
    db.execute_unprepared(
        "CREATE TABLE bare (run_id BIGINT, seq BIGINT, kind TEXT, body TEXT, PRIMARY KEY (run_id, seq))",
    )
    .await?;
    let line =
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "x".repeat(230)}]}}).to_string();
    let started = Instant::now();
    for first in (0..count).step_by(ROWS_PER_INSERT) {
        let mut insert = Query::insert();
        insert.into_table("bare").columns(["run_id", "seq", "kind", "body"]);
        for seq in first..first + ROWS_PER_INSERT {
            let event: Value = serde_json::from_str(&line)?;
            insert.values([1i64.into(), (seq as i64).into(), event["type"].as_str().into(), line.as_str().into()])?;
        }
        db.execute(&insert).await?;
    }
    Ok(count as f64 / started.elapsed().as_secs_f64())
}

/// Starts the scripted agent, gives it a prompt, and waits for its first line.
pub fn spawn() -> Result<()> {
    let mut agent =
        Command::new(program("scripted-agent")).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    writeln!(agent.stdin.take().context("piped")?, "{}", json!({"type": "user", "message": {"content": "say: hi"}}))?;
    BufReader::new(agent.stdout.as_mut().context("piped")?).read_line(&mut String::new())?;
    Ok(agent.wait().map(drop)?)
}
