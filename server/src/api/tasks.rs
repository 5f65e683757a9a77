use muster_engine::Engine;
use muster_model::{Id, Message, NewMessage, NewTask, Page, Paging, SearchHit, Task, TaskMove, TaskPatch, TaskStatus};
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
        .routes(routes!(list_tasks, create_task))
        .routes(routes!(get_task, update_task, delete_task))
        .routes(routes!(cancel_task))
        .routes(routes!(retry_task))
        .routes(routes!(start_task))
        .routes(routes!(move_task))
        .routes(routes!(list_messages, send_message))
        .routes(routes!(withdraw_message))
        .routes(routes!(search_tasks))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    project_id: Option<i64>,
    #[param(inline)]
    status: Option<TaskStatus>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Search {
    /// Words that must all occur, or a task's number.
    q: String,
}

/// Oldest first. A page may be shorter than `limit` when its texts are long.
#[utoipa::path(get, path = "/tasks", params(Filter, Paging), responses((status = 200, body = Page<Task>)))]
async fn list_tasks(
    Call(engine, caller): Call,
    Params(filter): Params<Filter>,
    Params(paging): Params<Paging>,
) -> Reply<Page<Task>> {
    reply(engine.tasks(&caller, filter.project_id, filter.status, paging).await)
}

#[utoipa::path(post, path = "/tasks", request_body = NewTask, responses((status = 201, body = Task)))]
async fn create_task(Call(engine, caller): Call, Body(new): Body<NewTask>) -> Created<Task> {
    created(engine.create_task(&caller, new).await)
}

#[utoipa::path(get, path = "/tasks/{id}", params(("id" = i64, Path)), responses((status = 200, body = Task)))]
async fn get_task(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Task> {
    reply(engine.task(&caller, id).await)
}

#[utoipa::path(
    patch, path = "/tasks/{id}", params(("id" = i64, Path)), request_body = TaskPatch,
    responses((status = 200, body = Task))
)]
async fn update_task(Call(engine, caller): Call, At(id): At<Id>, Body(patch): Body<TaskPatch>) -> Reply<Task> {
    reply(engine.update_task(&caller, id, patch).await)
}

/// Stops its agent first.
#[utoipa::path(delete, path = "/tasks/{id}", params(("id" = i64, Path)), responses((status = 204)))]
async fn delete_task(Call(engine, caller): Call, At(id): At<Id>) -> Empty {
    empty(engine.delete_task(&caller, id).await)
}

/// The task is cancelled at once; its run gets `finished_at` when every process is gone.
#[utoipa::path(post, path = "/tasks/{id}/cancel", params(("id" = i64, Path)), responses((status = 200, body = Task)))]
async fn cancel_task(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Task> {
    reply(engine.cancel_task(&caller, id).await)
}

#[utoipa::path(post, path = "/tasks/{id}/retry", params(("id" = i64, Path)), responses((status = 200, body = Task)))]
async fn retry_task(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Task> {
    reply(engine.retry_task(&caller, id).await)
}

/// Queues a task from the backlog, and drops any start time or pause.
#[utoipa::path(post, path = "/tasks/{id}/start", params(("id" = i64, Path)), responses((status = 200, body = Task)))]
async fn start_task(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Task> {
    reply(engine.start_task(&caller, id).await)
}

#[utoipa::path(
    post, path = "/tasks/{id}/move", params(("id" = i64, Path)), request_body = TaskMove,
    responses((status = 200, body = Task))
)]
async fn move_task(Call(engine, caller): Call, At(id): At<Id>, Body(to): Body<TaskMove>) -> Reply<Task> {
    reply(engine.move_task(&caller, id, to).await)
}

#[utoipa::path(
    get, path = "/tasks/{id}/messages", params(("id" = i64, Path), Paging),
    responses((status = 200, body = Page<Message>))
)]
async fn list_messages(
    Call(engine, caller): Call,
    At(id): At<Id>,
    Params(paging): Params<Paging>,
) -> Reply<Page<Message>> {
    reply(engine.messages(&caller, id, paging).await)
}

/// A follow-up. It joins the turn in progress where the CLI can take it, and otherwise opens the next run.
#[utoipa::path(
    post, path = "/tasks/{id}/messages", params(("id" = i64, Path)), request_body = NewMessage,
    responses((status = 201, body = Message))
)]
async fn send_message(Call(engine, caller): Call, At(id): At<Id>, Body(new): Body<NewMessage>) -> Created<Message> {
    created(engine.send_message(&caller, id, new).await)
}

/// Takes back a follow-up that no agent has been given.
#[utoipa::path(
    delete, path = "/tasks/{id}/messages/{message_id}", params(("id" = i64, Path), ("message_id" = i64, Path)),
    responses((status = 204))
)]
async fn withdraw_message(Call(engine, caller): Call, At((id, message_id)): At<(Id, Id)>) -> Empty {
    empty(engine.withdraw_message(&caller, id, message_id).await)
}

/// The 30 newest tasks whose title, tags, prompt or results match.
#[utoipa::path(get, path = "/search", params(Search), responses((status = 200, body = Page<SearchHit>)))]
async fn search_tasks(Call(engine, caller): Call, Params(search): Params<Search>) -> Reply<Page<SearchHit>> {
    reply(engine.search(&caller, &search.q).await.map(|items| Page { items, next: None }))
}
