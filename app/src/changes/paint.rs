//! Splits a diff's lines into spans: syntax colours, with the changed words laid over them.

use muster_model::{DiffLine, FileDiff, LineKind};

use super::fetch::{Line, Stretch};
use crate::transcript::{Highlighter, Span, Syntax};

/// The rest of a stretch stays plain.
const HIGHLIGHT_BYTES: usize = 64 * 1024;

pub fn stretch(diff: FileDiff, language: Option<&str>) -> Stretch {
    // Each side is a text of its own, and a hunk does not go on from the one before.
    let fresh = || [(); 2].map(|()| language.and_then(Highlighter::new));
    let (mut sides, mut bytes) = (fresh(), 0);
    let line = |DiffLine { kind, old, new, text, changed }| {
        bytes += text.len();
        let mut colour = |side: usize| sides[side].as_mut().filter(|_| bytes <= HIGHLIGHT_BYTES)?.line(&text);
        let spans = match kind {
            LineKind::Removed => colour(0),
            LineKind::Added => colour(1),
            LineKind::Context => colour(0).and(colour(1)),
            LineKind::Note => None,
            LineKind::Hunk => {
                sides = fresh();
                None
            }
        };
        Line { kind, number: new.or(old), spans: marked(spans.unwrap_or_else(|| vec![(None, text)]), &changed) }
    };
    Stretch { lines: diff.lines.into_iter().map(line).collect(), next: diff.next, too_large: diff.too_large }
}

fn marked(spans: Vec<Span>, changed: &[[u32; 2]]) -> Vec<Span> {
    let (mut marked, mut offset) = (Vec::<Span>::new(), 0);
    for (syntax, text) in spans {
        for character in text.chars() {
            let is_changed = changed.iter().any(|&[start, end]| (start..end).contains(&offset));
            let syntax = if is_changed { Some(Syntax::Changed) } else { syntax };
            match marked.last_mut() {
                Some((last, joined)) if *last == syntax => joined.push(character),
                _ => marked.push((syntax, character.into())),
            }
            offset += character.len_utf8() as u32;
        }
    }
    marked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_is_coloured_by_itself_and_changed_words_win() {
        let line = |kind, text: &str, changed| DiffLine { kind, old: None, new: Some(1), text: text.into(), changed };
        let lines =
            vec![line(LineKind::Removed, "a = '''open", vec![]), line(LineKind::Added, "# é new", vec![[5, 8]])];
        let painted = stretch(FileDiff { lines, ..FileDiff::default() }, Some("toml"));
        assert_eq!(painted.lines[0].text(), "a = '''open");
        let expected = [(Some(Syntax::Comment), "# é ".to_owned()), (Some(Syntax::Changed), "new".to_owned())];
        assert_eq!(painted.lines[1].spans, expected);
    }
}
