//! What a run needs from a person, and the person's answer.

use crate::{AgentRef, Error, Id, Result, Timestamp, limits};

named! {
    pub enum Decision {
        Allow,
        /// Allow, and allow the same command for the rest of this task.
        AllowForTask,
        /// Allow, and add the command to the project's allow rules.
        AllowAlways,
        Deny,
    }
}

wire! {
    #[serde(tag = "kind", rename_all = "snake_case")]
    pub enum Ask {
        /// `command` is the shell command as the model wrote it, without the CLI's wrapper.
        Command { command: String, reason: Option<String> },
        /// `diff` holds unified hunks, or is empty where the CLI gives none.
        Edit { paths: Vec<String>, diff: String },
        /// Any other tool.
        Tool { name: String, input: String },
        /// Approve a plan, written in Markdown.
        Plan { plan: String },
        Questions { questions: Vec<Question> },
    }

    pub struct Question {
        pub text: String,
        pub choices: Vec<Choice>,
        /// More than one choice may be picked.
        pub multiple: bool,
        /// An answer in the person's own words is accepted.
        pub free_text: bool,
    }

    pub struct Choice {
        pub label: String,
        pub description: String,
    }

    /// A `decision` for a permission, or `answers` for questions. Questions may also be denied.
    #[derive(Default)]
    pub struct Answer {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub decision: Option<Decision>,
        /// For each question in order, the chosen labels or the person's own words.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub answers: Vec<Vec<String>>,
        /// With a denial: why, or what to do instead.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub message: Option<String>,
    }

    /// An open request.
    pub struct Request {
        pub id: Id,
        pub run_id: Id,
        pub task_id: Option<Id>,
        pub task_title: Option<String>,
        pub agent: AgentRef,
        /// Matches the `key` of the run's `request` event.
        pub key: String,
        pub ask: Ask,
        /// The rule that `allow_always` or `allow_for_task` would add; null where those are not offered.
        pub rule: Option<String>,
        pub created_at: Timestamp,
    }
}

impl Ask {
    pub fn headline(&self) -> &'static str {
        match self {
            Self::Command { .. } => "wants to run a command",
            Self::Edit { .. } => "wants to edit files",
            Self::Tool { .. } => "wants to use a tool",
            Self::Plan { .. } => "wants a plan approved",
            Self::Questions { .. } => "has a question",
        }
    }

    pub fn rule(&self) -> Option<String> {
        match self {
            Self::Command { command, .. } => crate::rules::exact(command),
            _ => None,
        }
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Command { command, reason } => [command].into_iter().chain(reason).collect(),
            Self::Edit { paths, diff } => paths.iter_mut().chain([diff]).collect(),
            Self::Tool { name, input } => vec![name, input],
            Self::Plan { plan } => vec![plan],
            Self::Questions { questions } => questions
                .iter_mut()
                .flat_map(|Question { text, choices, .. }| {
                    let choices = choices.iter_mut().flat_map(|choice| [&mut choice.label, &mut choice.description]);
                    [text].into_iter().chain(choices)
                })
                .collect(),
        }
    }

    /// Checks that `answer` fits what was asked.
    pub fn accepts(&self, answer: &Answer) -> Result<()> {
        if answer.answers.iter().flatten().chain(&answer.message).map(String::len).sum::<usize>() > limits::ROLE_BYTES {
            let field = if answer.answers.is_empty() { "message" } else { "answers" };
            return Err(Error::invalid(field, "This is over 32 KiB. Send long text as a follow-up."));
        }
        match (self, answer.decision) {
            (_, Some(Decision::Deny)) => Ok(()),
            (Self::Questions { questions }, _) => check_answers(questions, &answer.answers),
            (_, None) => Err(Error::invalid("decision", "This request needs a decision: allow or deny.")),
            (_, Some(Decision::AllowAlways | Decision::AllowForTask)) if self.rule().is_none() => Err(Error::invalid(
                "decision",
                "Only a single plain command can become a rule. Allow this one once instead.",
            )),
            _ => Ok(()),
        }
    }
}

fn check_answers(questions: &[Question], answers: &[Vec<String>]) -> Result<()> {
    let invalid = |message: String| Err(Error::invalid("answers", message));
    if answers.len() != questions.len() {
        return invalid(format!("Give one list of answers for each of the {} questions.", questions.len()));
    }
    for (question, picked) in questions.iter().zip(answers) {
        let offered = |answer: &String| question.choices.iter().any(|choice| choice.label == *answer);
        if picked.is_empty() || picked.iter().any(|answer| answer.trim().is_empty()) {
            return invalid(format!("“{}” needs an answer.", question.text));
        } else if picked.len() > 1 && !question.multiple {
            return invalid(format!("“{}” takes one answer.", question.text));
        } else if !question.free_text && !picked.iter().all(offered) {
            return invalid(format!("“{}” takes only the choices offered.", question.text));
        }
    }
    Ok(())
}

impl Answer {
    pub fn decided(decision: Decision) -> Self {
        Self { decision: Some(decision), ..Self::default() }
    }

    pub fn is_denial(&self) -> bool {
        self.decision == Some(Decision::Deny)
    }
}
