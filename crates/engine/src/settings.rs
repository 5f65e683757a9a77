//! Settings for the whole installation.

use std::ops::RangeInclusive;

use muster_model::{Error, Result, Settings, limits};
use sea_orm::{ConnectionTrait, DbErr, EntityTrait, QuerySelect, Value};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Caller, Engine,
    store::{self, Stored, entities::settings},
};

const LIMITS: &str = "limits";
const WEEK_SECONDS: u32 = 7 * 24 * 3600;

pub async fn read<T: DeserializeOwned>(db: &impl ConnectionTrait, name: &str) -> Result<Option<T>, DbErr> {
    let value = settings::Entity::find_by_id(name).select_only().column(settings::Column::Value);
    Ok(value.into_tuple::<(Stored<T>,)>().one(db).await?.map(|(value,)| value.0))
}

pub async fn write(db: &impl ConnectionTrait, name: &str, value: &impl Serialize) -> Result<(), DbErr> {
    let values: [Value; 2] = [name.into(), Stored(value).into()];
    store::execute(db, "INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2", values).await
}

pub async fn current(db: &impl ConnectionTrait) -> Result<Settings> {
    Ok(read(db, LIMITS).await?.unwrap_or_default())
}

pub fn within(field: &str, value: u32, range: RangeInclusive<u32>) -> Result<u32> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(Error::invalid(field, format!("This must be from {} to {}.", range.start(), range.end())))
}

pub fn run_limit(value: u32) -> Result<u32> {
    within("max_runs", value, 1..=limits::CONCURRENT_RUNS)
}

impl Engine {
    pub async fn settings(&self, _: &Caller) -> Result<Settings> {
        current(self.0.db.read()).await
    }

    /// Timeouts reach the runs that start from now on.
    pub async fn update_settings(&self, caller: &Caller, settings: Settings) -> Result<Settings> {
        caller.require_admin()?;
        let settings = Settings {
            max_runs: run_limit(settings.max_runs)?,
            max_processes: within("max_processes", settings.max_processes, 1..=limits::CONCURRENT_RUNS)?
                .max(settings.max_runs),
            idle_timeout_seconds: within("idle_timeout_seconds", settings.idle_timeout_seconds, 1..=WEEK_SECONDS)?,
            total_timeout_seconds: within("total_timeout_seconds", settings.total_timeout_seconds, 1..=WEEK_SECONDS)?,
            max_retries: within("max_retries", settings.max_retries, 0..=20)?,
            keep_workspaces_hours: within("keep_workspaces_hours", settings.keep_workspaces_hours, 0..=365 * 24)?,
        };
        let txn = self.0.db.write().await?;
        write(&txn, LIMITS, &settings).await?;
        self.commit_by(txn, caller, "update_settings", 0).await?;
        self.0.hub.cleanup.notify_one();
        Ok(settings)
    }

    pub(crate) async fn override_max_runs(&self, max_runs: u32) -> Result<()> {
        let stored = current(self.0.db.read()).await?;
        // Keeps the room that there was for runs that wait for a person.
        let spare = stored.max_processes.saturating_sub(stored.max_runs);
        let max_processes = (run_limit(max_runs)? + spare).min(limits::CONCURRENT_RUNS);
        Ok(write(self.0.db.unlocked(), LIMITS, &Settings { max_runs, max_processes, ..stored }).await?)
    }
}
