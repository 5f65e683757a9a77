//! The one error that callers see, through every interface.

named! {
    pub enum ErrorCode {
        /// Bad input; `field` says where.
        Invalid,
        Unauthenticated,
        Forbidden,
        NotFound,
        /// The thing exists, but its state does not allow this.
        Conflict,
        TooLarge,
        /// Our fault or the database's. The cause is in the server's log.
        Internal,
    }
}

wire! {
    #[derive(thiserror::Error)]
    #[error("{message}")]
    pub struct Error {
        pub code: ErrorCode,
        /// A sentence for a person: the cause and, where there is one, the next step.
        pub message: String,
        pub field: Option<String>,
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), field: None }
    }

    pub fn invalid(field: &str, message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Invalid, message).at(field)
    }

    pub fn not_found(noun: &str) -> Self {
        Self::new(ErrorCode::NotFound, format!("There is no such {noun}. It may have been deleted."))
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Conflict, message)
    }

    pub fn at(self, field: &str) -> Self {
        Self { field: Some(field.to_owned()), ..self }
    }
}

/// The cause goes to the log, not to the caller.
#[cfg(feature = "db")]
impl From<sea_orm::DbErr> for Error {
    fn from(error: sea_orm::DbErr) -> Self {
        tracing::error!(%error, "a database query failed");
        Self::new(ErrorCode::Internal, "The database failed. The server's log has the cause.")
    }
}

impl ErrorCode {
    pub fn http_status(self) -> u16 {
        match self {
            Self::Invalid => 400,
            Self::Unauthenticated => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::Internal => 500,
        }
    }
}
