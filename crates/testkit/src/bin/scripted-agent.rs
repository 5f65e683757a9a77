//! A fast stand-in for Claude Code, for load and faults. It speaks stream-json and plays the steps in its prompt,
//! one a line; other lines are ignored.
//!
//! | Step | Effect |
//! |---|---|
//! | `say: TEXT`, `think: TEXT` | Streams the text, with `\n` as a line break. The last `say` is the result |
//! | `flood: COUNT [PER_SECOND] [deltas, messages or tools]` | 300-byte lines, each `NUMBER UNIX_NANOS padding` |
//! | `run: COMMAND` | Asks permission, runs nothing, and says `allowed` or `denied` |
//! | `ask: QUESTION \| CHOICE \| CHOICE` | Asks, and says the answer |
//! | `write: PATH \| TEXT` | Writes the file and reports the edit |
//! | `plan: STEP \| STEP` | Reports a plan whose first step is under way |
//! | `shell: COMMAND` | Runs it unasked, on this program's own standard output |
//! | `wait: PATH`, `sleep: MILLIS`, `stall` | Waits for a file, for a time, or for ever |
//! | `hear` | Waits for a message in mid-turn, and says `heard TEXT` |
//! | `deaf` | Takes no message and no interrupt from here on |
//! | `report` | Says the prompt, the number of images and whether it was resumed, as JSON |
//! | `fail: STATUS [TEXT]` | Ends with an API error inside a "success" result |
//! | `exit: CODE` | Exits in mid-turn |
//! | `once: PATH \| STEP` | Plays the step unless the file exists, and makes the file |
//!
//! With `SCRIPTED_FORGETS` set, it refuses every resume id.

use std::{
    fs,
    io::{self, BufRead, BufWriter, Stdout, Write},
    path::Path,
    process,
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

const FLOOD_LINE_BYTES: usize = 300;

struct Agent {
    out: BufWriter<Stdout>,
    input: Receiver<Value>,
    report: Value,
    result: String,
    heard: Vec<String>,
    calls: u32,
    deaf: bool,
}

fn main() -> Result<()> {
    let resumed = std::env::args().find_map(|arg| arg.strip_prefix("--resume=").map(str::to_owned));
    let (sender, input) = mpsc::channel();
    thread::spawn(move || {
        let mut lines =
            io::stdin().lock().lines().map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok());
        lines.try_for_each(|line| sender.send(line))
    });
    let out = BufWriter::new(io::stdout());
    let mut agent =
        Agent { out, input, report: Value::Null, result: String::new(), heard: Vec::new(), calls: 0, deaf: false };

    let message = loop {
        let Ok(line) = agent.input.recv() else { return Ok(()) };
        if line["type"] == "user" {
            break line;
        }
        let response = json!({"models": [{"value": "scripted"}], "account": {"apiKeySource": "ANTHROPIC_API_KEY"}});
        let response = json!({"subtype": "success", "request_id": line["request_id"], "response": response});
        agent.print(json!({"type": "control_response", "response": response}))?;
    };
    if let Some(id) = resumed.as_ref().filter(|_| std::env::var_os("SCRIPTED_FORGETS").is_some()) {
        eprintln!("No conversation found with session ID: {id}");
        process::exit(1);
    }
    let (prompt, images) = contents(&message);
    agent.report = json!({"prompt": prompt, "images": images, "resumed": resumed.is_some()});
    let session = resumed.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    agent.print(json!({"type": "system", "subtype": "init", "session_id": session}))?;
    for line in prompt.lines() {
        agent.play(line)?;
    }
    let result = std::mem::take(&mut agent.result);
    agent.finish(json!({"is_error": false, "result": result}))
}

fn contents(message: &Value) -> (String, usize) {
    match &message["message"]["content"] {
        Value::Array(blocks) => (
            blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
            blocks.iter().filter(|block| block["type"] == "image").count(),
        ),
        text => (text.as_str().unwrap_or_default().to_owned(), 0),
    }
}

impl Agent {
    fn play(&mut self, line: &str) -> Result<()> {
        let (verb, rest) = line.trim_start().split_once(": ").unwrap_or((line.trim(), ""));
        let (first, second) = rest.split_once(" | ").unwrap_or((rest, ""));
        match verb {
            "say" => self.say(&rest.replace("\\n", "\n")),
            "think" => self.stream("thinking", rest),
            "flood" => self.flood(rest),
            "run" => {
                let allowed = self.call("Bash", json!({"command": rest}), true)?["behavior"] == "allow";
                self.tool_result(if allowed { "ok" } else { "Denied." }, !allowed, Value::Null)?;
                self.say(if allowed { "allowed" } else { "denied" })
            }
            "ask" => {
                let options: Vec<_> =
                    second.split(" | ").map(|label| json!({"label": label, "description": ""})).collect();
                let answer = self.call(
                    "AskUserQuestion",
                    json!({"questions": [{"question": first, "options": options}]}),
                    true,
                )?;
                self.tool_result("Answered.", false, Value::Null)?;
                self.say(answer["updatedInput"]["answers"][first].as_str().unwrap_or("no answer"))
            }
            "write" => {
                let path = std::path::absolute(first)?;
                self.call("Write", json!({"file_path": path, "content": second}), false)?;
                fs::create_dir_all(path.parent().context("a file has a folder")?)?;
                fs::write(&path, second)?;
                self.tool_result(
                    "Written.",
                    false,
                    json!({"type": "create", "filePath": path, "content": second, "structuredPatch": []}),
                )
            }
            "plan" => {
                let step = |(index, text)| json!({"content": text, "status": if index == 0 { "in_progress" } else { "pending" }});
                self.call(
                    "TodoWrite",
                    json!({"todos": rest.split(" | ").enumerate().map(step).collect::<Vec<_>>()}),
                    false,
                )
                .map(drop)
            }
            "shell" => {
                Ok(process::Command::new("sh").args(["-c", rest]).stdin(process::Stdio::null()).status().map(drop)?)
            }
            "wait" => self.listen_until(|_| Path::new(rest).exists()),
            "sleep" => {
                let until = Instant::now() + Duration::from_millis(rest.parse()?);
                self.listen_until(|_| Instant::now() >= until)
            }
            "stall" => self.listen_until(|_| false),
            "hear" => {
                self.listen_until(|agent| !agent.heard.is_empty())?;
                let heard = std::mem::take(&mut self.heard).join(" + ");
                self.say(&format!("heard {heard}"))
            }
            "deaf" => {
                self.deaf = true;
                Ok(())
            }
            "report" => self.say_whole(&self.report.to_string()),
            "fail" => {
                let status: u16 = rest.split(' ').next().unwrap_or_default().parse()?;
                let result = format!("API Error: {rest}");
                self.finish(json!({"is_error": true, "terminal_reason": "api_error", "api_error_status": status, "result": result}))
            }
            "exit" => process::exit(rest.parse()?),
            "once" if fs::File::create_new(first).is_ok() => self.play(second),
            _ => Ok(()),
        }
    }

    fn print(&mut self, line: Value) -> Result<()> {
        writeln!(self.out, "{line}")?;
        Ok(self.out.flush()?)
    }

    fn stream(&mut self, kind: &str, text: &str) -> Result<()> {
        self.print(json!({"type": "stream_event", "event": {"type": "content_block_start"}}))?;
        text.split_inclusive(' ').try_for_each(|word| {
            self.print(json!({"type": "stream_event", "event": {"type": "content_block_delta", "delta": {kind: word}}}))
        })
    }

    fn say(&mut self, text: &str) -> Result<()> {
        self.stream("text", text)?;
        self.say_whole(text)
    }

    fn say_whole(&mut self, text: &str) -> Result<()> {
        self.result = text.to_owned();
        self.print(json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}))
    }

    fn flood(&mut self, arguments: &str) -> Result<()> {
        let mut numbers = arguments.split(' ').filter_map(|word| word.parse::<u32>().ok());
        let (count, per_second) = (numbers.next().context("flood needs a count")?, numbers.next());
        let (before, after) = match arguments.rsplit(' ').next() {
            Some("deltas") => {
                (r#"{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":""#, r#""}}}"#)
            }
            Some("tools") => (
                r#"{"type":"assistant","message":{"content":[{"type":"tool_use","id":"flood","name":"Bash","input":{"command":""#,
                r#""}}]}}"#,
            ),
            _ => (r#"{"type":"assistant","message":{"content":[{"type":"text","text":""#, r#""}]}}"#),
        };
        let padding =
            "lorem ipsum ".repeat(FLOOD_LINE_BYTES)[..FLOOD_LINE_BYTES - before.len() - after.len() - 27].to_owned();
        self.result = "Flooded.".into();
        let start = Instant::now();
        for number in 1..=count {
            if let Some(per_second) = per_second {
                let due = start + Duration::from_secs(number.into()) / per_second;
                self.out.flush()?;
                self.listen_until(|_| true)?;
                thread::sleep(due.saturating_duration_since(Instant::now()));
            }
            let nanos = SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos();
            writeln!(self.out, "{before}{number} {nanos} {padding}.{after}")?;
        }
        Ok(self.out.flush()?)
    }

    /// Returns the answer, if it asks.
    fn call(&mut self, name: &str, input: Value, asks: bool) -> Result<Value> {
        self.calls += 1;
        let id = format!("call-{}", self.calls);
        self.print(json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "id": id, "name": name, "input": input}]}}))?;
        if !asks {
            return Ok(Value::Null);
        }
        let request = json!({"subtype": "can_use_tool", "tool_name": name, "input": input, "tool_use_id": id});
        self.print(json!({"type": "control_request", "request_id": id, "request": request}))?;
        loop {
            let mut line = self.input.recv()?;
            if line["type"] == "control_response" {
                return Ok(line["response"]["response"].take());
            }
            self.take(&line)?;
        }
    }

    fn tool_result(&mut self, text: &str, failed: bool, details: Value) -> Result<()> {
        let block = json!({"type": "tool_result", "tool_use_id": format!("call-{}", self.calls), "content": text, "is_error": failed});
        self.print(json!({"type": "user", "message": {"content": [block]}, "tool_use_result": details}))
    }

    fn listen_until(&mut self, done: impl Fn(&Self) -> bool) -> Result<()> {
        loop {
            while let Ok(line) = self.input.try_recv() {
                self.take(&line)?;
            }
            if done(self) {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(5));
        }
    }

    /// An interrupt, or a message in mid-turn.
    fn take(&mut self, line: &Value) -> Result<()> {
        if line["type"] == "user" {
            let state = if self.deaf { "cancelled" } else { "started" };
            self.heard.push(contents(line).0);
            self.print(json!({"type": "command_lifecycle", "command_uuid": line["uuid"], "state": state}))?;
        } else if line["request"]["subtype"] == "interrupt" && !self.deaf {
            self.finish(
                json!({"subtype": "error_during_execution", "is_error": true, "terminal_reason": "aborted_tools"}),
            )?;
        }
        Ok(())
    }

    /// Prints the result, and stays until standard input closes, as the real CLI does.
    fn finish(&mut self, fields: Value) -> Result<()> {
        let mut result = json!({"type": "result", "subtype": "success", "total_cost_usd": 0.01});
        result["usage"] = json!({"input_tokens": 100, "output_tokens": 20});
        for (name, value) in fields.as_object().into_iter().flatten() {
            result[name] = value.clone();
        }
        self.print(result)?;
        for line in self.input.iter().filter(|line| line["type"] == "user") {
            writeln!(
                self.out,
                "{}",
                json!({"type": "command_lifecycle", "command_uuid": line["uuid"], "state": "cancelled"})
            )?;
            self.out.flush()?;
        }
        process::exit(0)
    }
}
