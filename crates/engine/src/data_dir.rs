//! The data folder, and opening what is stored there or in PostgreSQL.

use std::{
    fs::{self, File, Permissions, TryLockError},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use muster_migrations::{Migrator, MigratorTrait};
use muster_model::{Id, Role, Timestamp};
use sea_orm::{ActiveModelTrait, ColumnTrait, DbErr, EntityTrait, QueryFilter, Set};

use crate::store::{
    Db,
    entities::{machines, users},
};

const DATABASE_ID: &str = "database_id";
/// The mode bit of folders such as `/tmp`.
const STICKY: u32 = 0o1000;

#[derive(Clone)]
pub struct Storage {
    pub data_dir: PathBuf,
    /// SQLite in the data folder by default.
    pub database_url: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot use {0}: {1}")]
    File(PathBuf, io::Error),
    #[error("{0} is shared between users, and the data folder must be private; name a folder inside it")]
    SharedFolder(PathBuf),
    #[error("the folder for worktrees must be outside the data folder, which agents may not read")]
    WorkspacesInData,
    #[error("another Muster is already serving {0}")]
    InUse(PathBuf),
    #[error("cannot open the database: {0}")]
    Database(#[from] DbErr),
    #[error("the database URL must start with postgres:// or sqlite://")]
    DatabaseUrl,
    #[error("the secret key must be 64 hex digits")]
    MalformedKey,
    #[error("this is not the secret key that the database was made with; restore secret.key or set MUSTER_SECRET_KEY")]
    WrongKey,
    #[error(transparent)]
    Engine(#[from] muster_model::Error),
}

impl Storage {
    /// Makes the data folder, private to its owner, and returns its real path.
    pub(crate) fn prepare(&self) -> Result<PathBuf, OpenError> {
        if fs::metadata(&self.data_dir).is_ok_and(|dir| dir.permissions().mode() & STICKY != 0) {
            return Err(OpenError::SharedFolder(self.data_dir.clone()));
        }
        fs::create_dir_all(&self.data_dir)
            .and_then(|()| fs::set_permissions(&self.data_dir, Permissions::from_mode(0o700)))
            .and_then(|()| self.data_dir.canonicalize())
            .map_err(|error| OpenError::File(self.data_dir.clone(), error))
    }

    /// Connects, migrates, and makes the first user.
    pub(crate) async fn open(&self, now: Timestamp) -> Result<Db, OpenError> {
        let db = Db::connect(self).await?;
        // In the write lock, since a command may be run while the server starts.
        let txn = db.write().await?;
        Migrator::up(&txn, None).await?;
        if users::Entity::find().one(&txn).await?.is_none() {
            let owner = users::ActiveModel {
                name: Set("Owner".into()),
                role: Set(Role::Admin),
                created_at: Set(now),
                ..Default::default()
            };
            owner.insert(&txn).await?;
        }
        txn.commit().await?;
        Ok(db)
    }
}

pub fn lock(dir: &Path) -> Result<File, OpenError> {
    let path = dir.join("server.lock");
    let file = File::create(&path).map_err(|error| OpenError::File(path.clone(), error))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(OpenError::InUse(dir.to_owned())),
        Err(TryLockError::Error(error)) => Err(OpenError::File(path, error)),
    }
}

/// The text of a file in the data folder, which is made first if it is not there.
pub fn read_or_make(dir: &Path, name: &str, make: impl FnOnce() -> String) -> Result<String, OpenError> {
    let path = dir.join(name);
    let read = || {
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(dir)?;
            writeln!(file, "{}", make())?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
        }
        fs::read_to_string(&path)
    };
    read().map(|text| text.trim().to_owned()).map_err(|error| OpenError::File(path, error))
}

/// Spools are kept by database, so that a start with the wrong one does not take the other's for rubbish.
pub async fn runs_dir(db: &Db, dir: &Path) -> Result<PathBuf, OpenError> {
    let id = match crate::settings::read(db.read(), DATABASE_ID).await? {
        Some(id) => id,
        None => {
            let id = uuid::Uuid::new_v4().to_string();
            crate::settings::write(db.unlocked(), DATABASE_ID, &id).await?;
            id
        }
    };
    Ok(dir.join(format!("runs-{id}")))
}

/// The data folder is the machine's identity: its spools are there.
pub async fn register_machine(db: &Db, dir: &Path, now: Timestamp) -> Result<Id, OpenError> {
    let key = read_or_make(dir, "machine.id", || uuid::Uuid::new_v4().to_string())?;
    if let Some(machine) = machines::Entity::find().filter(machines::Column::Key.eq(&key)).one(db.read()).await? {
        return Ok(machine.id);
    }
    let machine = machines::ActiveModel { key: Set(key), created_at: Set(now), ..Default::default() };
    Ok(machine.insert(db.unlocked()).await?.id)
}
