//! Groups streamed pieces of text into numbered blocks, and remembers the last reply.

use muster_model::{EventBody, limits, text};

use crate::{Output, log::Log};

#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    Reply,
    Thinking,
}

#[derive(Default)]
pub struct Prose {
    block: u32,
    open: Option<Voice>,
    reply: String,
}

impl Prose {
    pub fn piece(&mut self, voice: Voice, text: String, out: &mut Vec<Output>) {
        if text.is_empty() {
            return;
        }
        if self.open.replace(voice) != Some(voice) {
            self.block = self.block.wrapping_add(1);
            if voice == Voice::Reply {
                self.reply.clear();
            }
        }
        let block = self.block;
        out.event(match voice {
            Voice::Thinking => EventBody::Thinking { block, text },
            Voice::Reply => {
                self.reply.push_str(text::head(&text, limits::PROMPT_BYTES - self.reply.len()));
                EventBody::Text { block, text }
            }
        });
    }

    /// The next piece starts a new block.
    pub fn close(&mut self) {
        self.open = None;
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn reply(&self) -> String {
        self.reply.trim().to_owned()
    }
}
