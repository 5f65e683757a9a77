//! Reading requests, with errors that name the field at fault.

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Path, Request},
    http::request::Parts,
};
use muster_engine::{Caller, Engine};
use muster_model::{Error, ErrorCode, limits, text};
use serde::de::DeserializeOwned;

use crate::problem::Problem;

/// The engine, and who is calling it.
pub struct Call(pub Engine, pub Caller);

/// JSON, whatever the content type says.
pub struct Body<T>(pub T);

pub struct Params<T>(pub T);

/// The ids in the path.
pub struct At<T>(pub T);

impl FromRequestParts<Engine> for Call {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Result<Self, Problem> {
        let caller = parts
            .extensions
            .remove()
            .ok_or_else(|| Error::new(ErrorCode::Unauthenticated, "You are not signed in."))?;
        Ok(Self(engine.clone(), caller))
    }
}

pub async fn bytes(request: Request, limit: usize) -> Result<Bytes, Error> {
    let too_large = |_| Error::new(ErrorCode::TooLarge, format!("This is over the limit of {} MiB.", limit >> 20));
    axum::body::to_bytes(request.into_body(), limit).await.map_err(too_large)
}

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let bytes = bytes(request, limits::BODY_BYTES).await?;
        // Windows tools save JSON with a byte-order mark.
        let mut json =
            serde_json::Deserializer::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
        let value = serde_path_to_error::deserialize(&mut json).map_err(malformed)?;
        json.end().map_err(|error| Error::new(ErrorCode::Invalid, format!("The body is not JSON: {error}.")))?;
        Ok(Self(value))
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        Ok(Self(serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(malformed)?))
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for At<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Path(ids) = Path::from_request_parts(parts, state)
            .await
            .map_err(|_| Error::invalid("id", "An id is a whole number."))?;
        Ok(Self(ids))
    }
}

fn malformed<E: std::fmt::Display>(error: serde_path_to_error::Error<E>) -> Error {
    let cause = text::headline(&error.inner().to_string(), 300);
    // Serde names a missing field only in its message.
    let missing = cause.strip_prefix("missing field `").and_then(|rest| rest.split('`').next());
    let field = match error.path().iter().next() {
        Some(serde_path_to_error::Segment::Map { key }) => Some(text::headline(key, 100)),
        _ => missing.map(str::to_owned),
    };
    Error { code: ErrorCode::Invalid, message: format!("The request is malformed: {cause}."), field }
}
