use axum::{
    extract::Request,
    http::header,
    response::{IntoResponse, Response},
};
use muster_engine::Engine;
use muster_model::{Attachment, Id, limits};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, created,
    extract::{self, At, Call, Params},
};
use crate::problem::Problem;

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(upload_attachment)).routes(routes!(download_attachment))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Upload {
    /// The file's name.
    name: Option<String>,
}

/// The body is a PNG, JPEG, GIF or WebP image. Name its id in a task or a message.
#[utoipa::path(
    post, path = "/attachments", params(Upload), request_body(content_type = "application/octet-stream"),
    responses((status = 201, body = Attachment))
)]
async fn upload_attachment(
    Call(engine, caller): Call,
    Params(upload): Params<Upload>,
    request: Request,
) -> Created<Attachment> {
    let data = extract::bytes(request, limits::ATTACHMENT_BYTES).await.map_err(|error| error.at("file"))?;
    created(engine.create_attachment(&caller, upload.name.as_deref().unwrap_or("image"), data.into()).await)
}

#[utoipa::path(
    get, path = "/attachments/{id}", params(("id" = i64, Path)),
    responses((status = 200, content_type = "image/*"))
)]
async fn download_attachment(Call(engine, caller): Call, At(id): At<Id>) -> Result<Response, Problem> {
    let (attachment, data) = engine.attachment(&caller, id).await?;
    let headers =
        [(header::CONTENT_TYPE, attachment.media_type), (header::CACHE_CONTROL, "private, max-age=3600".into())];
    Ok((headers, data).into_response())
}
