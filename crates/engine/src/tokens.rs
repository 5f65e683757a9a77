//! Sign-in links, browser sessions and API tokens. Only their hashes are stored.

use std::time::Duration;

use muster_model::{ApiToken, CreatedToken, Error, ErrorCode, Id, Result, Role, Timestamp, TokenKind, limits, text};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, ModelTrait, QueryFilter, QueryOrder, Set,
};
use sha2::{Digest, Sha256};

use crate::{
    Caller, Clock, Engine, OpenError, Storage,
    store::entities::{tokens, users},
    vault,
};

const HOUR: Duration = Duration::from_secs(3600);

/// A link may wait in a log for a day. A session lasts a month from its last use.
fn lifetime(kind: TokenKind) -> Option<Duration> {
    match kind {
        TokenKind::Link => Some(24 * HOUR),
        TokenKind::Session => Some(30 * 24 * HOUR),
        TokenKind::Api => None,
    }
}

fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret.trim()))
}

async fn issue(
    db: &impl ConnectionTrait,
    user_id: Id,
    kind: TokenKind,
    name: String,
    now: Timestamp,
) -> Result<CreatedToken> {
    let secret = format!("mst_{}", vault::random_secret());
    let token = tokens::ActiveModel {
        user_id: Set(user_id),
        kind: Set(kind),
        name: Set(name),
        hash: Set(hash(&secret)),
        created_at: Set(now),
        expires_at: Set(lifetime(kind).map(|lifetime| now.plus(lifetime))),
        ..Default::default()
    };
    Ok(CreatedToken { token: view(token.insert(db).await?), secret })
}

async fn issue_to_owner(db: &impl ConnectionTrait, kind: TokenKind, now: Timestamp) -> Result<String> {
    let admins = users::Entity::find().filter(users::Column::Role.eq(Role::Admin)).order_by_asc(users::Column::Id);
    let owner = admins.one(db).await?.ok_or_else(|| Error::not_found("admin"))?;
    Ok(issue(db, owner.id, kind, "Command line".into(), now).await?.secret)
}

async fn find(db: &impl ConnectionTrait, kind: TokenKind, secret: &str, now: Timestamp) -> Result<tokens::Model> {
    let token = tokens::Entity::find().filter(tokens::Column::Hash.eq(hash(secret))).one(db).await?;
    token.filter(|token| token.kind == kind && token.expires_at.is_none_or(|expiry| expiry > now)).ok_or_else(|| {
        let message = match kind {
            TokenKind::Link => "This sign-in link has been used, or has expired.",
            TokenKind::Session => "You have been signed out.",
            TokenKind::Api => "This token is unknown or revoked. Make one with `muster token create`.",
        };
        Error::new(ErrorCode::Unauthenticated, message)
    })
}

fn view(token: tokens::Model) -> ApiToken {
    ApiToken { id: token.id, name: token.name, created_at: token.created_at, used_at: token.used_at }
}

impl Storage {
    /// A token for the first admin. Being able to open the database is the proof of the right to it.
    pub async fn owner_token(&self, kind: TokenKind) -> Result<String, OpenError> {
        if self.database_url.is_none() {
            self.prepare()?;
        }
        let now = Clock::default().now();
        Ok(issue_to_owner(self.open(now).await?.unlocked(), kind, now).await?)
    }
}

impl Engine {
    /// The same as [`Storage::owner_token`], for the process that runs this engine.
    pub async fn owner_token(&self, kind: TokenKind) -> Result<String> {
        issue_to_owner(self.0.db.unlocked(), kind, self.now()).await
    }

    /// Whether some browser is still signed in.
    pub async fn has_sessions(&self) -> Result<bool> {
        let current = tokens::Column::Kind.eq(TokenKind::Session).and(tokens::Column::ExpiresAt.gt(self.now()));
        Ok(tokens::Entity::find().filter(current).one(self.0.db.read()).await?.is_some())
    }

    pub async fn authenticate(&self, kind: TokenKind, secret: &str) -> Result<Caller> {
        let now = self.now();
        let token = find(self.0.db.read(), kind, secret, now).await?;
        // To the hour, so that reading does not mean writing.
        if token.used_at.is_none_or(|used| now.since(used) > HOUR) {
            let expires_at = lifetime(kind).map(|lifetime| now.plus(lifetime));
            let used =
                tokens::ActiveModel { used_at: Set(Some(now)), expires_at: Set(expires_at), ..Default::default() };
            let update = tokens::Entity::update_many().set(used).filter(tokens::Column::Id.eq(token.id));
            update.exec(self.0.db.unlocked()).await?;
        }
        Caller::load(self.0.db.read(), token.user_id, token.id).await
    }

    /// Spends a one-time link and returns the secret of a new session.
    pub async fn sign_in(&self, link: &str) -> Result<String> {
        let txn = self.0.db.write().await?;
        let link = find(&txn, TokenKind::Link, link, self.now()).await?;
        let session = issue(&txn, link.user_id, TokenKind::Session, "Browser".into(), self.now()).await?;
        let spent = tokens::Column::Id.eq(link.id).or(tokens::Column::ExpiresAt.lt(self.now()));
        tokens::Entity::delete_many().filter(spent).exec(&txn).await?;
        let caller = Caller::load(&txn, link.user_id, session.token.id).await?;
        self.commit_by(txn, &caller, "sign_in", session.token.id).await?;
        Ok(session.secret)
    }

    pub async fn sign_out(&self, caller: &Caller) -> Result<()> {
        self.revoke_api_token(caller, caller.token_id).await
    }

    /// Completes when the caller's token is revoked, so that open streams can close.
    pub async fn revoked(&self, caller: &Caller) {
        let mut revocations = self.0.hub.revocations.subscribe();
        let id = caller.token_id;
        let look = async move |engine: Self| Ok(tokens::Entity::find_by_id(id).one(engine.0.db.read()).await?);
        while !matches!(self.detached(look).await, Ok(None)) {
            revocations.changed().await.ok();
        }
    }

    pub async fn api_tokens(&self, caller: &Caller) -> Result<Vec<ApiToken>> {
        let own = tokens::Column::UserId.eq(caller.user_id).and(tokens::Column::Kind.eq(TokenKind::Api));
        let tokens = tokens::Entity::find().filter(own).order_by_asc(tokens::Column::Id).all(self.0.db.read()).await?;
        Ok(tokens.into_iter().map(view).collect())
    }

    pub async fn create_api_token(&self, caller: &Caller, name: &str) -> Result<CreatedToken> {
        let name = text::required("name", text::line("name", name, limits::NAME_CHARS)?, "Say what the token is for.")?;
        let txn = self.0.db.write().await?;
        let created = issue(&txn, caller.user_id, TokenKind::Api, name, self.now()).await?;
        self.commit_by(txn, caller, "create_token", created.token.id).await?;
        Ok(created)
    }

    pub async fn revoke_api_token(&self, caller: &Caller, id: Id) -> Result<()> {
        let txn = self.0.db.write().await?;
        let token = tokens::Entity::find_by_id(id).filter(tokens::Column::UserId.eq(caller.user_id)).one(&txn).await?;
        token.ok_or_else(|| Error::not_found("token"))?.delete(&txn).await?;
        self.commit_by(txn, caller, "revoke_token", id).await?;
        self.0.hub.revocations.send_replace(());
        Ok(())
    }
}
