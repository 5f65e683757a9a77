//! A file's patch as numbered lines, with the words that changed.

use std::time::Duration;

use muster_model::{DiffLine, FileDiff, LineKind, text};
use similar::{DiffOp, TextDiff};

const STRETCH_LINES: usize = 500;
const LINE_BYTES: usize = 2000;
/// Lines that share less than this are different lines, and marking their words would be noise.
const ALIKE: f32 = 0.4;
/// Headers that say something that the list of files does not.
const NOTES: &[&str] = &["old mode ", "new mode ", "new file mode 100755", "new file mode 120000", "Binary files "];

pub fn stretch(patch: &str, after: usize) -> FileDiff {
    let mut all = lines(patch).skip(after);
    let mut lines: Vec<DiffLine> = (all.by_ref().take(STRETCH_LINES))
        .map(|(kind, old, new, line)| {
            let kept = text::head(line, LINE_BYTES);
            let mut text = if kept.len() < line.len() { format!("{kept}…") } else { kept.to_owned() };
            text::reveal_hidden(&mut text);
            DiffLine { kind, old, new, text, changed: Vec::new() }
        })
        .collect();
    let replacements = lines.chunk_by_mut(|line, next| {
        line.kind == next.kind || (line.kind, next.kind) == (LineKind::Removed, LineKind::Added)
    });
    for replacement in replacements {
        let (removed, added) =
            replacement.split_at_mut(replacement.partition_point(|line| line.kind == LineKind::Removed));
        removed.iter_mut().zip(added).for_each(|(old, new)| mark_words(old, new));
    }
    FileDiff { lines, next: all.next().map(|_| (after + STRETCH_LINES) as u64), too_large: false }
}

fn lines(patch: &str) -> impl Iterator<Item = (LineKind, Option<u32>, Option<u32>, &str)> {
    let (mut old, mut new, mut in_hunk) = (0u32, 0u32, false);
    let count = |number: &mut u32| Some(std::mem::replace(number, number.saturating_add(1)));
    patch.lines().filter_map(move |line| match (line.as_bytes().first(), in_hunk) {
        (Some(b'@'), _) => {
            let mut starts = line.split(' ').skip(1).map(|range| range.get(1..)?.split(',').next()?.parse().ok());
            (old, new, in_hunk) = (starts.next()??, starts.next()??, true);
            Some((LineKind::Hunk, None, None, line))
        }
        (Some(b'-'), true) => Some((LineKind::Removed, count(&mut old), None, &line[1..])),
        (Some(b'+'), true) => Some((LineKind::Added, None, count(&mut new), &line[1..])),
        // Git can be set to print a blank line of context without its space.
        (Some(b' ') | None, true) => {
            Some((LineKind::Context, count(&mut old), count(&mut new), line.get(1..).unwrap_or_default()))
        }
        (Some(b'\\'), true) => Some((LineKind::Note, None, None, line[1..].trim())),
        _ => {
            in_hunk = false;
            NOTES.iter().any(|note| line.starts_with(note)).then_some((LineKind::Note, None, None, line))
        }
    })
}

/// Names and numbers are words, and every other character stands alone.
fn words(line: &str) -> Vec<&str> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut rest = line;
    let next = || {
        let first = rest.chars().next()?;
        let length = if in_word(first) { rest.find(|c| !in_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let word;
        (word, rest) = rest.split_at(length);
        Some(word)
    };
    std::iter::from_fn(next).collect()
}

fn mark_words(old: &mut DiffLine, new: &mut DiffLine) {
    let (old_words, new_words) = (words(&old.text), words(&new.text));
    let diff = TextDiff::configure().timeout(Duration::from_millis(2)).diff_slices(&old_words, &new_words);
    if diff.ratio() < ALIKE {
        return;
    }
    let span = |words: &[&str], range: std::ops::Range<usize>| {
        (!range.is_empty())
            .then(|| [range.start, range.end].map(|end| words[..end].iter().map(|word| word.len() as u32).sum()))
    };
    let edits = diff.ops().iter().filter(|op| !matches!(op, DiffOp::Equal { .. }));
    old.changed = edits.clone().filter_map(|op| span(&old_words, op.old_range())).collect();
    new.changed = edits.filter_map(|op| span(&new_words, op.new_range())).collect();
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn only_the_words_that_differ_are_marked() {
        let diff = stretch("--- a/x\n+++ b/x\n@@ -7 +9 @@ fn f\n-let größe = old(1);\n+let größe = new(1);\n", 0);
        let marked: Vec<_> = (diff.lines.iter())
            .flat_map(|line| {
                line.changed.iter().map(|[start, end]| (line.old, line.new, &line.text[*start as usize..*end as usize]))
            })
            .collect();
        assert_eq!(marked, [(Some(7), None, "old"), (None, Some(9), "new")]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, ..Default::default() })]

        #[test]
        fn every_line_has_its_number_in_its_own_file(
            old in prop::collection::vec("(-- |\\+\\+ |@@ |diff |é|a| ){0,3}", 0..400),
            new in prop::collection::vec("(-- |\\+\\+ |@@ |diff |é|a| ){0,3}", 0..400),
        ) {
            let file = |lines: &[String]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
            let (before, after) = (file(&old), file(&new));
            let patch = TextDiff::from_lines(&before, &after).unified_diff().header("a", "b").to_string();
            let (mut next, mut growth) = (Some(0), 0);
            while let Some(after) = next {
                let diff = stretch(&patch, after as usize);
                for line in &diff.lines {
                    prop_assert!(line.old.is_none_or(|number| old[number as usize - 1] == line.text));
                    prop_assert!(line.new.is_none_or(|number| new[number as usize - 1] == line.text));
                    prop_assert!(line.changed.iter().all(|[start, end]| line.text.get(*start as usize..*end as usize).is_some()));
                    growth += isize::from(line.new.is_some()) - isize::from(line.old.is_some());
                }
                next = diff.next;
            }
            prop_assert_eq!(growth, new.len() as isize - old.len() as isize);
        }
    }
}
