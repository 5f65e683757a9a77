//! The servers that are attached to a keeper.

use std::io;

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::{
        UnixListener,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::mpsc,
};

use crate::{Command, protocol::SOCKET};

pub struct Clients {
    listener: UnixListener,
    bells: Vec<OwnedWriteHalf>,
    sender: mpsc::Sender<Command>,
    commands: mpsc::Receiver<Command>,
}

impl Clients {
    pub fn listen(first: BufReader<OwnedReadHalf>, bell: OwnedWriteHalf) -> io::Result<Self> {
        let (sender, commands) = mpsc::channel(8);
        // A relative path is short, whatever the data folder is called.
        let mut clients = Self { listener: UnixListener::bind(SOCKET)?, bells: Vec::new(), sender, commands };
        clients.add(first, bell);
        Ok(clients)
    }

    fn add(&mut self, reader: BufReader<OwnedReadHalf>, bell: OwnedWriteHalf) {
        self.bells.push(bell);
        self.ring();
        let sender = self.sender.clone();
        tokio::spawn(async move {
            let mut lines = reader.lines();
            while let Ok(Some(line)) = lines.next_line().await {
                if let Ok(command) = serde_json::from_str(&line) {
                    sender.send(command).await.ok();
                }
            }
        });
    }

    /// Cancel-safe.
    pub async fn command(&mut self) -> Command {
        loop {
            tokio::select! {
                Some(command) = self.commands.recv() => return command,
                Ok((socket, _)) = self.listener.accept() => {
                    let (reader, bell) = socket.into_split();
                    self.add(BufReader::new(reader), bell);
                }
            }
        }
    }

    /// Says that the spool has grown. A client whose buffer is full has been told already.
    pub fn ring(&mut self) {
        // Straight to the socket: `try_write` refuses one that the runtime has not yet seen to be writable.
        self.bells
            .retain(|bell| matches!(rustix::io::write(bell.as_ref(), &[0]), Ok(_) | Err(rustix::io::Errno::AGAIN)));
    }
}
