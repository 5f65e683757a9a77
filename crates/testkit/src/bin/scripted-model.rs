//! Serves the scripted model until it is stopped, after printing one line of JSON:
//! `{"url": …, "claude": {"command": …, "env": {…}}, "codex": …, "kimi": …}`.

use std::path::PathBuf;

use clap::Parser;
use muster_testkit::{
    clis::{BACKENDS, Cli},
    model::ScriptedModel,
};
use serde_json::json;

#[derive(Parser)]
struct Arguments {
    /// A throwaway folder to be the CLIs' HOME.
    home: PathBuf,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let home = std::path::absolute(Arguments::parse().home)?;
    let model = ScriptedModel::start().await?;
    let mut line = json!({"url": model.url});
    for backend in BACKENDS {
        line[backend.to_string()] = json!(Cli::scripted(backend, &home, &model.url)?);
    }
    println!("{line}");
    std::future::pending().await
}
