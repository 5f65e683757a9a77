//! Whatever a CLI prints, and whenever a person acts.

use std::collections::HashSet;

use muster_agents::{Input, Output};
use muster_model::{Answer, Backend, Decision, EventBody, Permissions};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{
    recorded::{feed, fixtures},
    run::{Run, picked, setup},
};

#[derive(Clone, Debug)]
enum Upset {
    Nothing,
    Drop,
    Repeat,
    /// Puts the value in place of the line's nth value.
    Replace(usize, Value),
    Steer,
    Answer(u8, Answer),
    Interrupt,
}

fn upset() -> impl Strategy<Value = Upset> {
    let values = [
        json!(null),
        json!(i64::MAX),
        json!(i64::MIN),
        json!(1e300),
        json!(""),
        json!("é\n\0"),
        json!([[]]),
        json!({}),
    ];
    let answers = [Answer::decided(Decision::Allow), Answer::decided(Decision::Deny), picked(&[&[], &["a"]])];
    prop_oneof![
        120 => Just(Upset::Nothing),
        2 => Just(Upset::Drop),
        6 => Just(Upset::Repeat),
        30 => (0..60usize, select(values.to_vec())).prop_map(|(nth, value)| Upset::Replace(nth, value)),
        3 => Just(Upset::Steer),
        3 => (0..4u8, select(answers.to_vec())).prop_map(|(key, answer)| Upset::Answer(key, answer)),
        1 => Just(Upset::Interrupt),
    ]
}

fn replace(value: &mut Value, nth: &mut usize, with: &Value) {
    *nth = nth.wrapping_sub(1);
    match value {
        _ if *nth == 0 => *value = with.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, nth, with)),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace(field, nth, with)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_upset_run_keeps_its_books(fixture in select(fixtures()), upsets in prop::collection::vec(upset(), 100)) {
        let mut run = Run::start(&fixture.setup, &fixture.prompt);
        for (index, (mut input, upset)) in fixture.inputs.into_iter().zip(upsets).enumerate() {
            match upset {
                Upset::Nothing => {}
                Upset::Drop => continue,
                Upset::Repeat => feed(&mut run, &input),
                Upset::Replace(mut nth, value) => replace(&mut input["line"], &mut nth, &value),
                Upset::Steer => run.steer(index as i64, "more"),
                Upset::Answer(key, answer) => run.answer(&key.to_string(), answer),
                Upset::Interrupt => run.step(Input::Interrupt),
            }
            feed(&mut run, &input);
        }
        let (mut raised, mut open, mut steered) = (HashSet::new(), HashSet::new(), HashSet::new());
        for output in run.outputs {
            match output {
                Output::Send(line) => {
                    prop_assert!(!line.contains('\n') && serde_json::from_str::<Value>(&line).is_ok());
                }
                Output::Event(EventBody::Request { key, .. }) => {
                    prop_assert!(raised.insert(key.clone()) && open.insert(key));
                }
                Output::Event(EventBody::RequestClosed { key, .. }) => prop_assert!(open.remove(&key)),
                Output::Event(EventBody::Steered { message_id }) => prop_assert!(steered.insert(message_id)),
                Output::Finished(_) => {
                    prop_assert!(open.is_empty());
                    break;
                }
                _ => {}
            }
        }
    }

    #[test]
    fn a_line_that_is_not_the_protocol_is_kept_as_it_came(line in r#"[!-~]\PC{0,40}|\{"[a-z]{0,6}":(\[\]|1|"x")\}"#) {
        for backend in [Backend::Claude, Backend::Codex, Backend::Kimi] {
            let setup = setup(backend, Permissions::Edit);
            let mut run = Run::start(&setup, "hello");
            run.step(Input::Line(&line));
            prop_assert_eq!(run.events(), [EventBody::Unknown { line: line.clone() }]);
            prop_assert_eq!(muster_agents::probe(&setup).1.step(Some(&line), &mut Vec::new()), None);
        }
    }
}
