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

/// Reads a text line by line.
pub struct Highlighter {
    parser: ParseState,
    scopes: ScopeStack,
}

impl Highlighter {
    /// `language` is a name or a file's extension.
    pub fn new(language: &str) -> Option<Self> {
        Some(Self { parser: ParseState::new(GRAMMARS.find_syntax_by_token(language)?), scopes: ScopeStack::new() })
    }

    /// The spans of a line that is given without its end.
    pub fn line(&mut self, line: &str) -> Option<Vec<Span>> {
        let mut spans = Vec::new();
        self.extend(&format!("{line}\n"), &mut spans)?;
        spans.last_mut()?.1.pop();
        Some(spans)
    }

    fn extend(&mut self, line: &str, spans: &mut Vec<Span>) -> Option<()> {
        if line.len() > LINE_BYTES {
            return None;
        }
        for (text, change) in ScopeRegionIterator::new(&self.parser.parse_line(line, &GRAMMARS).ok()?, line) {
            self.scopes.apply(change).ok()?;
            let syntax = self.scopes.as_slice().iter().rev().find_map(|scope| {
                let name = scope.build_string();
                SCOPES.iter().find(|(prefix, _)| name.starts_with(prefix)).map(|(_, syntax)| *syntax)
            });
            match spans.last_mut() {
                Some((last, joined)) if *last == syntax || text.trim().is_empty() => joined.push_str(text),
                _ if text.is_empty() => {}
                _ => spans.push((syntax, text.to_owned())),
            }
        }
        Some(())
    }
}

/// None if the language is unknown or the code too long.
pub fn spans(language: &str, code: &str) -> Option<Vec<Span>> {
    let (mut highlighter, mut spans) =
        (Highlighter::new(language).filter(|_| code.len() <= HIGHLIGHT_BYTES)?, Vec::new());
    LinesWithEndings::from(code).try_for_each(|line| highlighter.extend(line, &mut spans))?;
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
