//! A server's connection to a keeper: commands go down it, and a byte comes back whenever the spool grows.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use serde::Serialize;
use tokio::{
    io::AsyncWriteExt,
    net::{UnixStream, unix},
    sync::Mutex,
};

use crate::protocol::{Command, SOCKET};

const ACKNOWLEDGE_EVERY: u64 = 4 * 1024 * 1024;

pub struct Link {
    bell: unix::OwnedReadHalf,
    commands: Mutex<unix::OwnedWriteHalf>,
    acknowledged: AtomicU64,
}

/// A keeper holds its spool's lock from before it starts until it dies.
pub fn is_kept(spool: &File) -> io::Result<bool> {
    match spool.try_lock_shared() {
        Ok(()) => spool.unlock().map(|()| false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl Link {
    pub fn new(socket: UnixStream) -> Self {
        let (bell, commands) = socket.into_split();
        Self { bell, commands: Mutex::new(commands), acknowledged: AtomicU64::new(0) }
    }

    /// Connects to the keeper of the run in `dir`; `None` if it is gone.
    pub async fn reattach(dir: &Path, spool: &File) -> io::Result<Option<Self>> {
        while is_kept(spool)? {
            // A socket's path is limited to about 100 bytes and the data folder's is not, so go through a short link.
            let shortcut = tempfile::tempdir_in("/tmp")?;
            std::os::unix::fs::symlink(dir, shortcut.path().join("run"))?;
            match UnixStream::connect(shortcut.path().join("run").join(SOCKET)).await {
                Ok(socket) => return Ok(Some(Self::new(socket))),
                // It is not listening yet, or is on its way out.
                Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
        Ok(None)
    }

    pub async fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.commands.lock().await.write_all(&line).await
    }

    /// Lets the keeper go on reading its CLI. If the keeper is gone, `wait` tells.
    pub async fn acknowledge(&self, cursor: u64) {
        if cursor >= self.acknowledged.load(Ordering::Relaxed) + ACKNOWLEDGE_EVERY {
            self.acknowledged.store(cursor, Ordering::Relaxed);
            self.send(&Command::Stored { cursor }).await.ok();
        }
    }

    /// Waits until the spool may have grown; false once the connection has closed.
    pub async fn wait(&self) -> bool {
        while self.bell.readable().await.is_ok() {
            match self.bell.try_read(&mut [0; 512]) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                rung => return rung.is_ok_and(|bytes| bytes > 0),
            }
        }
        false
    }
}
