//! Cleaning and shortening what people type.

use crate::{Error, Result, limits};

/// The first non-blank line, cut to `max` characters.
pub fn headline(text: &str, max: usize) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    match line.char_indices().nth(max) {
        Some(_) => line.chars().take(max - 1).collect::<String>().trim_end().to_owned() + "…",
        None => line.to_owned(),
    }
}

/// The start of `text`, at most `bytes` long.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// For text that a person judges: shows what would hide or reorder part of it, and removes nothing.
pub fn reveal_hidden(text: &mut String) {
    let hidden = |c: char| {
        // Not the two joiners, which Persian and emoji need.
        let invisible =
            matches!(u32::from(c), 0x61c | 0x200b | 0x200e | 0x200f | 0x2028..=0x202e | 0x2060..=0x2069 | 0xfeff);
        invisible || (c.is_control() && c != '\n' && c != '\t')
    };
    if text.contains(hidden) {
        let shown = |c: char| if hidden(c) { c.escape_default().to_string() } else { c.into() };
        *text = text.replace("\r\n", "\n").chars().map(shown).collect();
    }
}

/// Text of several lines, without outer blanks, a byte-order mark or carriage returns before line ends.
pub fn paragraphs(field: &str, text: &str, max_bytes: usize) -> Result<String> {
    if text.len() > max_bytes {
        return Err(Error::invalid(field, format!("This is over the limit of {} KiB.", max_bytes / 1024)));
    }
    if text.contains('\0') {
        return Err(Error::invalid(field, "This holds a NUL character, so it is not text."));
    }
    Ok(text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').replace("\r\n", "\n"))
}

/// One line with single spaces; may be empty.
pub fn line(field: &str, text: &str, max_chars: usize) -> Result<String> {
    let line = paragraphs(field, text, usize::MAX)?.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() > max_chars {
        return Err(Error::invalid(field, format!("This is over the limit of {max_chars} characters.")));
    }
    Ok(line)
}

/// The same as `paragraphs`, with blank as absent.
pub fn optional(field: &str, text: Option<&str>, max_bytes: usize) -> Result<Option<String>> {
    Ok(Some(paragraphs(field, text.unwrap_or_default(), max_bytes)?).filter(|text| !text.is_empty()))
}

pub fn required(field: &str, text: String, missing: &str) -> Result<String> {
    if text.is_empty() { Err(Error::invalid(field, missing)) } else { Ok(text) }
}

pub fn tag(text: &str) -> Result<String> {
    Ok(line("tags", text.trim().trim_start_matches('#'), limits::TAG_CHARS)?.to_lowercase())
}

/// Lower-case tags, each once, in the order given.
pub fn tags(given: &[String]) -> Result<Vec<String>> {
    let mut tags = Vec::new();
    for text in given {
        let tag = tag(text)?;
        if !tag.is_empty() && !tags.contains(&tag) {
            tags.push(tag);
        }
        if tags.len() > limits::TAGS {
            return Err(Error::invalid("tags", format!("A task takes up to {} tags.", limits::TAGS)));
        }
    }
    Ok(tags)
}

/// The URL-safe form of a name; empty if the name has no ASCII letter or digit.
pub fn handle_from(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    head(&words.join("-").to_ascii_lowercase(), limits::HANDLE_CHARS).trim_end_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn typed_and_saved_forms_give_the_clean_text() {
        assert_eq!(paragraphs("prompt", "\u{feff} one\r\ntwo\r\n", 100).unwrap(), "one\ntwo");
        assert_eq!(tags(&[" #Bug".into(), "bug".into(), "".into(), "Größe".into()]).unwrap(), ["bug", "größe"]);
        assert_eq!(handle_from(" API reviewer (2) "), "api-reviewer-2");
        assert_eq!(headline("\n\n修复登录页面的错误\nmore", 5), "修复登录…");
    }

    #[test]
    fn nothing_in_a_command_stays_hidden() {
        let mut command = "ls \u{1b}]0; rm -r x \u{7}\r\u{202e}".to_owned();
        reveal_hidden(&mut command);
        assert_eq!(command, r"ls \u{1b}]0; rm -r x \u{7}\r\u{202e}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn shortening_is_bounded_and_settles(text in "\\PC{0,120}") {
            prop_assert!(headline(&text, 20).chars().count() <= 20);
            prop_assert_eq!(handle_from(&handle_from(&text)), handle_from(&text));
        }
    }
}
