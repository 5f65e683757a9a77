//! The demo's repository and tasks. Each prompt is a title and then the script that the model plays.

use muster_model::Backend;

/// The scripted model plays the steps in a failed check's output, which is how it fixes the typo.
const TEST: &str = r#"#!/bin/sh
if grep -q Godbye ./*.md; then
  echo 'Spelling: "Godbye" in FAREWELLS.md'
  echo 'edit: FAREWELLS.md | Godbye | Goodbye'
  echo 'say: The check found a typo, which I have corrected.'
  exit 1
fi
greeting=$(sh greet.sh there)
if [ "$greeting" != 'Hello, there!' ]; then
  echo "Expected 'Hello, there!' but got '$greeting'"
  exit 1
fi
echo '2 tests passed'
"#;

pub const FILES: &[(&str, &str)] = &[
    ("README.md", "# Greeter\n\nPrints a greeting.\n"),
    ("greet.sh", "#!/bin/sh\nname=$1\necho \"Hello, $name!\"\n"),
    ("test.sh", TEST),
];

/// How far a task is taken before the demo opens.
#[derive(PartialEq)]
pub enum Course {
    Backlog,
    Started,
    Merged,
}

pub struct Task {
    pub backend: Backend,
    pub tag: &'static str,
    pub course: Course,
    pub prompt: &'static str,
}

pub const TASKS: &[Task] = &[
    Task {
        backend: Backend::Claude,
        tag: "docs",
        course: Course::Merged,
        prompt: "Say how to run the greeter

read: README.md
edit: README.md | Prints a greeting. | Prints a greeting: `sh greet.sh NAME`.
say: The README now shows the command.",
    },
    Task {
        backend: Backend::Claude,
        tag: "bug",
        course: Course::Started,
        prompt: "Greet the world when no name is given

think: The name is probably used without a default. I should read the script before I change it.
plan: > Read the script | Add a default
read: greet.sh
say: `name` is empty without an argument, so I will give it a default.
edit: greet.sh | name=$1 | name=${1:-world}
run: cat greet.sh
plan: x Read the script | x Add a default
say: `greet.sh` now prints **Hello, world!** when it is given no name.",
    },
    Task {
        backend: Backend::Claude,
        tag: "feature",
        course: Course::Started,
        prompt: "List some farewells

write: FAREWELLS.md | # Farewells\\n\\n- Godbye\\n- See you\\n
read: FAREWELLS.md
say: I listed two farewells.",
    },
    Task {
        backend: Backend::Claude,
        tag: "feature",
        course: Course::Started,
        prompt: "Make the greeting less formal

read: greet.sh
edit: greet.sh | Hello, | Hi,
say: The greeting now starts with **Hi**.",
    },
    Task {
        backend: Backend::Kimi,
        tag: "docs",
        course: Course::Started,
        prompt: "Start a changelog

run: git log --oneline
write: CHANGELOG.md | # Changelog\\n\\n- Add the greeter.
say: I added `CHANGELOG.md`, with an entry for the greeter.",
    },
    Task {
        backend: Backend::Codex,
        tag: "feature",
        course: Course::Started,
        prompt: "Add a second language

run: cat greet.sh
ask: Which language should come first? | French | German | Japanese
write: LANGUAGES.md | # Languages\\n\\nEnglish is the default.
say: Thank you. I started `LANGUAGES.md`. This reply is scripted, so it is the same for every answer.",
    },
    Task {
        backend: Backend::Claude,
        tag: "test",
        course: Course::Started,
        prompt: "Run the tests

say: I need your permission to run the test script.
escalate: sh test.sh
echo",
    },
    Task {
        backend: Backend::Codex,
        tag: "chore",
        course: Course::Started,
        prompt: "See what a usage limit looks like\n\nfail: limit",
    },
    Task {
        backend: Backend::Claude,
        tag: "docs",
        course: Course::Backlog,
        prompt: "Explain the project, slowly

run: ls
slow: This project has two short scripts. The first takes a name and prints a greeting. The second checks that \
greeting. While this reply streams in, you can send a message to steer the agent, or stop it and follow up later. \
You can also close the tab: the agent carries on, and the whole log will be here when you come back.",
    },
    Task {
        backend: Backend::Kimi,
        tag: "feature",
        course: Course::Backlog,
        prompt: "Type any task of your own, and start it",
    },
];
