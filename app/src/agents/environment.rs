//! An agent's environment variables. Values go in and never come back out.

use std::collections::BTreeMap;

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::Error;

use crate::ui::{Group, focus_soon, icon};

#[derive(Clone)]
struct Variable {
    key: usize,
    name: ArcRwSignal<String>,
    value: ArcRwSignal<String>,
    stored: bool,
}

#[derive(Clone, Copy)]
pub struct Environment {
    variables: RwSignal<Vec<Variable>>,
    made: StoredValue<usize>,
}

impl Environment {
    pub fn new(stored_names: Vec<String>) -> Self {
        let environment = Self { variables: RwSignal::default(), made: StoredValue::new(0) };
        stored_names.into_iter().for_each(|name| environment.add(name, true));
        environment
    }

    fn add(self, name: String, stored: bool) {
        *self.made.write_value() += 1;
        let variable =
            Variable { key: self.made.get_value(), name: ArcRwSignal::new(name), value: Default::default(), stored };
        self.variables.write().push(variable);
    }

    /// A stored variable that was left blank keeps its value.
    pub fn read(self) -> Result<BTreeMap<String, Option<String>>, Error> {
        let mut all = BTreeMap::new();
        for Variable { name, value, stored, .. } in self.variables.get_untracked() {
            let (name, value) = (name.read_untracked().trim().to_owned(), value.get_untracked());
            let blank = name.is_empty() && value.is_empty();
            if !blank && all.insert(name.clone(), Some(value).filter(|value| !stored || !value.is_empty())).is_some() {
                return Err(Error::invalid("env", format!("{name} is listed twice.")));
            }
        }
        Ok(all)
    }

    pub fn view(self) -> AnyView {
        let row = move |Variable { key, name, value, stored }| {
            view! {
                <div class="mb-2 flex items-center gap-2">
                    <input
                        id=format!("variable-{key}")
                        class="control mono"
                        aria-label="Variable name"
                        placeholder="NAME"
                        spellcheck="false"
                        readonly=stored
                        value=name.get_untracked()
                        on:input=move |event| name.set(event_target_value(&event))
                    />
                    <input
                        class="control mono"
                        type="password"
                        autocomplete="new-password"
                        aria-label="Variable value"
                        placeholder=if stored { "Stored; type to replace" } else { "Value" }
                        on:input=move |event| value.set(event_target_value(&event))
                    />
                    <button
                        type="button"
                        class="btn btn-quiet btn-square"
                        aria-label="Remove variable"
                        on:click=move |_| self.variables.write().retain(|variable| variable.key != key)
                    >
                        {icon(lu::LuX)}
                    </button>
                </div>
            }
        };
        let add = move |_| {
            self.add(String::new(), false);
            focus_soon(format!("#variable-{}", self.made.get_value()));
        };
        view! {
            <Group
                name="env"
                label="Environment variables"
                hint="For the CLI, such as an API key. Values are encrypted and never shown again."
            >
                <For each=move || self.variables.get() key=|variable| variable.key children=row />
                <button type="button" class="btn btn-small" on:click=add>
                    {icon(lu::LuPlus)}
                    "Add variable"
                </button>
            </Group>
        }
        .into_any()
    }
}
