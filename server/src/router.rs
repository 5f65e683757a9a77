//! Every route, and the guards around them.

use std::sync::Arc;

use axum::{Json, Router, middleware::from_fn_with_state, routing::get};
use muster_engine::Engine;
use serde_json::json;
use tower_http::{CompressionLevel, compression::CompressionLayer};

use crate::{
    api, assets,
    guard::{self, Gate},
    live, pages, sign_in,
    site::Site,
};

pub fn build(engine: Engine, site: Site) -> Router {
    let gate = Gate { engine: engine.clone(), site: Arc::new(site) };
    let pages = pages::router(engine.clone(), &gate.site.base_path)
        .layer(from_fn_with_state(gate.clone(), guard::require_caller))
        .merge(assets::router())
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest));
    let signed_in = Router::new()
        .nest("/api/v1", api::router(&gate.site.base_path))
        .route("/live", get(live::upgrade))
        .with_state(engine)
        .layer(from_fn_with_state(gate.clone(), guard::require_caller));
    let public = Router::new()
        .route("/health", get(async || Json(json!({ "status": "ok" }))))
        .route("/login", get(sign_in::follow_link))
        .with_state(gate.clone());
    let routes = public.merge(signed_in).merge(pages);
    let all = match gate.site.base_path.as_str() {
        "" => routes,
        // Unlike `nest`, this also takes the base path with a closing slash.
        base_path => Router::new().nest_service(base_path, routes),
    };
    all.layer(from_fn_with_state(gate, guard::check_site))
}
