use axum::{Json, http::StatusCode};
use muster_engine::Engine;
use muster_model::{
    Changes, Comment, DiffQuery, FileDiff, Id, MergeInput, Message, NewComment, Page, Paging, Pushed, ReviewInput,
    Task, WorkspaceUse,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Empty, Reply, created, empty,
    extract::{At, Body, Call, Params},
    reply,
};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(list_changes))
        .routes(routes!(get_file_diff))
        .routes(routes!(list_comments, add_comment))
        .routes(routes!(delete_comment))
        .routes(routes!(send_review))
        .routes(routes!(merge_task, cancel_merge))
        .routes(routes!(check_task))
        .routes(routes!(resolve_conflicts))
        .routes(routes!(push_task))
        .routes(routes!(discard_task))
        .routes(routes!(trust_task))
        .routes(routes!(list_workspaces))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Since {
    /// Only what changed after `review.reviewed_commit`.
    #[serde(default)]
    since_review: bool,
}

/// The files that differ from the base branch; while the agent works, as they are now.
#[utoipa::path(get, path = "/tasks/{id}/changes", params(("id" = i64, Path), Since), responses((status = 200, body = Changes)))]
async fn list_changes(Call(engine, caller): Call, At(id): At<Id>, Params(since): Params<Since>) -> Reply<Changes> {
    reply(engine.changes(&caller, id, since.since_review).await)
}

#[utoipa::path(get, path = "/tasks/{id}/diff", params(("id" = i64, Path), DiffQuery), responses((status = 200, body = FileDiff)))]
async fn get_file_diff(
    Call(engine, caller): Call,
    At(id): At<Id>,
    Params(query): Params<DiffQuery>,
) -> Reply<FileDiff> {
    reply(engine.file_diff(&caller, id, query).await)
}

/// The line comments that have not been sent.
#[utoipa::path(get, path = "/tasks/{id}/comments", params(("id" = i64, Path)), responses((status = 200, body = Page<Comment>)))]
async fn list_comments(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Page<Comment>> {
    reply(engine.comments(&caller, id).await.map(|items| Page { items, next: None }))
}

#[utoipa::path(
    post, path = "/tasks/{id}/comments", params(("id" = i64, Path)), request_body = NewComment,
    responses((status = 201, body = Comment))
)]
async fn add_comment(Call(engine, caller): Call, At(id): At<Id>, Body(new): Body<NewComment>) -> Created<Comment> {
    created(engine.add_comment(&caller, id, new).await)
}

#[utoipa::path(
    delete, path = "/tasks/{id}/comments/{comment_id}", params(("id" = i64, Path), ("comment_id" = i64, Path)),
    responses((status = 204))
)]
async fn delete_comment(Call(engine, caller): Call, At((id, comment_id)): At<(Id, Id)>) -> Empty {
    empty(engine.delete_comment(&caller, id, comment_id).await)
}

/// Sends the line comments to the agent as one follow-up.
#[utoipa::path(
    post, path = "/tasks/{id}/review", params(("id" = i64, Path)), request_body = ReviewInput,
    responses((status = 201, body = Message))
)]
async fn send_review(Call(engine, caller): Call, At(id): At<Id>, Body(input): Body<ReviewInput>) -> Created<Message> {
    created(engine.send_review(&caller, id, input).await)
}

/// Joins the merge queue. The task is `done` once the base branch has moved; otherwise see `review.merge_error`.
#[utoipa::path(
    post, path = "/tasks/{id}/merge", params(("id" = i64, Path)), request_body = MergeInput,
    responses((status = 202, body = Task))
)]
async fn merge_task(Call(engine, caller): Call, At(id): At<Id>, Body(input): Body<MergeInput>) -> Created<Task> {
    Ok((StatusCode::ACCEPTED, Json(engine.merge_task(&caller, id, input).await?)))
}

/// Leaves the merge queue.
#[utoipa::path(delete, path = "/tasks/{id}/merge", params(("id" = i64, Path)), responses((status = 200, body = Task)))]
async fn cancel_merge(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Task> {
    reply(engine.cancel_merge(&caller, id).await)
}

/// Commits what is in the worktree and runs the check again.
#[utoipa::path(post, path = "/tasks/{id}/check", params(("id" = i64, Path)), responses((status = 200, body = Task)))]
async fn check_task(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Task> {
    reply(engine.check_task(&caller, id).await)
}

/// Has the agent resolve the files in `review.conflicts`.
#[utoipa::path(post, path = "/tasks/{id}/resolve", params(("id" = i64, Path)), responses((status = 200, body = Task)))]
async fn resolve_conflicts(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Task> {
    reply(engine.resolve_conflicts(&caller, id).await)
}

#[utoipa::path(post, path = "/tasks/{id}/push", params(("id" = i64, Path)), responses((status = 200, body = Pushed)))]
async fn push_task(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Pushed> {
    reply(engine.push_task(&caller, id).await)
}

/// Removes the worktree and its branch, with whatever they hold.
#[utoipa::path(post, path = "/tasks/{id}/discard", params(("id" = i64, Path)), responses((status = 200, body = Task)))]
async fn discard_task(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Task> {
    reply(engine.discard_task(&caller, id).await)
}

/// Accepts the files in `workspace.changed_config`, so that agents start there again.
#[utoipa::path(post, path = "/tasks/{id}/trust", params(("id" = i64, Path)), responses((status = 200, body = Task)))]
async fn trust_task(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Task> {
    reply(engine.trust_task(&caller, id).await)
}

/// The worktrees on disk, with their sizes.
#[utoipa::path(get, path = "/workspaces", params(Paging), responses((status = 200, body = Page<WorkspaceUse>)))]
async fn list_workspaces(Call(engine, caller): Call, Params(paging): Params<Paging>) -> Reply<Page<WorkspaceUse>> {
    reply(engine.workspaces(&caller, paging).await)
}
