//! A throwaway Muster to look around in: the real CLIs, the scripted model and a sample repository.

mod sample;

use std::fs;

use anyhow::Context;
use clap::Parser;
use muster_model::{Project, Task};
use muster_testkit::{
    app::{App, Launch},
    clis::{BACKENDS, Cli},
    model::ScriptedModel,
    repository::Repository,
};
use sample::Course;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

#[derive(Parser)]
#[command(about = "Starts a throwaway Muster with a scripted model")]
struct Arguments {
    /// Port 0 picks a free one
    #[arg(long, default_value = "127.0.0.1:0")]
    listen: String,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    // Caught from the start, since only returning from here ends the agents and deletes the folder.
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;

    let model = ScriptedModel::start().await?;
    let launch = Launch::new(None).with_own_temp_dir().with("MUSTER_LISTEN", arguments.listen);
    let app = App::launch(launch.with("MUSTER_SCRIPTED", true));
    seed(&app, &model).await?;
    println!("This Muster is a demo: the agents' CLIs are real, and the model is scripted. No account is used.");
    println!("Sign in with this one-time link: {}", app.server.link.as_deref().context("Muster printed no link.")?);
    println!("Press Ctrl-C to stop it and delete all of it.");
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = hangup.recv() => {}
    }
    Ok(())
}

async fn seed(app: &App, model: &ScriptedModel) -> anyhow::Result<()> {
    let repository = Repository::init(app.path("greeter"));
    repository.commit(sample::FILES);
    fs::write(app.path("home").join(".gitconfig"), "[user]\nname = Muster demo\nemail = demo@example.invalid\n")?;
    let project: Project =
        app.post("/projects", json!({"path": repository.0, "check_command": "sh test.sh"})).await.ok();
    let mut agents = Vec::new();
    for backend in BACKENDS {
        let Cli { command, env } = Cli::scripted(backend, &app.path("home"), &model.url)?;
        let description = "The real CLI, talking to a scripted model.";
        let agent = json!({
            "name": backend.label(), "description": description, "backend": backend, "command": command, "env": env,
        });
        agents.push(app.agent(agent).await);
    }
    for task in sample::TASKS {
        let agent = agents.iter().find(|agent| agent.backend == task.backend).context("no such agent")?;
        let input = json!({
            "project_id": project.id,
            "agent_id": agent.id,
            "prompt": task.prompt,
            "tags": [task.tag],
            "backlog": task.course == Course::Backlog,
        });
        let id = app.post("/tasks", input).await.ok::<Task>().id;
        if task.course == Course::Merged {
            app.settled(id).await;
            app.post(&format!("/tasks/{id}/merge"), json!({})).await.ok::<Task>();
            app.settled(id).await;
        }
    }
    Ok(())
}
