//! Where a task's work stands, in a few words.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{CheckStatus, DiffSize, Review, TaskStatus, text};

use crate::ui::{Mark, Tone, format};

/// None where the task's status says it all.
pub fn work_mark(status: TaskStatus, review: &Review, base_branch: &str) -> Option<Mark> {
    use TaskStatus::{Cancelled, Done, Running};

    let in_review = status == TaskStatus::Review;
    Some(match (status, review.check_status()) {
        (_, Some(CheckStatus::Running)) if review.merging => Mark::working("Checking, then merging"),
        _ if review.merging => Mark::working("Merging"),
        (Running | TaskStatus::Review, Some(CheckStatus::Running)) => Mark::working("Checking"),
        (Done, _) if review.merged_commit.is_some() => Mark::new(
            Tone::Good,
            lu::LuGitMerge,
            format!("Merged into {}", review.merged_into.as_deref().unwrap_or_default()),
        ),
        (Cancelled, _) if review.discarded => Mark::new(Tone::Muted, lu::LuArchiveX, "Discarded"),
        _ if !in_review => return None,
        _ if !review.conflicts.is_empty() => {
            Mark::new(Tone::Ask, lu::LuTriangleAlert, format!("Conflicts with {base_branch}"))
        }
        (_, Some(CheckStatus::Failed)) => check_mark(review),
        _ if review.merge_error.is_some() => Mark::problem("Merge failed"),
        _ => check_mark(review),
    })
}

pub fn check_mark(review: &Review) -> Mark {
    match (review.check_status(), review.check_failures) {
        (Some(CheckStatus::Passed), _) => Mark::new(Tone::Good, lu::LuCircleCheck, "Checks passed"),
        (Some(CheckStatus::Failed), ..2) => Mark::problem("Checks failed"),
        (Some(CheckStatus::Failed), tries) => Mark::problem(format!("Checks failed, {tries} tries")),
        (Some(CheckStatus::Running), _) => Mark::working("Checking"),
        (None, _) => Mark::new(Tone::Muted, lu::LuCircleDashed, "No check"),
    }
}

pub fn short(commit: &str) -> String {
    text::head(commit, 7).to_owned()
}

pub fn line_counts(added: u64, removed: u64) -> AnyView {
    view! {
        <span class="shrink-0 whitespace-nowrap font-normal">
            <span class="text-good">{format!("+{} ", format::count(added as i64))}</span>
            <span class="text-bad">{format!("−{}", format::count(removed as i64))}</span>
        </span>
    }
    .into_any()
}

pub fn size_line(size: DiffSize) -> AnyView {
    view! {
        <span class="flex gap-2">
            {line_counts(size.added, size.removed)}
            <span class="text-muted">{format::counted(size.files as i64, "file")}</span>
        </span>
    }
    .into_any()
}

#[cfg(test)]
mod tests {
    use muster_model::Check;
    use strum::VariantArray;

    use super::*;

    #[test]
    fn only_work_that_passed_reads_as_good() {
        for status in TaskStatus::VARIANTS {
            for check in [None, Some(CheckStatus::Running), Some(CheckStatus::Failed)] {
                let review = Review { check: check.map(|status| Check { status, run_id: 1 }), ..Review::default() };
                assert!(work_mark(*status, &review, "main").is_none_or(|mark| mark.tone != Tone::Good));
            }
        }
        let check = Some(Check { status: CheckStatus::Failed, run_id: 1 });
        let mark = work_mark(TaskStatus::Review, &Review { check, check_failures: 3, ..Review::default() }, "main");
        assert_eq!(mark.unwrap().text, "Checks failed, 3 tries");
    }
}
