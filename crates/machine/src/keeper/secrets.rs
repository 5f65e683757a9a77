//! Keeping secrets and terminal codes out of the log.

use std::{collections::BTreeMap, sync::LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;

const MASK: &str = "[redacted]";
const SECRET_WORDS: &[&str] =
    &["APIKEY", "CREDENTIALS", "KEY", "PASS", "PASSWD", "PASSWORD", "PAT", "PGPASSWORD", "SECRET", "TOKEN"];
const SECRET_PREFIXES: &[&str] = &["sk-", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-"];
/// A shorter start of a secret gives nothing away, and holding it back would delay the end of ordinary sentences.
const HARMLESS_BYTES: usize = 3;

pub struct Secrets {
    values: Vec<String>,
    finder: Option<AhoCorasick>,
}

/// The end of a stream that may be the start of a secret, of which `released` bytes are already out.
#[derive(Default)]
pub struct Tail {
    text: String,
    released: usize,
}

impl Secrets {
    pub fn in_env(env: &BTreeMap<String, String>) -> Self {
        let values = env.iter().filter_map(|(name, value)| secret_in(name, value.trim())).flat_map(forms);
        let values: Vec<String> = values.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let finder = (!values.is_empty())
            .then(|| AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&values).ok())
            .flatten();
        Self { values, finder }
    }

    pub fn redact(&self, text: &mut String) {
        if let Some(finder) = self.finder.as_ref().filter(|finder| finder.is_match(text.as_str())) {
            *text = finder.replace_all(text, &vec![MASK; self.values.len()]);
        }
    }

    pub fn clean(&self, text: &mut String) {
        strip_terminal_codes(text);
        self.redact(text);
    }

    /// Cleans the next piece of a stream, holding back in `tail` what may turn out to be a secret.
    pub fn clean_piece(&self, tail: &mut Tail, mut piece: String) -> String {
        strip_terminal_codes(&mut piece);
        let Some(finder) = &self.finder else { return piece };
        let text = std::mem::take(&mut tail.text) + &piece;
        let (mut out, mut done) = (String::new(), tail.released);
        let mut open = self.open_start(&text, 0);
        for found in finder.find_iter(&text) {
            if found.start() >= open {
                break;
            }
            out += &text[done.min(found.start())..found.start()];
            out += MASK;
            done = found.end();
            if done > open {
                open = self.open_start(&text, done);
            }
        }
        let release = if text.len() - open <= HARMLESS_BYTES { text.len() } else { open.max(done) };
        out += &text[done..release];
        *tail = Tail { text: text[open..].to_owned(), released: release - open };
        out
    }

    /// What was held back, now that the stream has ended.
    pub fn release(&self, tail: Tail) -> String {
        let mut text = tail.text[tail.released..].to_owned();
        // A secret that begins a longer one is whole by now.
        if let Some(found) = self.finder.as_ref().and_then(|finder| finder.find(&tail.text)) {
            text = format!("{}{MASK}", &tail.text[tail.released.min(found.start())..found.start()])
                + &tail.text[found.end()..];
        }
        self.redact(&mut text);
        text
    }

    /// Where, from `from` on, the rest of `text` first is an unfinished secret; its length if nowhere.
    fn open_start(&self, text: &str, from: usize) -> usize {
        let starts = self.values.iter().filter_map(|secret| {
            let earliest = (text.len() + 1).saturating_sub(secret.len()).max(from);
            (earliest..text.len()).find(|&at| secret.as_bytes().starts_with(&text.as_bytes()[at..]))
        });
        starts.min().unwrap_or(text.len())
    }
}

/// Whether a variable looks like a key or token, by its name or by how its value starts.
pub fn is_credential(name: &str, value: &str) -> bool {
    name.to_ascii_uppercase().split('_').any(|word| SECRET_WORDS.contains(&word))
        || SECRET_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
}

/// Settings, paths and plain words are not secrets even under a secret's name: masking them would garble ordinary output.
fn secret_in(name: &str, value: &str) -> Option<String> {
    let in_url = url::Url::parse(value).ok().and_then(|url| url.password().map(str::to_owned));
    let is_path = value.starts_with("~/") || (value.starts_with('/') && std::path::Path::new(value).exists());
    let secret = in_url.or_else(|| (is_credential(name, value) && !is_path).then(|| value.to_owned()))?;
    let plain = secret.chars().all(char::is_alphabetic) || secret.chars().all(|c| c.is_ascii_digit());
    (secret.len() >= if plain { 16 } else { 8 }).then_some(secret)
}

/// Only whole sequences go, so that an unfinished one cannot swallow what follows it.
fn strip_terminal_codes(text: &mut String) {
    static CODES: LazyLock<Regex> = LazyLock::new(|| {
        let codes = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)|\x1b\(B|[\x00-\x08\x0b\x0e-\x1f\x7f]";
        Regex::new(codes).expect("a valid pattern")
    });
    if text.bytes().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) {
        *text = CODES.replace_all(text, "").into_owned();
    }
}

/// How a secret can show in a log: as it is, inside JSON, and line by line.
fn forms(secret: String) -> impl Iterator<Item = String> {
    let quoted = serde_json::Value::from(secret.as_str()).to_string();
    let lines: Vec<String> =
        secret.lines().filter(|line| line.len() >= 16 && !line.starts_with("-----")).map(str::to_owned).collect();
    [quoted[1..quoted.len() - 1].to_owned(), secret].into_iter().chain(lines)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn secrets(env: &[(&str, &str)]) -> Secrets {
        Secrets::in_env(&env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
    }

    fn streamed(secrets: &Secrets, text: &str, size: usize) -> String {
        let mut tail = Tail::default();
        let characters: Vec<char> = text.chars().collect();
        let out: String =
            characters.chunks(size).map(|piece| secrets.clean_piece(&mut tail, piece.iter().collect())).collect();
        out + &secrets.release(tail)
    }

    #[test]
    fn only_secrets_are_masked() {
        let secrets = secrets(&[
            ("API_KEY", "abc-123-def"),
            ("SERVICE_URL", "postgres://app:hunter-22@db/app"),
            ("DISABLE_TOKEN", "1"),
            ("DB_PASSWORD", "postgres"),
            ("MAX_TOKENS", "12345678"),
            ("KEY_FILE", "~/.ssh/id_ed25519"),
        ]);
        let mut text = "1 postgres 12345678 ~/.ssh/id_ed25519\tabc-\u{1b}[31m123-def hunter-22".to_owned();
        secrets.clean(&mut text);
        assert_eq!(text, "1 postgres 12345678 ~/.ssh/id_ed25519\t[redacted] [redacted]");
    }

    #[test]
    fn a_secret_is_masked_inside_json_and_line_by_line() {
        let secrets = secrets(&[
            ("DB_PASSWORD", r#"pa"ss\word99"#),
            ("SIGNING_KEY", "-----BEGIN-----\nMIIBVgIBADANBgkqhkiG\n-----END-----"),
        ]);
        let mut text = r#"{"password": "pa\"ss\\word99"} 2: MIIBVgIBADANBgkqhkiG"#.to_owned();
        secrets.clean(&mut text);
        assert_eq!(text, r#"{"password": "[redacted]"} 2: [redacted]"#);
    }

    #[test]
    fn an_unfinished_terminal_code_takes_nothing_with_it() {
        let mut text = "a\u{1b}]0;title\u{7}b \u{1b}] after\nthe\trest".to_owned();
        strip_terminal_codes(&mut text);
        assert_eq!(text, "ab ] after\nthe\trest");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn no_split_lets_a_secret_through_or_alters_other_text(
            text in "(sk-é1sk-2|sk-é1sk-2-long|sk-é1|sk-|-2|s|é| ){0,8}",
            size in 1..12usize,
        ) {
            let secrets = secrets(&[("A_KEY", "sk-é1sk-2"), ("B_KEY", "sk-é1sk-2-long")]);
            let out = streamed(&secrets, &text, size);
            prop_assert!(!out.contains("sk-é1sk-2") && !out.contains("long"), "{}", out);
            prop_assert_eq!(out.matches(MASK).count(), text.matches("sk-é1sk-2").count());
            if !text.contains("sk-é1sk-2") {
                prop_assert_eq!(out, text);
            }
        }
    }
}
