//! What every request passes first: its host, its origin, and who sent it.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use axum_extra::extract::CookieJar;
use muster_engine::{Caller, Engine};
use muster_model::{Error, ErrorCode, TokenKind};

use crate::{pages, problem::Problem, site::Site};

/// For every response that does not set its own.
const DEFAULT_HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'; sandbox"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

#[derive(Clone)]
pub struct Gate {
    pub engine: Engine,
    pub site: Arc<Site>,
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Forwarded headers and the peer's address are never read, so they grant nothing.
pub async fn check_site(State(gate): State<Gate>, request: Request, next: Next) -> Result<Response, Problem> {
    let refuse = |message: &str| Err(Error::new(ErrorCode::Forbidden, message).into());
    let headers = request.headers();
    let host = text(headers, header::HOST).unwrap_or_default();
    if !gate.site.owns_host(host) {
        return refuse("Muster does not answer to this host name. Start it with --public-url or --allow-host.");
    }
    let changes = !request.method().is_safe();
    if changes || headers.contains_key(header::UPGRADE) {
        // Browsers always say where such a request comes from. A script has a token instead, or no cookie to misuse.
        let is_script = headers.contains_key(header::AUTHORIZATION) || !headers.contains_key(header::COOKIE);
        if !text(headers, header::ORIGIN).map_or(is_script, |origin| gate.site.owns_origin(origin, host)) {
            return refuse("This request does not come from one of Muster's own pages.");
        }
    }
    let mut response = if changes {
        // Its own task, so that a client that hangs up cannot cut a change off between its commit and its effects.
        let handled = tokio::spawn(next.run(request)).await;
        handled.map_err(|_| Error::new(ErrorCode::Internal, "The server failed. Its log has the cause."))?
    } else {
        next.run(request).await
    };
    for (name, value) in DEFAULT_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    Ok(response)
}

impl Gate {
    /// A person gets a page that says how to sign in; a program gets problem details.
    pub fn turn_away(&self, headers: &HeaderMap, error: Error) -> Response {
        let wants_page = text(headers, header::ACCEPT).is_some_and(|accepted| accepted.contains("text/html"));
        if wants_page && error.code == ErrorCode::Unauthenticated {
            return pages::signed_out(&self.site.base_path, &error.message);
        }
        Problem::from(error).into_response()
    }

    pub async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Error> {
        let bearer = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        if let Some((_, token)) = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            return self.engine.authenticate(TokenKind::Api, token).await;
        }
        match CookieJar::from_headers(headers).get(&self.site.cookie) {
            Some(session) => self.engine.authenticate(TokenKind::Session, session.value()).await,
            None => Err(Error::new(ErrorCode::Unauthenticated, "You are not signed in.")),
        }
    }
}

pub async fn require_caller(State(gate): State<Gate>, mut request: Request, next: Next) -> Response {
    match gate.caller(request.headers()).await {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(error) => gate.turn_away(request.headers(), error),
    }
}
