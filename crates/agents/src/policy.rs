//! What a permission level decides without a person.

use std::path::{Component, Path};

use muster_model::{Answer, Ask, Decision, Permissions, ToolKind, rules};

use crate::Setup;

/// Files and folders that make git or an agent's CLI run code, or that grant it permissions.
pub const CONFIGURATION: &[&str] = &[
    ".git",
    ".claude",
    ".mcp.json",
    ".codex",
    ".agents",
    ".kimi-code",
    ".gemini",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
];

/// Commands that only read, each with the starts of the options that would make it write or run something.
const READERS: &[(&str, &[&str])] = &[
    ("cat", &[]),
    ("cd", &[]),
    ("echo", &[]),
    ("find", &["-delete", "-exec", "-fls", "-fprint", "-ok"]),
    ("git blame", &["--ou"]),
    ("git diff", &["--ou"]),
    ("git log", &["--ou"]),
    ("git ls-files", &[]),
    ("git show", &["--ou"]),
    ("git status", &[]),
    ("grep", &[]),
    ("head", &[]),
    ("ls", &[]),
    ("pwd", &[]),
    ("rg", &["--pre", "--hostname-bin"]),
    ("tail", &[]),
    ("wc", &[]),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Deny,
    Person,
}

impl Verdict {
    pub fn answer(self) -> Option<Answer> {
        match self {
            Self::Allow => Some(Answer::decided(Decision::Allow)),
            Self::Deny => {
                Some(denial("This agent is read-only. Use plain commands that only read, and change nothing."))
            }
            Self::Person => None,
        }
    }
}

pub fn denial(message: &str) -> Answer {
    Answer { message: Some(message.to_owned()), ..Answer::decided(Decision::Deny) }
}

/// Whether an answer to a permission request lets the agent go ahead, this once.
pub fn allows(answer: &Answer) -> bool {
    answer.decision.is_some_and(|decision| decision != Decision::Deny)
}

/// The verdict on a request from a CLI that makes the edits its level allows without asking.
pub fn judge(setup: &Setup, ask: &Ask, kind: ToolKind) -> Verdict {
    match (setup.permissions, ask) {
        (_, Ask::Questions { .. } | Ask::Plan { .. }) => Verdict::Person,
        (Permissions::Full, _) => Verdict::Allow,
        (Permissions::Ask | Permissions::Edit, _) => Verdict::Person,
        (Permissions::ReadOnly, Ask::Command { command, .. }) if only_reads(command) => {
            if stays_inside(setup, command) { Verdict::Allow } else { Verdict::Person }
        }
        (Permissions::ReadOnly, Ask::Tool { .. })
            if matches!(kind, ToolKind::Read | ToolKind::Search | ToolKind::Web) =>
        {
            Verdict::Person
        }
        (Permissions::ReadOnly, _) => Verdict::Deny,
    }
}

/// The verdict on a request from a CLI that also asks about ordinary edits in the workspace.
pub fn judge_with_edits(setup: &Setup, ask: &Ask, kind: ToolKind) -> Verdict {
    match (setup.permissions, ask) {
        (Permissions::Edit, Ask::Edit { paths, .. })
            if !paths.is_empty() && paths.iter().all(|path| is_editable(setup, path)) =>
        {
            Verdict::Allow
        }
        _ => judge(setup, ask, kind),
    }
}

/// A `..` may follow a link, so no path with one counts as inside. File names may be blind to case.
fn is_editable(setup: &Setup, path: &str) -> bool {
    let ordinary = |part: Component<'_>| match part {
        Component::Normal(name) => !CONFIGURATION.iter().any(|guarded| name.eq_ignore_ascii_case(guarded)),
        _ => false,
    };
    !path.starts_with('~')
        && setup.cwd.join(path).strip_prefix(&setup.cwd).is_ok_and(|inside| inside.components().all(ordinary))
}

/// A command that will run in `folder`. Allow rules are for the workspace, so elsewhere it is worded to match none.
pub fn command_in(setup: &Setup, folder: Option<&str>, command: &str, reason: Option<&str>) -> Ask {
    let command = match folder.filter(|folder| setup.cwd.join(folder) != setup.cwd) {
        Some(folder) => format!("cd {} && {command}", shlex::try_quote(folder).unwrap_or_default()),
        None => command.to_owned(),
    };
    Ask::Command { command, reason: reason.map(str::to_owned) }
}

/// A path as the log shows it: relative if it is in the workspace.
pub fn shown_path<'a>(setup: &Setup, path: &'a str) -> &'a str {
    let inside = Path::new(path).strip_prefix(&setup.cwd).ok().and_then(Path::to_str);
    inside.filter(|inside| !inside.is_empty()).unwrap_or(path)
}

/// The folder to hide from the agent, unless that would hide its workspace.
pub fn hidden_dir(setup: &Setup) -> Option<&str> {
    setup.private_dir.as_deref().filter(|dir| !setup.cwd.starts_with(dir))?.to_str()
}

/// Whether no word of a command could name a place outside the workspace. A bare `cd` or `cd -` goes to one.
fn stays_inside(setup: &Setup, command: &str) -> bool {
    let words = shlex::split(&command.replace(['|', ';', '&'], " ; ")).unwrap_or_default();
    let leaves = |word: &String| {
        // A path may follow an option in the same word.
        let path = if word.starts_with('-') { word.trim_start_matches(|c| c != '/' && c != '.') } else { word };
        let path = Path::new(path);
        path.components().any(|part| part == Component::ParentDir)
            || (path.is_absolute() && !path.starts_with(&setup.cwd))
    };
    let goes_home = |(at, word): (usize, &String)| {
        word == "cd" && words.get(at + 1).is_none_or(|next| next == ";" || next.starts_with('-'))
    };
    !words.iter().any(leaves) && !words.iter().enumerate().any(goes_home)
}

/// Whether this is a pipeline or list of plain commands that only read.
fn only_reads(command: &str) -> bool {
    let mut quote = None;
    let parts = command.split(|character| {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), close) if open == close => quote = None,
            _ => {}
        }
        quote.is_none() && matches!(character, '|' | ';' | '&')
    });
    parts.filter(|part| !part.is_empty()).all(|part| {
        let words = shlex::split(part).unwrap_or_default();
        READERS.iter().any(|(reader, writing)| {
            rules::allows([&format!("{reader} *")], part)
                && !words.iter().any(|word| writing.iter().any(|option| word.starts_with(option)))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edit_level_covers_only_ordinary_files_in_the_workspace() {
        let setup = Setup { cwd: "/work/app".into(), ..Setup::default() };
        for path in ["a.txt", "./src/a.rs", "/work/app/.gitignore"] {
            assert!(is_editable(&setup, path), "{path}");
        }
        let others =
            ["../a", "src/../../a", "/work/app2/a", "/etc/a", "~/a", ".git/hooks/a", "sub/.Claude/a", ".mcp.json"];
        for path in others {
            assert!(!is_editable(&setup, path), "{path}");
        }
    }

    #[test]
    fn read_only_asks_before_reading_outside_the_workspace() {
        let setup = Setup { cwd: "/work/app".into(), permissions: Permissions::ReadOnly, ..Setup::default() };
        let verdict =
            |command: &str| judge(&setup, &Ask::Command { command: command.into(), reason: None }, ToolKind::Command);
        for command in ["cat src/a.rs /work/app/b", "git log a..b", "cd src && ls"] {
            assert_eq!(verdict(command), Verdict::Allow, "{command}");
        }
        for command in
            ["grep -r . /home", "cat ../a", "ls;cat '/etc/a'", "grep -f/etc/a b", "grep --file=../a b", "cd;ls", "cd -"]
        {
            assert_eq!(verdict(command), Verdict::Person, "{command}");
        }
    }

    #[test]
    fn read_only_runs_only_commands_that_cannot_write() {
        for command in ["ls -la", "grep -rnE 'a|b;c' src | head -5", "git status && git log -3", "find . -name '*.rs'"]
        {
            assert!(only_reads(command), "{command}");
        }
        let writers = [
            "touch a",
            "ls; touch a",
            "ls | tee a",
            "ls & touch a",
            "cat a > b",
            "ls &> b",
            "ls\ntouch a",
            "echo $(touch a)",
            "echo \\'; touch a; echo \\'",
            "echo \"\\\"\"; touch a",
            "find . '-delete'",
            "git diff --output=a",
            "git commit",
            "rg --pre=sh x",
            "lsof",
        ];
        for command in writers {
            assert!(!only_reads(command), "{command}");
        }
    }
}
