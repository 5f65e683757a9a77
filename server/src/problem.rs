//! Errors as RFC 9457 problem details.

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use muster_model::{Error, ErrorCode};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct Problem {
    title: String,
    status: u16,
    /// The cause and, where there is one, the next step.
    detail: String,
    code: ErrorCode,
    /// The field at fault, for bad input.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
}

impl Problem {
    pub fn with_status(status: StatusCode, error: Error) -> Self {
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        Self { title, status: status.as_u16(), detail: error.message, code: error.code, field: error.field }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::with_status(StatusCode::from_u16(error.code.http_status()).unwrap_or_default(), error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, [(header::CONTENT_TYPE, "application/problem+json")], Json(self)).into_response()
    }
}
