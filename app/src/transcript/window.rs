//! The stretch of a conversation that is on screen. Its weight is bounded, so that the page's size and the work for
//! each new event are too, however long the runs are.

use muster_model::{Event, EventBody, Id};
use serde::{Deserialize, Serialize};

/// About four for each DOM node that the entries will become.
pub const BUDGET: usize = 8000;
const ROW: usize = 88;
/// Characters at which Markdown or highlighting is likely to start another node.
const SPLITTERS: &[u8] = b"\n*`|[(\"=:";
/// Streamed pieces of one block are joined up to this size.
const JOINED_BYTES: usize = 2048;
/// Lines of a diff that show before it is unfolded.
pub const DIFF_LINES: usize = 14;

/// A run's id and a `seq` in it. Zero is the run's opening, before any event.
pub type Position = (Id, i64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub first: Position,
    /// The last `seq` that was joined into `event`.
    pub last_seq: i64,
    /// None for a run's opening.
    pub event: Option<Event>,
}

impl Entry {
    pub fn opening(run_id: Id) -> Self {
        Self { first: (run_id, 0), last_seq: 0, event: None }
    }

    pub fn of(run_id: Id, event: Event) -> Self {
        Self { first: (run_id, event.seq), last_seq: event.seq, event: Some(event) }
    }

    pub fn last(&self) -> Position {
        (self.first.0, self.last_seq)
    }

    /// Whether this goes on with the text or thought of `previous`.
    fn continues(&self, previous: &Self) -> bool {
        use EventBody::{Text, Thinking};
        let bodies = self.event.as_ref().zip(previous.event.as_ref()).map(|(this, that)| (&this.body, &that.body));
        self.first.0 == previous.first.0
            && matches!(bodies, Some((Text { block: a, .. }, Text { block: b, .. })
                | (Thinking { block: a, .. }, Thinking { block: b, .. })) if a == b)
    }

    /// The text of a streamed piece that has room for more.
    fn joinable(&mut self) -> Option<&mut String> {
        match self.event.as_mut().filter(|event| !event.cut).map(|event| &mut event.body)? {
            EventBody::Text { text, .. } | EventBody::Thinking { text, .. } if text.len() < JOINED_BYTES => Some(text),
            _ => None,
        }
    }

    fn weight(&self, previous: Option<&Self>) -> usize {
        let row = if previous.is_some_and(|previous| self.continues(previous)) { 0 } else { ROW };
        let own = match self.event.as_ref().map(|event| &event.body) {
            None => 2 * ROW,
            Some(EventBody::Text { text, .. }) => {
                row + text.len() / 10 + 8 * text.bytes().filter(|byte| SPLITTERS.contains(byte)).count()
            }
            Some(EventBody::Thinking { text, .. } | EventBody::Unknown { line: text }) => row + text.len() / 100,
            Some(EventBody::Notice { text } | EventBody::Error { text }) => row + text.len() / 100,
            Some(EventBody::ToolCall { input, .. }) => row + input.len() / 100,
            Some(EventBody::ToolResult { output, .. }) => ROW / 4 + output.len() / 100,
            Some(EventBody::FileEdit { diff, .. }) => {
                row + 8 * diff.lines().take(DIFF_LINES).count() + diff.len() / 100
            }
            Some(EventBody::Output { text }) => 12 + text.len() / 20,
            Some(EventBody::Usage { .. }) => 4,
            Some(_) => row,
        };
        // No one entry may push all the others out.
        (1 + own + (self.last_seq - self.first.1) as usize / 4).min(BUDGET / 3)
    }
}

/// Entries in order and without gaps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub entries: Vec<Entry>,
}

impl Window {
    pub fn append(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for mut entry in entries {
            if let Some(last) = self.entries.last_mut().filter(|last| entry.continues(last))
                && let (Some(text), Some(more)) = (last.joinable(), entry.joinable())
            {
                text.push_str(more);
                last.last_seq = entry.last_seq;
            } else {
                self.entries.push(entry);
            }
        }
    }

    pub fn prepend(&mut self, entries: impl IntoIterator<Item = Entry>) {
        let later = std::mem::take(&mut self.entries);
        self.append(entries.into_iter().chain(later));
    }

    pub fn first(&self) -> Option<Position> {
        self.entries.first().map(|entry| entry.first)
    }

    pub fn last(&self) -> Option<Position> {
        self.entries.last().map(Entry::last)
    }

    fn weights(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.entries.len()).map(|index| self.entries[index].weight(self.entries[..index].last()))
    }

    #[cfg(feature = "ssr")]
    pub fn weight(&self) -> usize {
        self.weights().sum()
    }

    /// Drops the earliest entries until the rest fit.
    pub fn keep_end(&mut self, budget: usize) {
        let excess = self.entries.len() - fitting(self.weights().rev(), budget);
        // Markdown that starts in mid-message may read wrongly, so drop the rest of that message if most stays.
        let starts_message = |index: &usize| *index == 0 || !self.entries[*index].continues(&self.entries[index - 1]);
        let halfway = self.entries.len() - fitting(self.weights().rev(), budget / 2);
        self.entries.drain(..(excess..halfway).find(starts_message).unwrap_or(excess));
    }

    /// Drops the latest entries until the rest fit, and returns whether any went.
    pub fn keep_start(&mut self, budget: usize) -> bool {
        let kept = fitting(self.weights(), budget);
        self.entries.drain(kept..).count() > 0
    }
}

fn fitting(weights: impl Iterator<Item = usize>, budget: usize) -> usize {
    let mut total = 0;
    weights
        .take_while(|weight| {
            total += weight;
            total <= budget
        })
        .count()
}

#[cfg(all(test, feature = "ssr"))]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn entries(pieces: &[(u32, String)]) -> Vec<Entry> {
        let event = |(seq, (block, text)): (i64, &(u32, String))| {
            let body = EventBody::Text { block: *block, text: text.clone() };
            Entry::of(1, Event { seq, at: Default::default(), cut: false, body })
        };
        (1..).zip(pieces).map(event).collect()
    }

    /// Checks that the window is gapless and holds exactly the text of the events that it covers.
    fn check(window: &Window, pieces: &[(u32, String)]) {
        assert!(window.weight() <= BUDGET + ROW);
        assert!(window.entries.windows(2).all(|pair| pair[0].last_seq + 1 == pair[1].first.1));
        for entry in &window.entries {
            let covered = &pieces[entry.first.1 as usize - 1..entry.last_seq as usize];
            let text = covered.iter().map(|(_, text)| text.as_str()).collect();
            assert_eq!(entry.event.as_ref().unwrap().body, EventBody::Text { block: covered[0].0, text });
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, ..Default::default() })]

        #[test]
        fn a_window_stays_bounded_and_whole_in_both_directions(
            pieces in prop::collection::vec((0..2u32, "[a*\n]{0,40}"), 1..400),
            batch in 1..50usize,
        ) {
            let (mut following, mut rewinding) = (Window::default(), Window::default());
            for chunk in entries(&pieces).chunks(batch) {
                following.append(chunk.to_vec());
                following.keep_end(BUDGET);
                prop_assert_eq!(following.last(), chunk.last().map(Entry::last));
                check(&following, &pieces);
            }
            for chunk in entries(&pieces).rchunks(batch) {
                rewinding.prepend(chunk.to_vec());
                rewinding.keep_start(BUDGET);
                prop_assert_eq!(rewinding.first(), Some(chunk[0].first));
                check(&rewinding, &pieces);
            }
        }
    }
}
