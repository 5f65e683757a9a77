//! Feeds an adapter, and sorts what comes out.

use muster_agents::{Driver, Input, Output, Prompt, Setup};
use muster_model::{Answer, Ask, Backend, EventBody, Id, Outcome, Permissions};
use serde_json::{Value, json};

pub struct Run {
    driver: Box<dyn Driver>,
    pub outputs: Vec<Output>,
}

pub fn setup(backend: Backend, permissions: Permissions) -> Setup {
    Setup { backend, permissions, cwd: "/work".into(), ..Setup::default() }
}

pub fn prompt(text: &str) -> Prompt {
    Prompt { text: text.to_owned(), images: Vec::new() }
}

impl Run {
    pub fn start(setup: &Setup, text: &str) -> Self {
        let mut run = Self { driver: muster_agents::driver(setup).1, outputs: Vec::new() };
        run.step(Input::Start(prompt(text)));
        run
    }

    pub fn step(&mut self, input: Input<'_>) {
        self.driver.step(input, &mut self.outputs);
    }

    pub fn hear(&mut self, line: Value) {
        self.step(Input::Line(&line.to_string()));
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.hear(json!({"method": method, "params": params}));
    }

    /// Responds to the adapter's latest call of `method`.
    pub fn respond(&mut self, method: &str, result: Value) {
        let call = self.calls(method).pop().expect(method);
        self.hear(json!({"id": call["id"], "result": result}));
    }

    pub fn steer(&mut self, message_id: Id, text: &str) {
        self.step(Input::Steer { message_id, prompt: prompt(text) });
    }

    pub fn answer(&mut self, key: &str, answer: Answer) {
        self.step(Input::Answer { key: key.to_owned(), answer });
    }

    pub fn sent(&self) -> Vec<Value> {
        let parsed = |output: &Output| match output {
            Output::Send(line) => Some(serde_json::from_str(line).unwrap()),
            _ => None,
        };
        self.outputs.iter().filter_map(parsed).collect()
    }

    pub fn last_sent(&self) -> Value {
        self.sent().pop().unwrap()
    }

    pub fn calls(&self, method: &str) -> Vec<Value> {
        self.sent().into_iter().filter(|line| line["method"] == method).collect()
    }

    pub fn events(&self) -> Vec<EventBody> {
        let events = self.outputs.iter().cloned();
        events.filter_map(|output| if let Output::Event(event) = output { Some(event) } else { None }).collect()
    }

    pub fn asks(&self) -> Vec<Ask> {
        let events = self.events().into_iter();
        events.filter_map(|event| if let EventBody::Request { ask, .. } = event { Some(ask) } else { None }).collect()
    }

    pub fn outcome(&self) -> Option<Outcome> {
        let mut outputs = self.outputs.iter().cloned();
        outputs.find_map(|output| if let Output::Finished(outcome) = output { Some(outcome) } else { None })
    }
}

pub fn succeeded(result: &str) -> Option<Outcome> {
    Some(Outcome::Succeeded { result: result.to_owned() })
}

pub fn text(block: u32, text: &str) -> EventBody {
    EventBody::Text { block, text: text.to_owned() }
}

pub fn picked(answers: &[&[&str]]) -> Answer {
    let answers = answers.iter().map(|labels| labels.iter().map(|label| label.to_string()).collect()).collect();
    Answer { answers, ..Answer::default() }
}
