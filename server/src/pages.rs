//! The pages and their server functions. The caller is already known when a request gets here.

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    body::{Body, to_bytes},
    extract::{DefaultBodyLimit, OriginalUri, Request, State},
    http::{HeaderName, StatusCode, header},
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use leptos::{nonce::Nonce, prelude::provide_context, server_fn::error::SERVER_FN_ERROR_HEADER};
use muster_app::{Boot, Links};
use muster_engine::{Caller, Engine};
use muster_model::{Error, ErrorCode, limits};

use crate::assets;

#[derive(Clone)]
struct Site {
    engine: Engine,
    base_path: Arc<str>,
}

pub fn router(engine: Engine, base_path: &str) -> Router {
    // Leptos spawns its own work, on whichever executor was named first.
    let _ = any_spawner::Executor::init_tokio();
    Router::new()
        .route("/fn/{name}", post(server_function).layer(DefaultBodyLimit::disable()))
        .route("/", get(page))
        .route("/{*path}", get(page))
        .with_state(Site { engine, base_path: base_path.into() })
}

pub fn signed_out(base_path: &str, reason: &str) -> Response {
    let nonce = Nonce::new();
    let html = muster_app::signed_out(links(base_path), &nonce, reason);
    (StatusCode::UNAUTHORIZED, page_headers(&nonce), Html(html)).into_response()
}

async fn page(
    State(Site { engine, base_path }): State<Site>,
    Extension(caller): Extension<Caller>,
    OriginalUri(uri): OriginalUri,
    mut request: Request,
) -> Response {
    let overview = match engine.overview(&caller).await {
        Ok(overview) => overview,
        Err(error) => return (status(&error), error.message).into_response(),
    };
    let boot = Boot { base_path: base_path.to_string(), now: engine.now(), overview };
    let nonce = Nonce::new();
    let headers = page_headers(&nonce);
    // The router in the browser sees the base path, so the one here must too.
    *request.uri_mut() = uri;
    let context = move || {
        provide_context((engine.clone(), caller.clone()));
        provide_context(boot.clone());
        provide_context(nonce.clone());
    };
    let render = leptos_axum::render_app_async_with_context(context, move || muster_app::document(links(&base_path)));
    // Leptos frees a page's signals only when its body has been read to the end, so that must not hang on the client.
    let rendered = tokio::spawn(async move {
        let (parts, body) = render(request).await.into_parts();
        to_bytes(body, usize::MAX).await.map(|html| (parts, html))
    });
    match rendered.await {
        Ok(Ok((parts, html))) => (headers, Response::from_parts(parts, Body::from(html))).into_response(),
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "The page failed. The server's log has the cause.").into_response(),
    }
}

async fn server_function(State(site): State<Site>, Extension(caller): Extension<Caller>, request: Request) -> Response {
    // The limit is applied here, because Leptos would report it as an internal error.
    let (parts, body) = request.into_parts();
    let Ok(body) = to_bytes(body, limits::BODY_BYTES).await else {
        let message = format!("This is over the limit of {} MiB.", limits::BODY_BYTES >> 20);
        return refusal(Error::new(ErrorCode::TooLarge, message));
    };
    let context = move || provide_context((site.engine.clone(), caller.clone()));
    let request = Request::from_parts(parts, Body::from(body));
    let response = leptos_axum::handle_server_fns_with_context(context, request).await.into_response();
    if !response.headers().contains_key(SERVER_FN_ERROR_HEADER) {
        return response;
    }
    // Leptos answers every error with 500.
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    refusal(serde_json::from_slice(&body).unwrap_or_else(|cause| Error::new(ErrorCode::Internal, cause.to_string())))
}

fn refusal(error: Error) -> Response {
    (status(&error), Json(error)).into_response()
}

fn status(error: &Error) -> StatusCode {
    StatusCode::from_u16(error.code.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

fn links(base_path: &str) -> Links {
    Links {
        style: assets::STYLE.url(base_path),
        script: assets::SCRIPT.url(base_path),
        wasm: assets::WASM.url(base_path),
        icon: assets::ICON.url(base_path),
    }
}

fn page_headers(nonce: &Nonce) -> [(HeaderName, String); 2] {
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}' 'strict-dynamic' 'wasm-unsafe-eval'; style-src 'self'; \
         img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    );
    [(header::CONTENT_SECURITY_POLICY, policy), (header::CACHE_CONTROL, "no-store".to_owned())]
}
