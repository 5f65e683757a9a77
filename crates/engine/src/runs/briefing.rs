//! What an agent is told at the start of a run.

use muster_model::{Id, RunCause, text};

/// A recap must be small, since it may be replacing a context that grew too long.
const RECAP_TURNS: usize = 20;
const RECAP_TURN_BYTES: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    Person {
        text: String,
        attachment_ids: Vec<Id>,
    },
    /// The result of a run that succeeded, which settles all that came before it.
    Agent {
        result: String,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Conversation {
    /// No agent has begun on the task.
    None,
    Resumable,
    /// There was one, but it cannot be continued.
    Lost,
}

#[derive(Debug, Default, PartialEq)]
pub struct Briefing {
    pub text: String,
    pub attachment_ids: Vec<Id>,
    /// Tells the person what was done.
    pub notice: Option<String>,
}

/// `earlier` begins with the task's prompt; `new` holds the messages that open this run.
pub fn compose(cause: RunCause, conversation: Conversation, earlier: &[Turn], new: &[Turn]) -> Briefing {
    let settled = earlier.iter().rposition(|turn| matches!(turn, Turn::Agent { .. })).map_or(0, |last| last + 1);
    let mut briefing = Briefing::default();
    match conversation {
        Conversation::None => briefing.quote(earlier),
        Conversation::Resumable if cause != RunCause::Retry && !new.is_empty() => {}
        Conversation::Resumable => {
            briefing.notice = Some("Taking up the same conversation where it stopped.".into());
            briefing.say(
                "Your last turn was cut off before it finished. Look at what is already done, do not do it twice, \
                 and carry on. You had been asked:",
            );
            briefing.quote(&earlier[settled..]);
        }
        Conversation::Lost => {
            briefing.notice =
                Some("The earlier conversation cannot go on, so a new one starts here with a recap.".into());
            briefing.say(
                "You are taking over from an earlier conversation that cannot be continued. Its work is in this \
                 folder, so look at what is already done.",
            );
            briefing.recap(&earlier[..settled]);
            briefing.say("What you are asked to do now:");
            briefing.quote(&earlier[settled..]);
        }
    }
    briefing.quote(new);
    briefing
}

impl Briefing {
    fn say(&mut self, paragraph: &str) {
        if !self.text.is_empty() {
            self.text += "\n\n";
        }
        self.text += paragraph;
    }

    fn quote(&mut self, turns: &[Turn]) {
        for turn in turns {
            if let Turn::Person { text, attachment_ids } = turn {
                self.say(text);
                self.attachment_ids.extend(attachment_ids);
            }
        }
    }

    /// The task's own prompt, and the latest turns.
    fn recap(&mut self, turns: &[Turn]) {
        let skipped = 1..turns.len().saturating_sub(RECAP_TURNS);
        for (index, turn) in turns.iter().enumerate().filter(|(index, _)| !skipped.contains(index)) {
            let (speaker, words) = match turn {
                Turn::Person { text, .. } => ("The person wrote", text),
                Turn::Agent { result } => ("The agent replied", result),
            };
            let kept = text::head(words, if index == 0 { 10 * RECAP_TURN_BYTES } else { RECAP_TURN_BYTES });
            let cut = if kept.len() < words.len() { " […]" } else { "" };
            self.say(&format!("{speaker}:\n> {}{cut}", kept.replace('\n', "\n> ")));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn person(text: &str, image: Id) -> Turn {
        Turn::Person { text: text.into(), attachment_ids: vec![image] }
    }

    fn history() -> Vec<Turn> {
        vec![person("first", 1), Turn::Agent { result: "did it".into() }, person("second", 2)]
    }

    #[test]
    fn a_first_prompt_and_a_follow_up_go_as_written() {
        let first = compose(RunCause::Prompt, Conversation::None, &[person("first", 1)], &[]);
        assert_eq!(first, Briefing { text: "first".into(), attachment_ids: vec![1], notice: None });
        let next = compose(RunCause::FollowUp, Conversation::Resumable, &history(), &[person("third", 3)]);
        assert_eq!(next, Briefing { text: "third".into(), attachment_ids: vec![3], notice: None });
    }

    #[test]
    fn a_retry_repeats_only_what_was_left_unfinished() {
        let retry = compose(RunCause::Retry, Conversation::Resumable, &history(), &[]);
        assert!(retry.text.ends_with("asked:\n\nsecond") && !retry.text.contains("first"), "{}", retry.text);
        assert_eq!(retry.attachment_ids, [2]);
    }

    #[test]
    fn a_recap_stays_small_however_long_the_history() {
        let mut turns = history();
        turns.extend((0..5000).map(|_| Turn::Agent { result: "word ".repeat(10_000) }));
        let recap = compose(RunCause::Recap, Conversation::Lost, &turns, &[person("now this", 3)]);
        assert!(recap.text.contains("> first") && recap.text.ends_with("now:\n\nnow this"));
        assert!(recap.text.len() < 50_000 && recap.notice.is_some());
    }
}
