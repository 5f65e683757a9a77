//! The database: connections, the write lock, and the tables.

pub mod entities;
mod stored;

use std::time::Duration;

use sea_orm::{
    ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr,
    FromQueryResult, SqliteTransactionMode, Statement, TransactionOptions, TransactionTrait, Value,
    sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous},
};
pub use stored::Stored;

use crate::{OpenError, Storage};

const PATIENCE: Duration = Duration::from_secs(60);
const READERS: u32 = 4;

#[derive(Clone)]
pub struct Db {
    reader: DatabaseConnection,
    writer: DatabaseConnection,
    /// On SQLite this is the writer.
    unlocked: DatabaseConnection,
}

impl Db {
    pub async fn connect(storage: &Storage) -> Result<Self, OpenError> {
        let url = storage.database_url.as_deref().map(str::trim);
        let is_postgres = url.is_some_and(|url| DbBackend::Postgres.is_prefix_of(url));
        if !is_postgres && url.is_some_and(|url| !url.starts_with("sqlite:")) {
            return Err(OpenError::DatabaseUrl);
        }
        let file = url.is_none().then(|| storage.data_dir.join("muster.db"));
        let mut options = ConnectOptions::new(url.unwrap_or("sqlite:muster.db"));
        options.sqlx_logging(false).acquire_timeout(PATIENCE).test_before_acquire(is_postgres);
        options.map_sqlx_sqlite_opts(move |sqlite| {
            let sqlite = file.iter().fold(sqlite, |sqlite, file| sqlite.filename(file));
            let sqlite = sqlite.create_if_missing(true).busy_timeout(PATIENCE).pragma("journal_size_limit", "16777216");
            sqlite.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Normal)
        });
        let writer = Database::connect(options.max_connections(1).clone()).await?;
        let reader =
            Database::connect(options.max_connections(if is_postgres { 2 * READERS } else { READERS }).clone()).await?;
        Ok(Self { unlocked: if is_postgres { reader.clone() } else { writer.clone() }, reader, writer })
    }

    pub fn read(&self) -> &DatabaseConnection {
        &self.reader
    }

    /// For reads that must agree with each other.
    pub async fn snapshot(&self) -> Result<DatabaseTransaction, DbErr> {
        let isolation_level = self.is_postgres().then_some(sea_orm::IsolationLevel::RepeatableRead);
        self.reader.begin_with_options(TransactionOptions { isolation_level, ..Default::default() }).await
    }

    /// A transaction that no other such transaction overlaps, on either database, so what it reads stays true until
    /// it commits. Keep it short, and touch no other connection for writing while it is open.
    pub async fn write(&self) -> Result<DatabaseTransaction, DbErr> {
        let immediate = Some(SqliteTransactionMode::Immediate);
        let options = TransactionOptions { sqlite_transaction_mode: immediate, ..Default::default() };
        let txn = self.writer.begin_with_options(options).await?;
        if self.is_postgres() {
            txn.execute_unprepared("SELECT pg_advisory_xact_lock(7420)").await?;
        }
        Ok(txn)
    }

    /// For a single statement that depends on nothing read before it.
    pub fn unlocked(&self) -> &DatabaseConnection {
        &self.unlocked
    }

    pub fn is_postgres(&self) -> bool {
        self.writer.get_database_backend() == DbBackend::Postgres
    }

    /// Whether all that was committed before the call is now on disk. SQLite syncs only at checkpoints.
    pub async fn sync(&self) -> Result<bool, DbErr> {
        #[derive(FromQueryResult)]
        struct Checkpoint {
            busy: i64,
            log: i64,
            checkpointed: i64,
        }
        if self.is_postgres() {
            return Ok(true);
        }
        let done: Vec<Checkpoint> = query(&self.writer, "PRAGMA wal_checkpoint(PASSIVE)", []).await?;
        Ok(done.iter().all(|done| done.busy == 0 && done.checkpointed == done.log))
    }
}

/// SQL that both databases take, with values as `$1`, `$2`.
pub fn statement(db: &impl ConnectionTrait, sql: &str, values: impl IntoIterator<Item = Value>) -> Statement {
    Statement::from_sql_and_values(db.get_database_backend(), sql, values)
}

pub async fn query<T: FromQueryResult>(
    db: &impl ConnectionTrait,
    sql: &str,
    values: impl IntoIterator<Item = Value>,
) -> Result<Vec<T>, DbErr> {
    T::find_by_statement(statement(db, sql, values)).all(db).await
}

pub async fn execute(
    db: &impl ConnectionTrait,
    sql: &str,
    values: impl IntoIterator<Item = Value>,
) -> Result<(), DbErr> {
    db.execute_raw(statement(db, sql, values)).await.map(drop)
}

/// How many of the rows, from the first, fit in `budget` bytes.
pub fn fitting(sizes: impl IntoIterator<Item = i64>, mut budget: i64) -> usize {
    let fits = |bytes: &i64| {
        budget -= bytes;
        budget >= 0
    };
    sizes.into_iter().take_while(fits).count()
}
