//! From an agent's last word to the base branch: checks, review and the merge queue.

mod actions;
mod changes;
mod checks;
mod comments;
mod merge_queue;

pub use comments::of_task as comments_of;
use muster_machine::git::Sealed;
use muster_model::{Id, Result, Review};
use sea_orm::{ConnectionTrait, Set};

use crate::{
    store::{Stored, entities::tasks},
    tasks::change,
};

pub async fn save(db: &impl ConnectionTrait, task_id: Id, review: &Review) -> Result<()> {
    change(db, task_id, tasks::ActiveModel { review: Set(Stored(review.clone())), ..Default::default() }).await
}

/// Takes in what is now on the task's branch.
pub fn absorb(review: &mut Review, sealed: Sealed) {
    if review.merged_commit.is_some() && sealed.size.files == 0 {
        return;
    } else if review.merged_commit.is_some() || review.discarded {
        *review = Review::default();
    }
    if review.commit.as_ref() != Some(&sealed.commit) {
        (review.check, review.merge_error) = (None, None);
    }
    let Sealed { commit, fork, fork_moved, size, flagged, conflicts } = sealed;
    review.needs_look |= fork_moved || !conflicts.is_empty();
    *review = Review { commit: Some(commit), fork: Some(fork), size, flagged, conflicts, ..std::mem::take(review) };
}
