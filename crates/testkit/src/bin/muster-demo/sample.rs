//! The demo's repository and tasks. Each prompt is a title and then the script that the model plays.

use muster_model::Backend;

pub const FILES: &[(&str, &str)] = &[
    ("README.md", "# Greeter\n\nPrints a greeting.\n"),
    ("greet.sh", "#!/bin/sh\nname=$1\necho \"Hello, $name!\"\n"),
    ("test.sh", "#!/bin/sh\n[ \"$(sh greet.sh there)\" = 'Hello, there!' ] && echo '1 test passed'\n"),
];

pub struct Task {
    pub backend: Backend,
    pub tag: &'static str,
    pub backlog: bool,
    pub prompt: &'static str,
}

pub const TASKS: &[Task] = &[
    Task {
        backend: Backend::Claude,
        tag: "bug",
        backlog: false,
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
        backend: Backend::Kimi,
        tag: "docs",
        backlog: false,
        prompt: "Start a changelog

run: git log --oneline
write: CHANGELOG.md | # Changelog\\n\\n- Add the greeter.
say: I added `CHANGELOG.md`, with one entry for the only commit so far.",
    },
    Task {
        backend: Backend::Codex,
        tag: "feature",
        backlog: false,
        prompt: "Add a second language

run: cat greet.sh
ask: Which language should come first? | French | German | Japanese
write: LANGUAGES.md | # Languages\\n\\nEnglish is the default.
say: Thank you. I started `LANGUAGES.md`. This reply is scripted, so it is the same for every answer.",
    },
    Task {
        backend: Backend::Claude,
        tag: "test",
        backlog: false,
        prompt: "Run the tests

say: I need your permission to run the test script.
escalate: sh test.sh
echo",
    },
    Task {
        backend: Backend::Codex,
        tag: "chore",
        backlog: false,
        prompt: "See what a usage limit looks like\n\nfail: limit",
    },
    Task {
        backend: Backend::Claude,
        tag: "docs",
        backlog: true,
        prompt: "Explain the project, slowly

run: ls
slow: This project has two short scripts. The first takes a name and prints a greeting. The second checks that \
greeting. While this reply streams in, you can send a message to steer the agent, or stop it and follow up later. \
You can also close the tab: the agent carries on, and the whole log will be here when you come back.",
    },
    Task { backend: Backend::Kimi, tag: "feature", backlog: true, prompt: "Type any task of your own, and start it" },
];
