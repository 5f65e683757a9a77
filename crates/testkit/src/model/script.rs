//! Finds the script in a prompt and plays its next part.

use std::time::Duration;

use super::{Api, history::History, tools};

const SPEECH: &[&str] = &["say", "slow", "think", "recall", "fail"];
const CALLS: &[&str] = &["run", "escalate", "read", "write", "edit", "ask", "plan", "tool"];
const BARE: &[&str] = &["echo", "images", "model", "stall"];

const TOUR: &str = "\
think: I should see what is in this folder before I answer.
say: I will look around the project first.
run: ls
say: **This reply is scripted.** The agent's CLI is real, but no model read your prompt, so nothing was changed.
say: To direct it, type one step a line, such as `run: ls`, `write: notes.md | Hello` or `ask: Which one? | A | B`.";

#[derive(Default)]
pub struct Reply {
    pub thinking: String,
    /// Each piece comes after its pause.
    pub text: Vec<(Duration, String)>,
    pub stalls: bool,
    pub call: Option<tools::Call>,
}

pub enum Fault {
    Status(u16),
    Limit,
    Context,
}

impl Reply {
    fn say(&mut self, text: &str, pause: Duration) {
        let text = if self.text.is_empty() { text.to_owned() } else { format!("\n\n{text}") };
        self.text.extend(text.split_inclusive(' ').map(|word| (pause, word.to_owned())));
    }
}

fn step(line: &str) -> Option<(&str, &str)> {
    match line.trim().split_once(": ") {
        Some((verb, rest)) => (SPEECH.contains(&verb) || CALLS.contains(&verb)).then_some((verb, rest.trim())),
        None => BARE.contains(&line.trim()).then_some((line.trim(), "")),
    }
}

/// Only the last run of steps counts, because a recap quotes earlier prompts.
fn steps(prompt: &str) -> Vec<(&str, &str)> {
    let mut steps: Vec<_> = prompt.lines().rev().map(step).skip_while(Option::is_none).map_while(|step| step).collect();
    steps.reverse();
    steps
}

pub fn has_steps(text: &str) -> bool {
    !steps(text).is_empty()
}

pub fn play(api: Api, history: &History) -> Result<Reply, Fault> {
    let mut reply = Reply::default();
    if !history.offers_tools {
        reply.say("Scripted session", Duration::ZERO);
        return Ok(reply);
    }
    let steps = steps(if has_steps(&history.prompt) { &history.prompt } else { TOUR });
    let mut steps = steps.into_iter();
    let last_call = steps.by_ref().filter(|(verb, _)| CALLS.contains(verb)).take(history.results.len()).last();
    // Codex's question returns at once, and the answer follows as a message.
    if api == Api::Responses && matches!(last_call, Some(("ask", _))) && history.answer.is_none() {
        reply.say("I will wait for your answer.", Duration::ZERO);
        return Ok(reply);
    }
    for (verb, rest) in steps {
        match (verb, rest) {
            ("say", _) => reply.say(&rest.replace("\\n", "\n"), Duration::ZERO),
            ("slow", _) => reply.say(&rest.replace("\\n", "\n"), Duration::from_millis(200)),
            ("think", _) => reply.thinking += rest,
            ("echo", _) => {
                let heard = history.answer.as_ref().or(history.results.last());
                reply.say(heard.map_or("", String::as_str), Duration::ZERO);
            }
            ("recall", word) => {
                let known = history.everything.lines().any(|line| line.contains(word) && !line.contains("recall: "));
                reply.say(&format!("I {} {word}.", if known { "remember" } else { "forget" }), Duration::ZERO);
            }
            ("images", _) => reply.say(&format!("Images seen: {}.", history.images), Duration::ZERO),
            ("model", _) => reply.say(&format!("I am {}.", history.model), Duration::ZERO),
            ("stall", _) => return Ok(Reply { stalls: true, ..reply }),
            ("fail", "limit") => return Err(Fault::Limit),
            ("fail", "context") if history.continued => return Err(Fault::Context),
            ("fail", "context") => {}
            ("fail", status) => return Err(Fault::Status(status.parse().unwrap_or(400))),
            _ => return Ok(Reply { call: Some(tools::call(api, verb, rest)), ..reply }),
        }
    }
    if reply.text.is_empty() {
        reply.say("Done.", Duration::ZERO);
    }
    Ok(reply)
}
