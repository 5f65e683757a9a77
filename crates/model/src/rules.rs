//! Allow rules: which shell commands run without asking.
//!
//! A rule is a plain command, matched word for word, and may end in ` *` to take any further arguments.
//! Whatever a shell would do more with than split into words never matches: the person is asked instead.

use crate::limits;

/// The words of a command in which the shell would expand, redirect or chain nothing.
fn plain_words(command: &str) -> Option<Vec<String>> {
    let mut quote = None;
    for character in command.trim().chars() {
        match (quote, character) {
            (_, control) if control.is_control() && control != '\t' => return None,
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), close) if open == close => quote = None,
            (Some('"'), '$' | '`' | '\\' | '!') => return None,
            (Some(_), _) => {}
            (None, plain) if plain.is_alphanumeric() || " \t-_./:=,+@%".contains(plain) => {}
            (None, _) => return None,
        }
    }
    shlex::split(command.trim()).filter(|words| !words.is_empty())
}

fn parse(rule: &str) -> Option<(Vec<String>, bool)> {
    let rule = rule.trim();
    let prefix = rule.strip_suffix(" *");
    Some((plain_words(prefix.unwrap_or(rule))?, prefix.is_some()))
}

pub fn is_valid(rule: &str) -> bool {
    rule.chars().count() <= limits::RULE_CHARS && parse(rule).is_some()
}

/// The rule that allows this command and no other.
pub fn exact(command: &str) -> Option<String> {
    (plain_words(command).is_some() && is_valid(command)).then(|| command.trim().to_owned())
}

pub fn allows<'a>(rules: impl IntoIterator<Item = &'a String>, command: &str) -> bool {
    plain_words(command).is_some_and(|words| {
        rules
            .into_iter()
            .filter_map(|rule| parse(rule))
            .any(|(rule, open)| if open { words.starts_with(&rule) } else { words == rule })
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn allowed(rule: &str, command: &str) -> bool {
        allows([&rule.to_owned()], command)
    }

    #[test]
    fn a_rule_matches_whole_words() {
        assert!(allowed("cargo test", "  cargo   'test'\r\n"));
        assert!(!allowed("cargo test", "cargo test --all"));
        assert!(allowed("cargo test *", "cargo test"));
        assert!(allowed("cargo test *", "cargo test -p 'a; b' größe"));
        assert!(!allowed("cargo test *", "cargo testify"));
        assert!(!allowed("cargo test *", "PATH=. cargo test"));
    }

    #[test]
    fn a_rule_never_allows_a_second_command() {
        let tails = [
            "; other",
            " && other",
            " | other",
            " & other",
            "\nother",
            " $(other)",
            " `other`",
            " \"$(other)\"",
            " > file",
            " <(other)",
            " # '\nother #'",
            " \\'; other; \\'",
            " $HOME",
            " *",
            " {a,b}",
            " 'open",
        ];
        for tail in tails {
            let command = format!("cargo test{tail}");
            assert!(!allowed("cargo test", &command) && !allowed("cargo test *", &command), "{command}");
            assert_eq!(exact(&command), None, "{command}");
        }
        assert!(!is_valid("*") && !is_valid(" *") && !is_valid(""));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, ..Default::default() })]

        #[test]
        fn a_real_shell_sees_the_same_words(tail in r#"([ab =.-]|'[ab;$`\\" ]{0,3}'|"[ab;$'\\ ]{0,3}"|[;$'"\\#~]){0,4}"#) {
            if let Some(words) = plain_words(&format!("x {tail}")) {
                let script = format!("printf '%s\\n' x {tail}");
                let printed = std::process::Command::new("sh").args(["-c", &script]).output()?.stdout;
                prop_assert_eq!(String::from_utf8(printed)?, words.join("\n") + "\n");
            }
        }
    }
}
