//! Trading a one-time link for a session cookie.

use axum::{
    extract::State,
    http::{HeaderMap, Method, header},
    response::{IntoResponse, Redirect, Response},
};
use axum_extra::extract::cookie::{Cookie, SameSite};
use serde::Deserialize;

use crate::{api::Params, guard::Gate};

#[derive(Deserialize)]
pub struct Link {
    #[serde(default)]
    token: String,
}

pub fn link(site_url: &str, token: &str) -> String {
    format!("{site_url}/login?token={token}")
}

pub async fn follow_link(
    State(gate): State<Gate>,
    method: Method,
    headers: HeaderMap,
    Params(link): Params<Link>,
) -> Response {
    let home = format!("{}/", gate.site.base_path);
    // A HEAD is something looking the link over, which must not spend it.
    if method == Method::HEAD {
        return Redirect::to(&home).into_response();
    }
    match gate.engine.sign_in(&link.token).await {
        Ok(session) => {
            let path = if gate.site.base_path.is_empty() { "/" } else { &gate.site.base_path };
            let cookie =
                Cookie::build((&gate.site.cookie, session)).path(path).http_only(true).same_site(SameSite::Lax);
            // The server decides when a session ends.
            let cookie = cookie.secure(gate.site.url.starts_with("https:")).permanent();
            ([(header::SET_COOKIE, cookie.to_string())], Redirect::to(&home)).into_response()
        }
        Err(_) if gate.caller(&headers).await.is_ok() => Redirect::to(&home).into_response(),
        Err(error) => gate.turn_away(&headers, error),
    }
}
