//! Edits as unified hunks.

use std::time::Duration;

use similar::TextDiff;

pub fn hunks(old: &str, new: &str) -> String {
    // Past the limit the diff is still right, only less minimal.
    let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(old, new);
    diff.unified_diff().missing_newline_hint(false).to_string()
}
