//! Reading stretches of a run's log, in time that does not depend on its length.

use std::ops::RangeInclusive;

use muster_model::{Error, Event, Id, Page, Paging, Result};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, FromQueryResult, QueryFilter, QueryOrder, QuerySelect};

use super::EventLines;
use crate::{
    Caller, Engine,
    store::{
        self,
        entities::{event_parts, events},
    },
};

const PAGE_BYTES: i64 = 1024 * 1024;

/// Which end of a range to keep when it is too large for one page.
#[derive(PartialEq)]
pub enum Keep {
    Start,
    End,
}

pub async fn range(db: &impl ConnectionTrait, run_id: Id, seqs: RangeInclusive<i64>, keep: Keep) -> Result<EventLines> {
    use events::Column::{FirstSeq, LastSeq, Lines, RunId};

    #[derive(FromQueryResult)]
    struct Size {
        last_seq: i64,
        bytes: i64,
    }
    let sql = "
        SELECT last_seq, bytes FROM events WHERE run_id = $1 AND last_seq >= $2
            AND last_seq <= COALESCE((SELECT MIN(last_seq) FROM events WHERE run_id = $1 AND last_seq >= $3), $3)
        ORDER BY last_seq";
    let mut sizes: Vec<Size> =
        store::query(db, sql, [run_id.into(), (*seqs.start()).into(), (*seqs.end()).into()]).await?;
    if keep == Keep::End {
        sizes.reverse();
    }
    sizes.truncate(store::fitting(sizes.iter().map(|size| size.bytes), PAGE_BYTES).max(1));
    let (Some(one), Some(other)) = (sizes.first(), sizes.last()) else {
        return Ok(EventLines { first_seq: *seqs.start(), ..EventLines::default() });
    };
    let wanted = LastSeq.between(one.last_seq.min(other.last_seq), one.last_seq.max(other.last_seq));
    let rows = events::Entity::find().select_only().columns([FirstSeq, Lines]).filter(RunId.eq(run_id)).filter(wanted);
    let rows: Vec<(i64, String)> = rows.order_by_asc(LastSeq).into_tuple().all(db).await?;

    let numbered = rows.iter().flat_map(|(first_seq, lines)| (*first_seq..).zip(lines.split_inclusive('\n')));
    let (kept, text): (Vec<i64>, String) = numbered.filter(|(seq, _)| seqs.contains(seq)).unzip();
    Ok(EventLines { first_seq: *kept.first().unwrap_or(seqs.start()), count: kept.len() as i64, text: text.into() })
}

impl Engine {
    /// A page of events as they are stored, and the `after` of the next page.
    pub async fn event_lines(&self, caller: &Caller, run_id: Id, paging: Paging) -> Result<(EventLines, Option<i64>)> {
        let (limit, last_seq) = (paging.limit()? as i64, self.run(caller, run_id).await?.last_seq);
        let after = paging.after.unwrap_or(0).clamp(0, last_seq);
        let lines = range(self.0.db.read(), run_id, after + 1..=after + limit, Keep::Start).await?;
        let next = Some(lines.last_seq()).filter(|&seq| seq < last_seq);
        Ok((lines, next))
    }

    pub async fn events(&self, caller: &Caller, run_id: Id, paging: Paging) -> Result<Page<Event>> {
        let (lines, next) = self.event_lines(caller, run_id, paging).await?;
        Ok(Page { items: lines.parse()?, next })
    }

    /// The last events before `before`, or of the whole log, oldest first.
    pub async fn events_before(
        &self,
        caller: &Caller,
        run_id: Id,
        before: Option<i64>,
        limit: u64,
    ) -> Result<Vec<Event>> {
        let limit = Paging { after: None, limit: Some(limit) }.limit()? as i64;
        let last_seq = self.run(caller, run_id).await?.last_seq;
        let end = before.map_or(last_seq, |before| before.clamp(1, last_seq + 1) - 1);
        range(self.0.db.read(), run_id, end - limit + 1..=end, Keep::End).await?.parse()
    }

    /// One event with nothing cut.
    pub async fn event(&self, caller: &Caller, run_id: Id, seq: i64) -> Result<Event> {
        use event_parts::Column::{Number, RunId, Seq, Text};

        self.run(caller, run_id).await?;
        let stored = range(self.0.db.read(), run_id, seq..=seq, Keep::Start).await?.parse()?.pop();
        let stored = stored.ok_or_else(|| Error::not_found("event"))?;
        let parts = event_parts::Entity::find().select_only().column(Text).filter(RunId.eq(run_id)).filter(Seq.eq(seq));
        let parts: Vec<String> = parts.order_by_asc(Number).into_tuple().all(self.0.db.read()).await?;
        if parts.is_empty() { Ok(stored) } else { super::parse(&parts.concat()) }
    }
}
