//! People and their tokens.

use crate::{Id, Timestamp};

named! {
    pub enum Role { Admin, Member, Viewer }

    pub enum TokenKind {
        /// A one-time sign-in link.
        Link,
        /// A browser's sign-in.
        Session,
        Api,
    }
}

wire! {
    pub struct ApiToken {
        pub id: Id,
        pub name: String,
        pub created_at: Timestamp,
        pub used_at: Option<Timestamp>,
    }

    pub struct CreatedToken {
        pub token: ApiToken,
        /// Shown this once; only its hash is stored.
        pub secret: String,
    }
}
