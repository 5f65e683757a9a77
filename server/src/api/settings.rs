use muster_engine::Engine;
use muster_model::Settings;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Reply,
    extract::{Body, Call},
    reply,
};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(get_settings, replace_settings))
}

#[utoipa::path(get, path = "/settings", responses((status = 200, body = Settings)))]
async fn get_settings(Call(engine, caller): Call) -> Reply<Settings> {
    reply(engine.settings(&caller).await)
}

/// A field that is left out goes back to its default.
#[utoipa::path(put, path = "/settings", request_body = Settings, responses((status = 200, body = Settings)))]
async fn replace_settings(Call(engine, caller): Call, Body(settings): Body<Settings>) -> Reply<Settings> {
    reply(engine.update_settings(&caller, settings).await)
}
