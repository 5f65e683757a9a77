//! Splits code into the few kinds of span that the stylesheet colours.

use std::sync::LazyLock;

use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, ScopeStack, SyntaxSet},
    util::LinesWithEndings,
};

use super::code::{HIGHLIGHT_BYTES, Span, Syntax};

/// Grammars can take very long over a minified line.
const LINE_BYTES: usize = 500;

const SCOPES: [(&str, Syntax); 8] = [
    ("comment", Syntax::Comment),
    ("string", Syntax::String),
    ("constant", Syntax::Constant),
    ("keyword.control", Syntax::Keyword),
    ("keyword.other", Syntax::Keyword),
    ("storage", Syntax::Keyword),
    ("entity.name", Syntax::Name),
    ("support", Syntax::Name),
];

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// None if the language is unknown or the code too long.
pub fn spans(language: &str, code: &str) -> Option<Vec<Span>> {
    if code.len() > HIGHLIGHT_BYTES || code.lines().any(|line| line.len() > LINE_BYTES) {
        return None;
    }
    let mut parser = ParseState::new(GRAMMARS.find_syntax_by_token(language)?);
    let mut scopes = ScopeStack::new();
    let mut spans: Vec<Span> = Vec::new();
    for line in LinesWithEndings::from(code) {
        for (text, change) in ScopeRegionIterator::new(&parser.parse_line(line, &GRAMMARS).ok()?, line) {
            scopes.apply(change).ok()?;
            let syntax = scopes.as_slice().iter().rev().find_map(|scope| {
                let name = scope.build_string();
                SCOPES.iter().find(|(prefix, _)| name.starts_with(prefix)).map(|(_, syntax)| *syntax)
            });
            match spans.last_mut() {
                Some((last, joined)) if *last == syntax || text.trim().is_empty() => joined.push_str(text),
                _ if text.is_empty() => {}
                _ => spans.push((syntax, text.to_owned())),
            }
        }
    }
    Some(spans)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_named_and_add_up_to_the_code() {
        let code = "# note\nname = \"<b>\"";
        let spans = spans("toml", code).unwrap();
        assert_eq!(spans.iter().map(|(_, text)| text.as_str()).collect::<String>(), code);
        assert_eq!(spans[0], (Some(Syntax::Comment), "# note\n".to_owned()));
        assert_eq!(spans.last(), Some(&(Some(Syntax::String), "\"<b>\"".to_owned())));
        assert_eq!(super::spans("no-such-language", code), None);
    }
}
