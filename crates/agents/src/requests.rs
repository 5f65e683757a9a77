//! The requests that wait for a person.

use muster_model::{Answer, Ask, EventBody, limits};

use crate::{
    Output,
    log::Log,
    policy::{Verdict, denial},
};

/// A ticket `T` holds what the adapter needs in order to pass an answer on.
pub struct Requests<T> {
    open: Vec<(String, T)>,
    raised: u64,
}

impl<T> Default for Requests<T> {
    fn default() -> Self {
        Self { open: Vec::new(), raised: 0 }
    }
}

impl<T> Requests<T> {
    /// Asks a person, or hands the ticket back with an answer if nobody needs asking.
    pub fn raise(&mut self, ask: Ask, verdict: Verdict, ticket: T, out: &mut Vec<Output>) -> Option<(T, Answer)> {
        if let Some(answer) = verdict.answer() {
            return Some((ticket, answer));
        }
        if self.open.len() >= limits::OPEN_REQUESTS {
            return Some((ticket, denial("Too many requests are waiting for an answer.")));
        }
        self.raised += 1;
        let key = self.raised.to_string();
        self.open.push((key.clone(), ticket));
        out.event(EventBody::Request { key, ask });
        None
    }

    pub fn close(&mut self, key: String, answer: &Answer, out: &mut Vec<Output>) -> Option<T> {
        let (_, ticket) = self.open.remove(self.open.iter().position(|(open, _)| *open == key)?);
        out.event(EventBody::RequestClosed { key, answer: Some(answer.clone()) });
        Some(ticket)
    }

    pub fn withdraw(&mut self, gone: impl Fn(&T) -> bool, out: &mut Vec<Output>) -> Vec<T> {
        let withdrawn = self.open.extract_if(.., |(_, ticket)| gone(ticket));
        withdrawn
            .map(|(key, ticket)| {
                out.event(EventBody::RequestClosed { key, answer: None });
                ticket
            })
            .collect()
    }
}
