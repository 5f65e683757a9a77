//! Images, kept in the database.

use std::time::Duration;

use base64::{Engine as _, engine::general_purpose::STANDARD};
use muster_machine::Image;
use muster_model::{Attachment, Error, ErrorCode, Id, Result, limits, text};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait, Select, Set,
    sea_query::{Expr, SelectStatement},
};

use crate::{
    Caller, Engine,
    store::entities::{attachment_uses, attachments, tasks},
};

/// What every model API takes.
const MEDIA_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp"];
/// An upload that no task uses may still be in someone's draft.
const UNUSED_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

fn used() -> Select<attachment_uses::Entity> {
    attachment_uses::Entity::find().select_only().column(attachment_uses::Column::AttachmentId)
}

fn task_ids(which: impl sea_orm::sea_query::IntoCondition) -> SelectStatement {
    tasks::Entity::find().select_only().column(tasks::Column::Id).filter(which).into_query()
}

/// The attachment, if the caller uploaded it or can see a task that uses it.
fn visible(caller: &Caller, id: Id) -> Select<attachments::Entity> {
    let in_their_tasks = used()
        .filter(attachment_uses::Column::AttachmentId.eq(id))
        .filter(attachment_uses::Column::TaskId.in_subquery(task_ids(caller.visible(tasks::Column::ProjectId))));
    let theirs = sea_orm::Condition::any()
        .add(attachments::Column::CreatedBy.eq(caller.user_id))
        .add(Expr::exists(in_their_tasks.into_query()));
    attachments::Entity::find_by_id(id).filter(theirs)
}

/// Keeps the images for as long as the task exists.
pub async fn attach(db: &impl ConnectionTrait, caller: &Caller, task_id: Id, ids: &[Id]) -> Result<()> {
    if ids.len() > limits::ATTACHMENTS {
        return Err(Error::invalid("attachment_ids", format!("Attach up to {} images.", limits::ATTACHMENTS)));
    }
    for &id in ids {
        if visible(caller, id).select_only().column(attachments::Column::Id).into_tuple::<Id>().one(db).await?.is_none()
        {
            return Err(Error::invalid("attachment_ids", format!("Image {id} is not here. Attach it again.")));
        }
        let usage = attachment_uses::ActiveModel { attachment_id: Set(id), task_id: Set(task_id) };
        attachment_uses::Entity::insert(usage).on_conflict_do_nothing().exec_without_returning(db).await?;
    }
    Ok(())
}

pub async fn images(db: &impl ConnectionTrait, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Image>> {
    let mut images = Vec::new();
    for id in ids {
        let found = attachments::Entity::find_by_id(id).one(db).await?;
        images.extend(found.map(|image| Image { media_type: image.media_type, base64: STANDARD.encode(image.data) }));
    }
    Ok(images)
}

/// Deletes tasks, and the images that only they used.
pub async fn delete_with_tasks(db: &impl ConnectionTrait, which: Expr) -> Result<()> {
    let theirs = used().filter(attachment_uses::Column::TaskId.in_subquery(task_ids(which.clone())));
    let ids: Vec<Id> = theirs.into_tuple().all(db).await?;
    tasks::Entity::delete_many().filter(which).exec(db).await?;
    for ids in ids.chunks(limits::PAGE as usize) {
        delete_unused(db, attachments::Column::Id.is_in(ids.iter().copied())).await?;
    }
    Ok(())
}

async fn delete_unused(db: &impl ConnectionTrait, which: Expr) -> Result<()> {
    let unused = attachments::Column::Id.not_in_subquery(used().into_query());
    Ok(attachments::Entity::delete_many().filter(which).filter(unused).exec(db).await.map(drop)?)
}

impl Engine {
    pub async fn create_attachment(&self, caller: &Caller, name: &str, data: Vec<u8>) -> Result<Attachment> {
        caller.require_member()?;
        if data.len() > limits::ATTACHMENT_BYTES {
            let message = format!("An image can be up to {} MiB.", limits::ATTACHMENT_BYTES >> 20);
            return Err(Error::new(ErrorCode::TooLarge, message).at("file"));
        }
        let media_type = infer::get(&data).map(|kind| kind.mime_type()).filter(|kind| MEDIA_TYPES.contains(kind));
        let media_type =
            media_type.ok_or_else(|| Error::invalid("file", "This is not a PNG, JPEG, GIF or WebP image."))?;
        let name = text::headline(&text::line("name", name, usize::MAX)?, limits::NAME_CHARS);
        let bytes = data.len() as i64;
        let attachment = attachments::ActiveModel {
            name: Set(name.clone()),
            media_type: Set(media_type.into()),
            created_by: Set(caller.user_id),
            created_at: Set(self.now()),
            data: Set(data),
            ..Default::default()
        };
        let txn = self.0.db.write().await?;
        let stale = self.now().minus(UNUSED_LIFETIME);
        delete_unused(&txn, attachments::Column::CreatedAt.lt(stale)).await?;
        let id = attachments::Entity::insert(attachment).exec(&txn).await?.last_insert_id;
        self.commit_by(txn, caller, "create_attachment", id).await?;
        Ok(Attachment { id, name, media_type: media_type.into(), bytes })
    }

    pub async fn attachment(&self, caller: &Caller, id: Id) -> Result<(Attachment, Vec<u8>)> {
        let found = visible(caller, id).one(self.0.db.read()).await?.ok_or_else(|| Error::not_found("attachment"))?;
        Ok((
            Attachment { id, name: found.name, media_type: found.media_type, bytes: found.data.len() as i64 },
            found.data,
        ))
    }
}
