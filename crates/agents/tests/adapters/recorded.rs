//! What the adapters make of real CLI output. `cargo run --bin record-fixtures` records it afresh.

use std::{fs, path::Path};

use muster_agents::{Output, Setup};
use serde_json::{Value, json};

use crate::run::Run;

#[derive(Clone, Debug)]
pub struct Fixture {
    pub name: String,
    pub setup: Setup,
    pub prompt: String,
    pub inputs: Vec<Value>,
}

pub fn fixtures() -> Vec<Fixture> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        let mut lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        Fixture {
            name: path.file_stem().unwrap().to_string_lossy().into_owned(),
            setup: serde_json::from_value(lines.next().unwrap()).unwrap(),
            prompt: lines.next().unwrap()["start"].as_str().unwrap().to_owned(),
            inputs: lines.collect(),
        }
    };
    paths.iter().map(|path| read(path)).collect()
}

pub fn feed(run: &mut Run, input: &Value) {
    match input["key"].as_str() {
        Some(key) => run.answer(key, serde_json::from_value(input["answer"].clone()).unwrap()),
        None => run.hear(input["line"].clone()),
    }
}

#[test]
fn recorded_runs_read_as_before() {
    let fixtures = fixtures();
    assert_eq!(fixtures.len(), 9);
    for fixture in fixtures {
        let mut run = Run::start(&fixture.setup, &fixture.prompt);
        fixture.inputs.iter().for_each(|input| feed(&mut run, input));
        let shown = run.outputs.iter().map(|output| match output {
            Output::Send(line) => format!("send {}\n", line.replace(env!("CARGO_PKG_VERSION"), "VERSION")),
            Output::Event(event) => format!("log  {}\n", serde_json::to_string(event).unwrap()),
            Output::Session(id) => format!("session {id}\n"),
            Output::Lingering(outcome) => format!("lingering {}\n", json!(outcome)),
            Output::Finished(outcome) => format!("finished {}\n", json!(outcome)),
        });
        insta::assert_snapshot!(fixture.name, shown.collect::<String>());
    }
}
