//! Line comments, which gather until they go to the agent as one follow-up.

use muster_model::{
    Comment, Error, Id, Message, NewComment, NewMessage, Result, ReviewInput, limits, review_message, text,
};
use sea_orm::{ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, Set};

use super::{actions::seen_commit, save};
use crate::{
    Caller, Engine,
    store::entities::comments,
    tasks::{readable, writable},
};

const TEXT_BYTES: usize = 8 * 1024;
const QUOTE_CHARS: usize = 300;
const PATH_BYTES: usize = 1024;

fn view(comment: comments::Model) -> Comment {
    let comments::Model { id, path, side, line, quote, text, created_at, .. } = comment;
    Comment { id, path, side, line: line as u32, quote, text, created_at }
}

/// In the order of the files.
pub async fn of_task(db: &impl ConnectionTrait, task_id: Id) -> Result<Vec<Comment>> {
    use comments::Column::{Id, Line, Path, TaskId};

    let query =
        comments::Entity::find().filter(TaskId.eq(task_id)).order_by_asc(Path).order_by_asc(Line).order_by_asc(Id);
    Ok(query.all(db).await?.into_iter().map(view).collect())
}

impl Engine {
    pub async fn comments(&self, caller: &Caller, task_id: Id) -> Result<Vec<Comment>> {
        readable(self.0.db.read(), caller, task_id).await?;
        of_task(self.0.db.read(), task_id).await
    }

    pub async fn add_comment(&self, caller: &Caller, task_id: Id, new: NewComment) -> Result<Comment> {
        text::required("path", text::paragraphs("path", &new.path, PATH_BYTES)?, "Say which file.")?;
        let comment = comments::ActiveModel {
            task_id: Set(task_id),
            side: Set(new.side),
            line: Set(crate::settings::within("line", new.line, 1..=u32::MAX)?.into()),
            quote: Set(text::headline(&new.quote.replace('\0', " "), QUOTE_CHARS)),
            text: Set(text::required("text", text::paragraphs("text", &new.text, TEXT_BYTES)?, "Write a comment.")?),
            path: Set(new.path),
            created_by: Set(caller.user_id),
            created_at: Set(self.now()),
            ..Default::default()
        };
        let txn = self.0.db.write().await?;
        writable(&txn, caller, task_id).await?;
        if of_task(&txn, task_id).await?.len() as u64 >= limits::COMMENTS {
            return Err(Error::conflict(format!(
                "A review takes up to {} comments. Send these first.",
                limits::COMMENTS
            )));
        }
        let comment = comment.insert(&txn).await?;
        self.commit_by(txn, caller, "add_comment", comment.id).await?;
        Ok(view(comment))
    }

    pub async fn delete_comment(&self, caller: &Caller, task_id: Id, id: Id) -> Result<()> {
        let txn = self.0.db.write().await?;
        writable(&txn, caller, task_id).await?;
        if comments::Entity::delete_by_id(id)
            .filter(comments::Column::TaskId.eq(task_id))
            .exec(&txn)
            .await?
            .rows_affected
            == 0
        {
            return Err(Error::not_found("comment"));
        }
        self.commit_by(txn, caller, "delete_comment", id).await
    }

    pub async fn send_review(&self, caller: &Caller, task_id: Id, input: ReviewInput) -> Result<Message> {
        let summary = text::paragraphs("text", &input.text, limits::ROLE_BYTES)?;
        let txn = self.0.db.write().await?;
        let (mut task, comments) = (writable(&txn, caller, task_id).await?, of_task(&txn, task_id).await?);
        if summary.is_empty() && comments.is_empty() {
            return Err(Error::invalid("text", "Write something here, or comment on a line first."));
        }
        // Comments on an older commit are still worth sending; what came after it then stays unreviewed.
        match seen_commit(&task.review.0, input.commit.as_deref()) {
            Ok(commit) => task.review.0.reviewed_commit = commit,
            Err(_) => {
                task.review.0.reviewed_commit = task.review.0.reviewed_commit.take().or(task.review.0.fork.clone())
            }
        }
        save(&txn, task_id, &task.review.0).await?;
        comments::Entity::delete_many().filter(comments::Column::TaskId.eq(task_id)).exec(&txn).await?;
        let message = NewMessage { text: review_message(&summary, &comments), attachment_ids: Vec::new() };
        self.post_message(txn, caller, task, message).await
    }
}
