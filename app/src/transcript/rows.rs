//! Turns a window's entries into what a reader sees: whole messages, and tool calls with their results.

use std::collections::HashMap;

use muster_model::{Answer, Ask, EventBody, Id, Timestamp, ToolKind};

use super::window::Entry;

/// A command's lines share a row, up to this many.
const OUTPUT_LINES: i64 = 25;

/// A row's identity within its run, which holds while the row grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Seq(i64),
    Text(u32),
    Thinking(u32),
    Output(i64),
    Ending,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub run_id: Id,
    pub key: Key,
    /// The events in this row whose texts were cut short.
    pub cut: Vec<i64>,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Opening,
    Ending,
    Text(String),
    Output(String),
    Thinking {
        text: String,
        from: Timestamp,
        until: Option<Timestamp>,
    },
    Tool(Tool),
    Edit {
        path: String,
        diff: String,
    },
    /// `ask` is missing if the request came before the window.
    Answered {
        ask: Option<Ask>,
        answer: Option<Answer>,
    },
    Steered(Id),
    Notice(String),
    Error(String),
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub kind: ToolKind,
    pub name: String,
    pub summary: String,
    pub input: String,
    pub at: Timestamp,
    pub result: Option<ToolResult>,
    /// When a person or a rule answered for it, and whether that was a denial.
    pub answered: Option<(Timestamp, bool)>,
    /// Its edits have rows of their own.
    edited: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolResult {
    pub output: String,
    pub failed: bool,
    pub exit_code: Option<i32>,
    pub at: Timestamp,
}

/// `reaches_end`: nothing comes after these entries, so the last run's ending belongs here too.
pub fn rows_of(entries: &[Entry], reaches_end: bool) -> Vec<Row> {
    let mut rows = Vec::new();
    for run in entries.chunk_by(|a, b| a.first.0 == b.first.0) {
        let mut folder = Folder { run_id: run[0].first.0, ..Folder::default() };
        run.iter().for_each(|entry| folder.take(entry));
        folder.push(Key::Ending, Body::Ending);
        rows.append(&mut folder.rows);
    }
    if !reaches_end {
        rows.pop();
    }
    let failed = |tool: &Tool| tool.result.as_ref().is_some_and(|result| result.failed);
    rows.retain(|row| !matches!(&row.body, Body::Tool(tool) if tool.edited && !failed(tool)));
    rows
}

#[derive(Default)]
struct Folder<'a> {
    run_id: Id,
    rows: Vec<Row>,
    blocks: HashMap<Key, usize>,
    calls: HashMap<&'a str, usize>,
    asks: HashMap<&'a str, &'a Ask>,
}

impl<'a> Folder<'a> {
    fn take(&mut self, entry: &'a Entry) {
        let own = Key::Seq(entry.first.1);
        let Some(event) = &entry.event else {
            self.push(own, Body::Opening);
            return;
        };
        if !matches!(event.body, EventBody::Thinking { .. })
            && let Some(Row { body: Body::Thinking { until: until @ None, .. }, .. }) = self.rows.last_mut()
        {
            *until = Some(event.at);
        }
        let at = event.at;
        let index = match &event.body {
            EventBody::Text { block, text } => self.extend(Key::Text(*block), Body::Text(String::new()), text),
            EventBody::Thinking { block, text } => {
                self.extend(Key::Thinking(*block), Body::Thinking { text: String::new(), from: at, until: None }, text)
            }
            EventBody::ToolCall { call_id, kind, name, summary, input } => {
                let (name, summary, input) = (name.clone(), summary.clone(), input.clone());
                let index = self.push(
                    own,
                    Body::Tool(Tool {
                        kind: *kind,
                        name,
                        summary,
                        input,
                        at,
                        result: None,
                        answered: None,
                        edited: false,
                    }),
                );
                self.calls.insert(call_id, index);
                index
            }
            EventBody::ToolResult { call_id, output, failed, exit_code } => {
                let result = Some(ToolResult { output: output.clone(), failed: *failed, exit_code: *exit_code, at });
                if let Some((index, tool)) = self.call(call_id) {
                    tool.result = result;
                    index
                } else {
                    let (name, summary, input) = ("Result".to_owned(), "of an earlier call".to_owned(), String::new());
                    self.push(
                        own,
                        Body::Tool(Tool {
                            kind: ToolKind::Other,
                            name,
                            summary,
                            input,
                            at,
                            result,
                            answered: None,
                            edited: false,
                        }),
                    )
                }
            }
            EventBody::FileEdit { call_id, path, diff } => {
                if let Some((_, tool)) = self.call(call_id) {
                    tool.edited = tool.kind == ToolKind::Edit;
                }
                self.push(own, Body::Edit { path: path.clone(), diff: diff.clone() })
            }
            EventBody::Request { key, ask } => {
                self.asks.insert(key, ask);
                return;
            }
            EventBody::RequestClosed { key, answer } => {
                let ask = self.asks.remove(key.as_str()).cloned();
                if let Some((ask, answer)) = ask.as_ref().zip(answer.as_ref()) {
                    self.note_answer(ask, (at, answer.is_denial()));
                }
                self.push(own, Body::Answered { ask, answer: answer.clone() })
            }
            EventBody::Steered { message_id } => self.push(own, Body::Steered(*message_id)),
            EventBody::Notice { text } => self.push(own, Body::Notice(text.clone())),
            EventBody::Error { text } => self.push(own, Body::Error(text.clone())),
            EventBody::Unknown { line } => self.push(own, Body::Unknown(line.clone())),
            EventBody::Output { text } => {
                self.extend(Key::Output(event.seq / OUTPUT_LINES), Body::Output(String::new()), &format!("{text}\n"))
            }
            // The side panel shows these.
            EventBody::Plan { .. } | EventBody::Usage { .. } => return,
        };
        self.rows[index].cut.extend(event.cut.then_some(event.seq));
    }

    fn push(&mut self, key: Key, body: Body) -> usize {
        self.rows.push(Row { run_id: self.run_id, key, cut: Vec::new(), body });
        self.rows.len() - 1
    }

    fn extend(&mut self, key: Key, empty: Body, piece: &str) -> usize {
        let index = self.blocks.get(&key).copied().unwrap_or_else(|| self.push(key, empty));
        self.blocks.insert(key, index);
        if let Body::Text(text) | Body::Output(text) | Body::Thinking { text, .. } = &mut self.rows[index].body {
            text.push_str(piece);
        }
        index
    }

    /// A request does not name its call, so it goes to the latest one that is open and fits.
    fn note_answer(&mut self, ask: &Ask, answered: (Timestamp, bool)) {
        let fits = |tool: &Tool| match ask {
            Ask::Command { command, .. } => command.contains(tool.summary.trim_end_matches('…')),
            _ => tool.kind != ToolKind::Command,
        };
        let tools = self
            .rows
            .iter_mut()
            .rev()
            .filter_map(|row| if let Body::Tool(tool) = &mut row.body { Some(tool) } else { None });
        if let Some(tool) =
            tools.take_while(|tool| tool.result.is_none()).find(|tool| tool.answered.is_none() && fits(tool))
        {
            tool.answered = Some(answered);
        }
    }

    fn call(&mut self, call_id: &str) -> Option<(usize, &mut Tool)> {
        let index = *self.calls.get(call_id)?;
        match &mut self.rows[index].body {
            Body::Tool(tool) => Some((index, tool)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use muster_model::Event;

    use super::*;

    fn fold(run_id: Id, bodies: Vec<EventBody>) -> Vec<Entry> {
        let entry = |(seq, body)| Entry::of(run_id, Event { seq, at: Timestamp(seq), cut: false, body });
        (1..).zip(bodies).map(entry).collect()
    }

    fn text(block: u32, text: &str) -> EventBody {
        EventBody::Text { block, text: text.into() }
    }

    fn edit_call(call_id: &str, failed: bool) -> Vec<EventBody> {
        let (call_id, blank) = (call_id.to_owned(), String::new);
        vec![
            EventBody::ToolCall {
                call_id: call_id.clone(),
                kind: ToolKind::Edit,
                name: blank(),
                summary: blank(),
                input: blank(),
            },
            EventBody::FileEdit { call_id: call_id.clone(), path: blank(), diff: blank() },
            EventBody::ToolResult { call_id, output: blank(), failed, exit_code: None },
        ]
    }

    #[test]
    fn pieces_join_by_block_and_never_across_runs() {
        let entries = [fold(1, vec![text(0, "a"), text(1, "b"), text(0, "c")]), fold(2, vec![text(0, "d")])].concat();
        let bodies: Vec<_> = rows_of(&entries, false).into_iter().map(|row| row.body).collect();
        assert_eq!(bodies, [Body::Text("ac".into()), Body::Text("b".into()), Body::Ending, Body::Text("d".into())]);
    }

    #[test]
    fn a_diff_stands_in_for_its_call_unless_that_failed() {
        let entries = fold(1, [edit_call("a", false), edit_call("b", true)].concat());
        let keys: Vec<_> = rows_of(&entries, true).iter().map(|row| row.key).collect();
        assert_eq!(keys, [Key::Seq(2), Key::Seq(4), Key::Seq(5), Key::Ending]);
    }
}
