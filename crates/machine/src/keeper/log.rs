//! Cleaning, numbering and spooling a run's events.

use std::{fs::File, io, os::unix::fs::FileExt, time::SystemTime};

use muster_model::{Event, EventBody, Outcome, Timestamp, limits, text};
use serde::Serialize;

use super::secrets::{Secrets, Tail};
use crate::{Part, Signal, spool};

/// An event can be large by the number of its parts, which cutting each text does not mend.
const FRAME_BYTES: usize = 256 * 1024;
const SUMMARY_CHARS: usize = 200;
const ACTIVITY_CHARS: usize = 160;

pub struct Log {
    spool: File,
    written: u64,
    unwritten: Vec<u8>,
    seq: i64,
    secrets: Secrets,
    stream: Option<(Stream, Tail)>,
}

/// A reply or a thought that is arriving in pieces.
#[derive(Clone, Copy, PartialEq)]
enum Stream {
    Text(u32),
    Thinking(u32),
}

impl Log {
    pub fn new(spool: File, secrets: Secrets) -> Self {
        Self { spool, written: 0, unwritten: Vec::new(), seq: 0, secrets, stream: None }
    }

    pub fn size(&self) -> u64 {
        self.written + self.unwritten.len() as u64
    }

    pub fn signal(&mut self, signal: &Signal) {
        self.frame(spool::SIGNAL, signal);
    }

    pub fn notice(&mut self, text: impl Into<String>) {
        self.event(EventBody::Notice { text: text.into() });
    }

    /// False if the event has too many parts to be shown; it is then stored behind a notice.
    pub fn event(&mut self, mut body: EventBody) -> bool {
        match body {
            EventBody::Text { block, text } => return self.piece(Stream::Text(block), text),
            EventBody::Thinking { block, text } => return self.piece(Stream::Thinking(block), text),
            // These can fall between two pieces of one secret.
            EventBody::Usage { .. } | EventBody::Notice { .. } | EventBody::Unknown { .. } => {}
            _ => self.end_stream(),
        }
        let is_judged =
            matches!(body, EventBody::Request { .. } | EventBody::ToolCall { .. } | EventBody::FileEdit { .. });
        for text in body.texts_mut() {
            if is_judged {
                self.secrets.redact(text);
                text::reveal_hidden(text);
            } else {
                self.secrets.clean(text);
            }
        }
        if let EventBody::ToolCall { name, summary, input, .. } = &mut body {
            // Only now, since half a secret would not be recognised. What does not fit is given whole as the input.
            let subject = std::mem::take(summary);
            *summary = text::headline(&subject, SUMMARY_CHARS);
            if input.is_empty() && summary != subject.trim() {
                *input = subject;
            }
            self.signal(&Signal::Activity(text::headline(
                if summary.is_empty() { name } else { summary },
                ACTIVITY_CHARS,
            )));
        }
        self.append(body)
    }

    pub fn end(&mut self, mut outcome: Outcome) {
        self.end_stream();
        match &mut outcome {
            Outcome::Succeeded { result } => {
                self.secrets.clean(result);
                if result.len() > limits::RESULT_BYTES {
                    *result = text::head(result, limits::RESULT_BYTES).to_owned() + "… (The rest is in the run's log.)";
                }
            }
            Outcome::Failed { failure } => {
                self.secrets.clean(&mut failure.message);
                failure.message = text::head(&failure.message, limits::PREVIEW_BYTES).to_owned();
            }
            Outcome::Stopped => {}
        }
        self.signal(&Signal::Ended(outcome));
    }

    /// True if the spool grew. After an error nothing is lost, and the same bytes go to the same place next time.
    pub fn flush(&mut self) -> io::Result<bool> {
        let frames = self.unwritten.len();
        self.spool.write_all_at(&self.unwritten, self.written)?;
        self.written += frames as u64;
        self.unwritten.clear();
        self.unwritten.shrink_to(FRAME_BYTES);
        Ok(frames > 0)
    }

    fn piece(&mut self, stream: Stream, piece: String) -> bool {
        if self.stream.as_ref().is_none_or(|(current, _)| *current != stream) {
            self.end_stream();
            let activity = if matches!(stream, Stream::Text(_)) { "Writing" } else { "Thinking" };
            self.signal(&Signal::Activity(activity.into()));
        }
        let (_, tail) = self.stream.get_or_insert((stream, Tail::default()));
        let text = self.secrets.clean_piece(tail, piece);
        self.append_piece(stream, text)
    }

    fn end_stream(&mut self) {
        if let Some((stream, tail)) = self.stream.take() {
            self.append_piece(stream, self.secrets.release(tail));
        }
    }

    fn append_piece(&mut self, stream: Stream, text: String) -> bool {
        text.is_empty()
            || self.append(match stream {
                Stream::Text(block) => EventBody::Text { block, text },
                Stream::Thinking(block) => EventBody::Thinking { block, text },
            })
    }

    fn append(&mut self, body: EventBody) -> bool {
        use EventBody::{Plan, Request, RequestClosed, Steered, Usage};

        self.seq += 1;
        let notable =
            matches!(body, Plan { .. } | Request { .. } | RequestClosed { .. } | Steered { .. } | Usage { .. });
        let kind = if notable { spool::NOTABLE } else { spool::EVENT };
        let mut event = Event { seq: self.seq, at: Timestamp::from_system(SystemTime::now()), cut: false, body };
        let start = self.unwritten.len();
        if self.frame(kind, &event) <= limits::PREVIEW_BYTES {
            return true;
        }
        let length = self.unwritten.len() - start;
        for text in event.body.texts_mut().into_iter().filter(|text| text.len() > limits::PREVIEW_BYTES) {
            *text = text::head(text, limits::PREVIEW_BYTES).to_owned() + "…";
            event.cut = true;
        }
        if !event.cut && length <= FRAME_BYTES {
            return true;
        }
        let whole = self.unwritten.split_off(start);
        let mut rest = str::from_utf8(&whole[1..]).expect("JSON is UTF-8");
        for number in 0.. {
            let text = text::head(rest, spool::CHUNK_BYTES / 2);
            if text.is_empty() {
                break;
            }
            rest = &rest[text.len()..];
            self.frame(spool::PART, &Part { seq: self.seq, number, text: text.to_owned() });
        }
        event.cut = true;
        let preview = self.unwritten.len();
        let fits = self.frame(kind, &event) <= FRAME_BYTES;
        if !fits {
            self.unwritten.truncate(preview);
            event.body = EventBody::Notice { text: "The agent sent something too large to show.".into() };
            self.frame(spool::EVENT, &event);
        }
        fits
    }

    /// Returns the frame's length.
    fn frame(&mut self, kind: u8, value: &impl Serialize) -> usize {
        let start = self.unwritten.len();
        self.unwritten.push(kind);
        serde_json::to_writer(&mut self.unwritten, value).expect("frames have only string keys");
        self.unwritten.push(b'\n');
        self.unwritten.len() - start
    }
}
