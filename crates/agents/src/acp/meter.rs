//! Token counts. Most agents put them in a turn's result; Kimi tells only its session's totals, as text, when asked.

use muster_model::Usage;
use serde_json::Value;

use super::Dialect;
use crate::{Setup, json::Lenient};

/// Kimi answers this itself, without calling the model.
pub const COMMAND: &str = "/usage";

#[derive(Default)]
pub struct Meter {
    must_ask: bool,
    due: bool,
    reading: bool,
    /// Input and output tokens, at the previous reading and at this one.
    before: Option<(i64, i64)>,
    now: Option<(i64, i64)>,
}

impl Meter {
    pub fn new(setup: &Setup) -> Self {
        let (must_ask, resumed) = (Dialect::of(setup) == Dialect::Kimi, setup.resume.is_some());
        Self { must_ask, due: must_ask && resumed, before: (!resumed).then_some((0, 0)), ..Self::default() }
    }

    pub fn turn_ended(&mut self, result: &Value) -> Usage {
        let count = |key: &str| result["usage"][key].count();
        let usage = Usage {
            input_tokens: count("inputTokens").saturating_add(count("cachedWriteTokens")),
            cached_tokens: count("cachedReadTokens"),
            output_tokens: count("outputTokens").saturating_add(count("thoughtTokens")),
            cost_micros: None,
        };
        self.due = self.must_ask && usage.tokens() == 0;
        usage
    }

    /// Whether to send `COMMAND` now.
    pub fn start_reading(&mut self) -> bool {
        self.reading = std::mem::take(&mut self.due);
        self.reading
    }

    /// Takes the agent's words outside a turn, such as `Session total: 200 input, 40 output`.
    pub fn hear(&mut self, text: &str) {
        if let Some(totals) =
            text.lines().find_map(|line| line.strip_prefix("Session total: ")).filter(|_| self.reading)
        {
            let mut numbers = totals.split(", ").map(|part| part.split(' ').next()?.parse::<u32>().ok());
            let mut next = || numbers.next().flatten().map_or(0, i64::from);
            self.now = Some((next(), next()));
        }
    }

    /// What was used since the previous reading.
    pub fn reading_done(&mut self) -> Usage {
        let now = self.now.take();
        let Some((before, now)) = std::mem::replace(&mut self.before, now).zip(now) else { return Usage::default() };
        Usage { input_tokens: (now.0 - before.0).max(0), output_tokens: (now.1 - before.1).max(0), ..Usage::default() }
    }
}
