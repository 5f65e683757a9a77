use std::fmt::Write;

use axum::{
    body,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::{StreamExt, stream};
use muster_engine::Engine;
use muster_model::{Answer, Error, Event, Id, Page, Paging, Request, Run};
use serde_json::json;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Reply,
    extract::{At, Body, Call, Params},
    reply,
};
use crate::{live::KEEP_ALIVE, problem::Problem};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(get_run))
        .routes(routes!(list_events))
        .routes(routes!(get_event))
        .routes(routes!(stream_events))
        .routes(routes!(list_requests))
        .routes(routes!(get_request))
        .routes(routes!(answer_request))
}

#[utoipa::path(get, path = "/runs/{id}", params(("id" = i64, Path)), responses((status = 200, body = Run)))]
async fn get_run(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Run> {
    reply(engine.run(&caller, id).await)
}

/// `after` is a `seq`. A page may be shorter than `limit` when its events are large.
#[utoipa::path(
    get, path = "/runs/{id}/events", params(("id" = i64, Path), Paging),
    responses((status = 200, body = Page<Event>))
)]
async fn list_events(
    Call(engine, caller): Call,
    At(id): At<Id>,
    Params(paging): Params<Paging>,
) -> Result<Response, Problem> {
    let (lines, next) = engine.event_lines(&caller, id, paging).await?;
    let page = format!(r#"{{"items":{},"next":{}}}"#, lines.to_json_array(), json!(next));
    Ok(([(header::CONTENT_TYPE, "application/json")], page).into_response())
}

/// One event with nothing cut.
#[utoipa::path(
    get, path = "/runs/{id}/events/{seq}", params(("id" = i64, Path), ("seq" = i64, Path)),
    responses((status = 200, body = Event))
)]
async fn get_event(Call(engine, caller): Call, At((id, seq)): At<(Id, i64)>) -> Reply<Event> {
    reply(engine.event(&caller, id, seq).await)
}

/// Server-sent events: the stored ones, then the live ones, until the run has finished.
#[utoipa::path(
    get, path = "/runs/{id}/stream",
    params(
        ("id" = i64, Path),
        ("Last-Event-ID" = Option<i64>, Header, description = "The last `seq` that you have"),
        ("after" = Option<i64>, Query, description = "The same, where a header cannot be set"),
    ),
    responses(
        (status = 200, content_type = "text/event-stream", body = String, description = "Each `data` is an Event"),
        (status = 204, description = "The run has finished and you have all of it"),
    )
)]
async fn stream_events(
    Call(engine, caller): Call,
    At(id): At<Id>,
    Params(paging): Params<Paging>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let resumed = headers.get("last-event-id").map(|seq| {
        let seq = seq.to_str().ok().and_then(|seq| seq.trim().parse().ok());
        seq.ok_or_else(|| Error::invalid("Last-Event-ID", "This must be an event's seq."))
    });
    let after = resumed.transpose()?.or(paging.after).unwrap_or(0);
    let run = engine.run(&caller, id).await?;
    if run.finished_at.is_some() && after >= run.last_seq {
        // This is how an EventSource is told not to reconnect.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let frames = stream::try_unfold(engine.event_feed(&caller, id, after), async |mut feed| {
        let Ok(batch) = tokio::time::timeout(KEEP_ALIVE, feed.next()).await else {
            return Ok::<_, Error>(Some((":\n\n".to_owned(), feed)));
        };
        Ok(batch?.map(|lines| {
            let mut frames = String::new();
            for (seq, event) in lines.iter() {
                write!(frames, "id: {seq}\ndata: {event}\n\n").ok();
            }
            (frames, feed)
        }))
    });
    let frames = frames.take_until(async move { engine.revoked(&caller).await });
    let headers = [(header::CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")];
    Ok((headers, body::Body::from_stream(frames)).into_response())
}

/// The open requests, oldest first.
#[utoipa::path(get, path = "/requests", params(Paging), responses((status = 200, body = Page<Request>)))]
async fn list_requests(Call(engine, caller): Call, Params(paging): Params<Paging>) -> Reply<Page<Request>> {
    reply(engine.requests(&caller, paging).await)
}

/// One request with nothing cut.
#[utoipa::path(get, path = "/requests/{id}", params(("id" = i64, Path)), responses((status = 200, body = Request)))]
async fn get_request(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Request> {
    reply(engine.request(&caller, id).await)
}

/// The first answer wins; a later one gets 409.
#[utoipa::path(
    post, path = "/requests/{id}/answer", params(("id" = i64, Path)), request_body = Answer,
    responses((status = 200, body = Answer))
)]
async fn answer_request(Call(engine, caller): Call, At(id): At<Id>, Body(answer): Body<Answer>) -> Reply<Answer> {
    reply(engine.answer_request(&caller, id, answer.clone()).await.map(|()| answer))
}
