//! Asking a CLI whether it is installed and signed in.

use std::{io, path::Path, time::Duration};

use muster_agents::{Findings, Setup};
use muster_model::{AgentStatus, Readiness, limits, text};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::{Cli, Machine, Request, cli, keeper::Secrets, processes};

/// ACP agents that start together on a busy machine can take 20 seconds to open a session.
const PATIENCE: Duration = Duration::from_secs(60);
const STDERR_BYTES: u64 = 1024 * 1024;

#[derive(Serialize, Deserialize)]
pub struct ProbeCli(pub Cli);

impl Request for ProbeCli {
    type Reply = AgentStatus;

    async fn serve(self, machine: &Machine) -> io::Result<AgentStatus> {
        let status = |readiness, path, problem| AgentStatus { readiness, path, problem, models: Vec::new() };
        let (program, setup) = match self.0.locate(machine) {
            Ok(located) => located,
            Err(failure) => return Ok(status(Readiness::Missing, None, Some(failure.message))),
        };
        // An empty folder, so that no repository's hooks run.
        let folder = tempfile::tempdir()?;
        let setup = Setup { cwd: folder.path().canonicalize()?, ..setup };
        let key = uuid::Uuid::new_v4().to_string();
        let findings = tokio::time::timeout(PATIENCE, converse(&program, &self.0.args, &setup, &key)).await;
        processes::end_marked(&key).await;

        let path = Some(program.display().to_string());
        Ok(match findings.unwrap_or_else(|_| Err("It gave no answer within a minute.".into())) {
            Ok(Findings { signed_in: Some(false), .. }) => {
                let how = self.0.preset().map_or("Sign in to it".into(), |preset| format!("Run `{}`", preset.sign_in));
                let problem =
                    format!("Not signed in. {how} in a terminal, or add an API key to the agent's environment.");
                status(Readiness::SignedOut, path, Some(problem))
            }
            Ok(Findings { signed_in, models }) => AgentStatus {
                models,
                ..status(signed_in.map_or(Readiness::Installed, |_| Readiness::Ready), path, None)
            },
            Err(mut complaint) => {
                Secrets::in_env(&setup.env).clean(&mut complaint);
                let complaint = text::head(complaint.trim(), 2000);
                status(Readiness::Broken, path, Some(format!("The CLI did not work. {complaint}")))
            }
        })
    }
}

async fn converse(program: &Path, args: &[String], setup: &Setup, key: &str) -> Result<Findings, String> {
    let (launch, mut probe) = muster_agents::probe(setup);
    let mut child = tokio::process::Command::from(cli::command(program, args, setup, launch, key))
        .spawn()
        .map_err(|error| cli::unstartable(program, &error).message)?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three streams are piped")
    };
    let stderr = tokio::spawn(async move {
        let mut bytes = Vec::new();
        stderr.take(STDERR_BYTES).read_to_end(&mut bytes).await.ok();
        String::from_utf8_lossy(&bytes).into_owned()
    });
    let mut lines = BufReader::new(stdout.take(limits::LINE_BYTES as u64)).split(b'\n');
    let mut line: Option<String> = None;
    loop {
        let mut send = Vec::new();
        if let Some(findings) = probe.step(line.as_deref(), &mut send) {
            return findings;
        }
        for message in send {
            // A CLI that has exited is explained by what it printed.
            stdin.write_all((message + "\n").as_bytes()).await.ok();
        }
        match lines.next_segment().await {
            Ok(Some(bytes)) => line = Some(String::from_utf8_lossy(&bytes).into_owned()),
            _ => return Err(format!("It exited without answering. {}", stderr.await.unwrap_or_default())),
        }
    }
}
