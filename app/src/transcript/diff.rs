//! Unified hunks, with line numbers.

use leptos::prelude::*;

use crate::ui::format;

/// How many more lines each press of the button shows.
const MORE_LINES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Change {
    Added,
    Removed,
    Same,
    Gap,
}

/// Each line's change, number (in the old file if it was removed) and text.
fn lines(diff: &str) -> impl Iterator<Item = (Change, Option<u64>, &str)> {
    let (mut old, mut new) = (None::<u64>, None::<u64>);
    let advance = |number: &mut Option<u64>| std::mem::replace(number, number.and_then(|number| number.checked_add(1)));
    diff.lines().enumerate().filter_map(move |(index, line)| {
        let (sign, text) = line.split_at_checked(1).unwrap_or(("", line));
        Some(match sign {
            "@" => {
                let start = |sign| line.split_once(sign)?.1.split([',', ' ']).next()?.parse().ok();
                (old, new) = (start('-'), start('+'));
                (index > 0).then_some((Change::Gap, None, "⋯"))?
            }
            "\\" => return None,
            "+" => (Change::Added, advance(&mut new), text),
            "-" => (Change::Removed, advance(&mut old), text),
            _ => {
                advance(&mut old);
                (Change::Same, advance(&mut new), line.strip_prefix(' ').unwrap_or(line))
            }
        })
    })
}

/// Lines added and removed.
pub fn diff_counts(diff: &str) -> (usize, usize) {
    let count = |wanted| lines(diff).filter(|(change, ..)| *change == wanted).count();
    (count(Change::Added), count(Change::Removed))
}

/// The first `initially` lines, and a button for more.
pub fn diff_lines(diff: String, initially: usize) -> AnyView {
    let (shown, total) = (RwSignal::new(initially), lines(&diff).count());
    let line = |(change, number, text): (Change, Option<u64>, &str)| {
        let sign = match change {
            Change::Added => '+',
            Change::Removed => '−',
            Change::Same | Change::Gap => ' ',
        };
        let gutter = format!("{} {sign}", number.map(|number| number.to_string()).unwrap_or_default());
        let change: &str = change.into();
        view! {
            <div data-change=change data-gutter=gutter>
                {text.to_owned()}
            </div>
        }
    };
    let more = move || {
        let hidden = total.checked_sub(shown.get()).filter(|hidden| *hidden > 0)?;
        Some(view! {
            <button
                type="button"
                class="btn btn-quiet btn-small w-full rounded-none"
                on:click=move |_| *shown.write() += MORE_LINES
            >
                {format::counted(hidden as i64, "more line")}
            </button>
        })
    };
    view! {
        <div class="diff mono">{move || lines(&diff).take(shown.get()).map(line).collect_view()}</div>
        {more}
    }
    .into_any()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{Change::*, *};

    #[test]
    fn lines_are_numbered_in_their_own_file() {
        let diff = "@@ -41,2 +51,2 @@\n keep\n-old\n+new\n\\ No newline at end of file\n@@ -90 +99 @@\n--- dashes\n";
        let expected = [
            (Same, Some(51), "keep"),
            (Removed, Some(42), "old"),
            (Added, Some(52), "new"),
            (Gap, None, "⋯"),
            (Removed, Some(90), "-- dashes"),
        ];
        assert_eq!(lines(diff).collect::<Vec<_>>(), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_has_its_signed_lines_counted(diff in "[-+@ ,9é\\\\\n]{0,80}") {
            let signed = |sign| diff.lines().filter(|line| line.starts_with(sign)).count();
            prop_assert_eq!(diff_counts(&diff), (signed('+'), signed('-')));
        }
    }
}
