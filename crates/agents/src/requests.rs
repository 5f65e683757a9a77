//! The requests that wait for a person.

use muster_model::{Answer, Ask, EventBody, limits};

use crate::{
    Output, Prompt,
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

    pub fn any(&self, ticket: impl Fn(&T) -> bool) -> bool {
        self.open.iter().any(|(_, open)| ticket(open))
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

/// What a person said with a denial, as a message, for protocols whose replies have no room for it.
pub fn denial_message(answer: &Answer) -> Option<Prompt> {
    let message = answer.message.as_deref().filter(|message| answer.is_denial() && !message.trim().is_empty())?;
    Some(reply_message(&format!("I declined your request: {message}")))
}

pub fn reply_message(text: &str) -> Prompt {
    Prompt { text: format!("<user_reply>\n{text}\n</user_reply>"), images: Vec::new() }
}
