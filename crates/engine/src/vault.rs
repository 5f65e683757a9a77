//! Secrets at rest, under a key that is kept outside the database.

use std::path::Path;

use base64::{Engine, engine::general_purpose::STANDARD};
use chacha20poly1305::{
    XChaCha20Poly1305, XNonce,
    aead::{Aead, Generate, KeyInit, Payload},
};

use crate::{OpenError, data_dir, store::Db};

const KEY_CHECK: &str = "key_check";
const NONCE_BYTES: usize = 24;

pub struct Vault(XChaCha20Poly1305);

/// 256 random bits in hex.
pub fn random_secret() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

impl Vault {
    pub async fn open(db: &Db, dir: &Path, key: Option<String>) -> Result<Self, OpenError> {
        let key = key.map_or_else(|| data_dir::read_or_make(dir, "secret.key", random_secret), Ok)?;
        let cipher = hex::decode(key.trim()).ok().and_then(|key| XChaCha20Poly1305::new_from_slice(&key).ok());
        let vault = Self(cipher.ok_or(OpenError::MalformedKey)?);
        match crate::settings::read::<String>(db.read(), KEY_CHECK).await? {
            Some(sealed) if vault.unseal(KEY_CHECK, &sealed).is_none() => return Err(OpenError::WrongKey),
            Some(_) => {}
            None => crate::settings::write(db.unlocked(), KEY_CHECK, &vault.seal(KEY_CHECK, "")).await?,
        }
        Ok(vault)
    }

    /// `place` says where the secret is stored, so that it cannot be moved to another.
    pub fn seal(&self, place: &str, secret: &str) -> String {
        let nonce = XNonce::generate();
        let payload = Payload { msg: secret.as_bytes(), aad: place.as_bytes() };
        let sealed = self.0.encrypt(&nonce, payload).expect("secrets are far below the cipher's size limit");
        STANDARD.encode([&nonce[..], &sealed].concat())
    }

    pub fn unseal(&self, place: &str, sealed: &str) -> Option<String> {
        let bytes = STANDARD.decode(sealed).ok()?;
        let (nonce, msg) = bytes.split_at_checked(NONCE_BYTES)?;
        let secret = self.0.decrypt(&nonce.try_into().ok()?, Payload { msg, aad: place.as_bytes() }).ok()?;
        String::from_utf8(secret).ok()
    }
}
