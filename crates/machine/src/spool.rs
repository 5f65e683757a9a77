//! The spool: an append-only file of frames, one a line, whose first byte gives the kind. A cursor is a byte offset.

use std::{fs::File, io, os::unix::fs::FileExt};

use muster_model::Event;
use serde::{Deserialize, Serialize};

use crate::Signal;

/// An event that the server stores as it stands, without parsing it.
pub const EVENT: u8 = b'e';
/// An event that also changes the run's state.
pub const NOTABLE: u8 = b'n';
/// A part of the whole form of the cut event that follows. In parts, so that a reader never holds much at once.
pub const PART: u8 = b'w';
pub const SIGNAL: u8 = b's';

pub const CHUNK_BYTES: usize = 64 * 1024;

/// The frames between two cursors.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Chunk {
    /// Where the next read starts.
    pub cursor: u64,
    /// `count` events as JSON, one a line.
    pub lines: String,
    pub count: i64,
    pub parts: Vec<Part>,
    pub notable: Vec<Event>,
    pub signals: Vec<Signal>,
    /// With the end of the run: agent configuration files that changed during it.
    pub changed_config: Vec<String>,
}

/// A stretch of the JSON of an event that was cut.
#[derive(Debug, Serialize, Deserialize)]
pub struct Part {
    pub seq: i64,
    pub number: i64,
    pub text: String,
}

/// Reads the whole frames after `cursor`; `None` if there is none yet.
pub fn read(spool: &File, cursor: u64) -> io::Result<Option<Chunk>> {
    let available = spool.metadata()?.len().saturating_sub(cursor);
    let mut bytes = Vec::new();
    while (bytes.len() as u64) < available {
        let start = bytes.len();
        bytes.resize(available.min((start + CHUNK_BYTES) as u64) as usize, 0);
        spool.read_exact_at(&mut bytes[start..], cursor + start as u64)?;
        if let Some(end) = bytes[start..].iter().rposition(|&byte| byte == b'\n') {
            bytes.truncate(start + end + 1);
            let next = cursor + bytes.len() as u64;
            // A power cut can leave rubbish at the end of a file.
            let frames =
                String::from_utf8(bytes).unwrap_or_else(|rubbish| String::from_utf8_lossy(rubbish.as_bytes()).into());
            return Ok(Some(parse(&frames, next)));
        }
    }
    Ok(None)
}

fn parse(frames: &str, cursor: u64) -> Chunk {
    let mut chunk = Chunk { cursor, lines: String::with_capacity(frames.len()), ..Chunk::default() };
    for (kind, json) in frames.split_inclusive('\n').filter_map(|frame| frame.split_at_checked(1)) {
        match kind.as_bytes()[0] {
            kind @ (EVENT | NOTABLE) => {
                chunk.lines.push_str(json);
                chunk.count += 1;
                if kind == NOTABLE {
                    chunk.notable.extend(serde_json::from_str::<Event>(json));
                }
            }
            PART => chunk.parts.extend(serde_json::from_str::<Part>(json)),
            SIGNAL => chunk.signals.extend(serde_json::from_str::<Signal>(json)),
            _ => {}
        }
    }
    chunk
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..Default::default() })]

        #[test]
        fn every_frame_is_read_once_however_the_writes_are_split(
            sizes in prop::collection::vec(prop_oneof![0..40usize, 30_000..70_000usize], 1..8),
            step in 500..100_000usize,
        ) {
            let lines: Vec<String> = sizes.iter().map(|&size| "é".repeat(size) + "\n").collect();
            let frames: String = lines.iter().map(|line| format!("e{line}x from a later version\n")).collect();
            let mut spool = tempfile::tempfile()?;
            let (mut cursor, mut seen) = (0, String::new());
            for part in frames.as_bytes().chunks(step) {
                spool.write_all(part)?;
                while let Some(chunk) = read(&spool, cursor)? {
                    cursor = chunk.cursor;
                    seen += &chunk.lines;
                }
            }
            prop_assert!(seen == lines.concat());
        }
    }
}
