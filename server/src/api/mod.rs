//! The REST API. Each handler only translates to and from one engine method.

mod agents;
mod attachments;
mod extract;
mod projects;
mod review;
mod runs;
mod settings;
mod tasks;

use axum::{
    Json, Router,
    http::StatusCode,
    routing::{any, get},
};
pub use extract::Params;
use muster_engine::Engine;
use muster_model::{Error, ErrorCode};
use utoipa::{
    OpenApi,
    openapi::{
        self, ContentBuilder, Ref, ResponseBuilder, Server,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::router::OpenApiRouter;

use crate::problem::Problem;

type Reply<T> = Result<Json<T>, Problem>;
type Created<T> = Result<(StatusCode, Json<T>), Problem>;
type Empty = Result<StatusCode, Problem>;

fn reply<T>(result: Result<T, Error>) -> Reply<T> {
    Ok(Json(result?))
}

fn created<T>(result: Result<T, Error>) -> Created<T> {
    Ok((StatusCode::CREATED, Json(result?)))
}

fn empty(result: Result<(), Error>) -> Empty {
    Ok(result.map(|()| StatusCode::NO_CONTENT)?)
}

#[derive(OpenApi)]
#[openapi(info(title = "Muster"), components(schemas(Problem)), security(("token" = [])))]
struct Document;

pub fn router(base_path: &str) -> Router<Engine> {
    let routes = [
        projects::routes(),
        agents::routes(),
        tasks::routes(),
        review::routes(),
        runs::routes(),
        settings::routes(),
        attachments::routes(),
    ];
    let (router, document) = routes
        .into_iter()
        .fold(OpenApiRouter::with_openapi(Document::openapi()), OpenApiRouter::merge)
        .split_for_parts();
    let document = complete(document, base_path);
    router
        .route("/openapi.json", get(async move || Json(document)))
        .route(
            "/{*unknown}",
            any(async || {
                Problem::from(Error::new(ErrorCode::NotFound, "There is no such route. See /api/v1/openapi.json."))
            }),
        )
        .method_not_allowed_fallback(async || {
            Problem::with_status(
                StatusCode::METHOD_NOT_ALLOWED,
                Error::new(ErrorCode::Invalid, "This route does not take that method."),
            )
        })
}

/// Adds what every operation shares.
fn complete(mut document: openapi::OpenApi, base_path: &str) -> openapi::OpenApi {
    let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let refusal =
        ResponseBuilder::new().description("What went wrong").content("application/problem+json", problem).build();
    let paths = std::mem::take(&mut document.paths.paths).into_iter().map(|(path, mut item)| {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), refusal.clone().into());
        }
        (format!("/api/v1{path}"), item)
    });
    document.paths.paths = paths.collect();
    document.servers = Some(vec![Server::new(if base_path.is_empty() { "/" } else { base_path })]);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    document
}
