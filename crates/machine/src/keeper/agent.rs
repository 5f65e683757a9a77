//! The agent's process and its three streams.

use std::{io, os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use muster_agents::Launch;
use muster_model::limits;
use rustix::process::{Pid, WaitOptions, wait};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStderr, ChildStdin, ChildStdout},
    signal::unix::{Signal, SignalKind, signal},
    sync::mpsc,
    time::{Instant, sleep_until, timeout},
};
use tokio_util::{
    bytes::{Bytes, BytesMut},
    codec::{AnyDelimiterCodec, Decoder},
};

use crate::{cli, processes, protocol::Job};

const READ_BYTES: usize = 64 * 1024;
const STDERR_TAIL_BYTES: usize = 8 * 1024;
/// A descendant may hold the pipes open after the agent has exited.
const DRAIN: Duration = Duration::from_millis(500);
/// Time to save the conversation and leave, once standard input has closed.
const EXIT_GRACE: Duration = Duration::from_millis(1500);

pub struct Agent {
    pid: Pid,
    stdin: Option<mpsc::UnboundedSender<String>>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    unread: BytesMut,
    lines: AnyDelimiterCodec,
    stderr_tail: Vec<u8>,
    child_signals: Signal,
    /// With the time until which its last output is waited for.
    exit: Option<(ExitStatus, Instant)>,
}

pub enum Heard {
    /// `next_line` may have more.
    Output,
    /// It has exited, and all of its output was heard.
    Exit(ExitStatus),
}

pub struct LineTooLong;

impl Agent {
    pub fn spawn(job: &Job, launch: Launch) -> io::Result<Self> {
        let child_signals = signal(SignalKind::child())?;
        let mut child = cli::command(&job.program, &job.args, &job.setup, launch, &job.key).spawn()?;
        let mut pipe = child.stdin.take().map(ChildStdin::from_std).transpose()?.ok_or(io::ErrorKind::BrokenPipe)?;
        let (stdin, mut queued) = mpsc::unbounded_channel::<String>();
        // Its own task, so that a CLI that is not reading never keeps us from reading it.
        tokio::spawn(async move {
            while let Some(line) = queued.recv().await
                && pipe.write_all(line.as_bytes()).await.is_ok()
            {}
        });
        Ok(Self {
            pid: Pid::from_child(&child),
            stdin: Some(stdin),
            stdout: child.stdout.take().map(ChildStdout::from_std).transpose()?,
            stderr: child.stderr.take().map(ChildStderr::from_std).transpose()?,
            unread: BytesMut::new(),
            lines: AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), Vec::new(), limits::LINE_BYTES),
            stderr_tail: Vec::new(),
            child_signals,
            exit: None,
        })
    }

    pub fn send(&self, line: String) {
        if let Some(stdin) = &self.stdin {
            // A closed pipe means an exit, which `hear` reports.
            stdin.send(line + "\n").ok();
        }
    }

    /// Cancel-safe.
    pub async fn hear(&mut self) -> Heard {
        loop {
            if let (Some((status, _)), None, None) = (self.exit, &self.stdout, &self.stderr) {
                return Heard::Exit(status);
            }
            self.unread.reserve(READ_BYTES);
            let mut complaint = [0; 4096];
            let drained = self.exit.map(|(_, drained)| drained);
            tokio::select! {
                Some(()) = self.child_signals.recv() => drop(self.reap()),
                Some(read) = async { Some(self.stdout.as_mut()?.read_buf(&mut self.unread).await) } => {
                    if !read.is_ok_and(|bytes| bytes > 0) {
                        self.stdout = None;
                    }
                    return Heard::Output;
                }
                Some(read) = async { Some(self.stderr.as_mut()?.read(&mut complaint).await) } => match read {
                    Ok(bytes @ 1..) => {
                        self.stderr_tail.extend(&complaint[..bytes]);
                        let excess = self.stderr_tail.len().saturating_sub(STDERR_TAIL_BYTES);
                        if excess > 0 {
                            // Up to a space, since half a secret would not be recognised.
                            let rest_of_word = self.stderr_tail[excess..].iter().take_while(|byte| !byte.is_ascii_whitespace());
                            self.stderr_tail.drain(..excess + rest_of_word.count());
                        }
                    }
                    _ => self.stderr = None,
                },
                Some(()) = async { sleep_until(drained?).await; Some(()) } => {
                    (self.stdout, self.stderr) = (None, None);
                    return Heard::Output;
                }
            }
        }
    }

    pub fn next_line(&mut self) -> Option<Result<Bytes, LineTooLong>> {
        let line = match self.stdout {
            Some(_) => self.lines.decode(&mut self.unread),
            None => self.lines.decode_eof(&mut self.unread),
        };
        line.map_err(|_| LineTooLong).transpose()
    }

    pub fn stderr_tail(&self) -> String {
        String::from_utf8_lossy(&self.stderr_tail).into_owned()
    }

    /// Collects the children that have exited, adopted ones included; true if none is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.pid => {
                    self.exit = Some((ExitStatus::from_raw(status.as_raw()), Instant::now() + DRAIN));
                }
                Ok(Some(_)) => {}
                Ok(None) => return false,
                Err(_) => return true,
            }
        }
    }

    /// Lets the agent leave by itself, then ends whatever is left.
    pub async fn end(&mut self, key: &str) {
        self.stdin = None;
        let left = timeout(EXIT_GRACE, async {
            while matches!(self.hear().await, Heard::Output) && self.exit.is_none() {
                self.unread.clear();
            }
        });
        left.await.ok();
        // A subreaper with no children has no descendants, which saves a search of all processes.
        if !(self.reap() && cfg!(target_os = "linux")) {
            processes::end_descendants(key).await;
            self.reap();
        }
    }
}
