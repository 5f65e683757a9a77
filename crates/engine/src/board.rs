//! The board, the Inbox and the page frame. None of it takes longer as finished tasks pile up.

use std::collections::HashMap;

use muster_model::{
    AgentLoad, Board, BoardFilter, Card, Column, Id, Inbox, Lane, Overview, Page, Paging, Result, Review, TaskStatus,
    Timestamp, Usage, text,
};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DerivePartialModel, EntityTrait, ExprTrait, PaginatorTrait, QueryFilter,
    QueryOrder, QuerySelect, QueryTrait, Select, sea_query::Expr,
};
use strum::VariantArray;

use crate::{
    Caller, Engine, agents, requests,
    runs::{Load, Waits, live_runs},
    store::{
        Stored,
        entities::{runs, task_counts, task_tags, tasks},
    },
};

const ERROR_CHARS: usize = 240;
const INBOX_CARDS: u64 = 100;
const TAGS_OFFERED: u64 = 500;

#[derive(DerivePartialModel)]
#[sea_orm(entity = "tasks::Entity")]
pub struct CardRow {
    id: Id,
    title: String,
    status: TaskStatus,
    project_id: Id,
    agent_id: Id,
    tags: Stored<Vec<String>>,
    usage: Option<Stored<Usage>>,
    review: Stored<Review>,
    error: Option<String>,
    updated_at: Timestamp,
}

fn matching(caller: &Caller, filter: &BoardFilter) -> Result<Select<tasks::Entity>> {
    let tagged = |tag: String| {
        let ids = task_tags::Entity::find().select_only().column(task_tags::Column::TaskId);
        tasks::Column::Id.in_subquery(ids.filter(task_tags::Column::Tag.eq(tag)).into_query())
    };
    let condition = (caller.visible(tasks::Column::ProjectId))
        .add_option(filter.project_id.map(|id| tasks::Column::ProjectId.eq(id)))
        .add_option(filter.agent_id.map(|id| tasks::Column::AgentId.eq(id)))
        .add_option(filter.tag.as_deref().map(text::tag).transpose()?.map(tagged));
    Ok(tasks::Entity::find().filter(condition))
}

async fn lane_rows(
    db: &impl ConnectionTrait,
    matching: Select<tasks::Entity>,
    lane: Lane,
    limit: u64,
) -> Result<Vec<CardRow>> {
    let ordered = matching
        .filter(tasks::Column::Lane.eq(lane))
        .order_by_asc(tasks::Column::Position)
        .order_by_asc(tasks::Column::Id);
    Ok(ordered.limit(limit).into_partial_model().all(db).await?)
}

async fn totals(db: &impl ConnectionTrait, caller: &Caller, filter: &BoardFilter) -> Result<HashMap<Lane, i64>> {
    use task_counts::Column::{AgentId, Lane as CountedLane, ProjectId};

    let totals: Vec<(Lane, i64)> = if filter.tag.is_some() {
        let counted = matching(caller, filter)?.select_only().column(tasks::Column::Lane).expr(Expr::cust("COUNT(*)"));
        counted.group_by(tasks::Column::Lane).into_tuple().all(db).await?
    } else {
        let condition = (caller.visible(ProjectId))
            .add_option(filter.project_id.map(|id| ProjectId.eq(id)))
            .add_option(filter.agent_id.map(|id| AgentId.eq(id)));
        let summed = task_counts::Entity::find()
            .select_only()
            .column(CountedLane)
            .expr(Expr::cust("CAST(SUM(total) AS BIGINT)"));
        summed.filter(condition).group_by(CountedLane).into_tuple().all(db).await?
    };
    Ok(totals.into_iter().collect())
}

/// Failures and reviews.
fn in_inbox(caller: &Caller) -> Select<tasks::Entity> {
    tasks::Entity::find().filter(Expr::col(tasks::Column::InInbox)).filter(caller.visible(tasks::Column::ProjectId))
}

fn held(caller: &Caller) -> Select<tasks::Entity> {
    let held = tasks::Entity::find().filter(tasks::Column::Id.in_subquery(crate::workspaces::held().into_query()));
    held.filter(tasks::Column::Status.eq(TaskStatus::Queued)).filter(caller.visible(tasks::Column::ProjectId))
}

impl Engine {
    /// `per_lane` is how many cards each lane should hold, in the order of the lanes.
    pub async fn board(&self, caller: &Caller, filter: &BoardFilter, per_lane: [u64; 5]) -> Result<Board> {
        let db = self.0.db.snapshot().await?;
        let totals = totals(&db, caller, filter).await?;
        let (mut columns, mut rows) = (Vec::new(), Vec::new());
        for (&lane, limit) in Lane::VARIANTS.iter().zip(per_lane) {
            let (total, limit) =
                (totals.get(&lane).copied().unwrap_or(0), Paging { after: None, limit: Some(limit) }.limit()?);
            if total > 0 {
                rows.extend(lane_rows(&db, matching(caller, filter)?, lane, Ord::min(limit, total as u64)).await?);
            }
            columns.push(Column { lane, total, cards: Vec::new() });
        }
        for card in self.cards(&db, caller, rows).await? {
            columns[card.status.lane() as usize].cards.push(card);
        }
        Ok(Board { columns })
    }

    /// The cards below the task `after`, or from the top if that is no longer in the lane.
    pub async fn lane(
        &self,
        caller: &Caller,
        filter: &BoardFilter,
        lane: Lane,
        after: Option<Id>,
        limit: u64,
    ) -> Result<Page<Card>> {
        use tasks::Column::{Id as TaskId, Lane as TaskLane, Position};

        let (db, limit) = (self.0.db.snapshot().await?, Paging { after, limit: Some(limit) }.limit()?);
        let anchor = tasks::Entity::find()
            .select_only()
            .columns([Position, TaskId])
            .filter(TaskId.eq(after).and(TaskLane.eq(lane)));
        let anchor: Option<(i64, Id)> = anchor.into_tuple().one(&db).await?;
        let below = anchor.map(|(position, id)| Position.gte(position).and(Position.gt(position).or(TaskId.gt(id))));
        let matching = matching(caller, filter)?.filter(Condition::all().add_option(below));
        let Page { items, next } = Page::of(lane_rows(&db, matching, lane, limit + 1).await?, limit, |row| row.id);
        Ok(Page { items: self.cards(&db, caller, items).await?, next })
    }

    pub async fn tags(&self, caller: &Caller) -> Result<Vec<String>> {
        use task_tags::Column::{Tag, TaskId};

        let theirs = matching(caller, &BoardFilter::default())?.select_only().column(tasks::Column::Id);
        let theirs = (!caller.sees(None)).then(|| TaskId.in_subquery(theirs.into_query()));
        let tags =
            task_tags::Entity::find().select_only().column(Tag).distinct().filter(Condition::all().add_option(theirs));
        Ok(tags.order_by_asc(Tag).limit(TAGS_OFFERED).into_tuple().all(self.0.db.read()).await?)
    }

    pub async fn inbox(&self, caller: &Caller) -> Result<Inbox> {
        let db = self.0.db.snapshot().await?;
        let cards = async |tasks: Select<tasks::Entity>| {
            let rows =
                tasks.order_by_asc(tasks::Column::Position).limit(INBOX_CARDS).into_partial_model().all(&db).await?;
            self.cards(&db, caller, rows).await
        };
        let with_status = |status: TaskStatus| in_inbox(caller).filter(tasks::Column::Status.eq(status));
        Ok(Inbox {
            requests: requests::open(&db, caller, Condition::all(), Paging::default()).await?.items,
            failures: cards(with_status(TaskStatus::Failed)).await?,
            reviews: cards(with_status(TaskStatus::Review)).await?,
            held: cards(held(caller)).await?,
        })
    }

    pub async fn overview(&self, caller: &Caller) -> Result<Overview> {
        let db = self.0.db.read();
        let (projects, agents, load) =
            (self.projects(caller).await?, self.agents(caller).await?, Load::read(db).await?);
        let held_projects = projects.iter().filter(|project| !project.changed_config.is_empty()).count() as u64;
        let tasks = in_inbox(caller).count(db).await? + held(caller).count(db).await?;
        let any_task = matching(caller, &BoardFilter::default())?.select_only().column(tasks::Column::Id);
        Ok(Overview {
            inbox_count: (requests::waiting(caller).count(db).await? + tasks + held_projects) as i64,
            has_tasks: any_task.into_tuple::<Id>().one(db).await?.is_some(),
            agents: agents.into_iter().map(|agent| AgentLoad { running: load.running_on(agent.id), agent }).collect(),
            projects,
            scripted: self.0.scripted,
        })
    }

    pub(crate) async fn cards(
        &self,
        db: &impl ConnectionTrait,
        caller: &Caller,
        rows: Vec<CardRow>,
    ) -> Result<Vec<Card>> {
        let agents = agents::Refs::load(db).await?;
        let waits = Waits::load(self, db, rows.iter().map(|row| (row.id, row.status))).await?;
        let mut activities: HashMap<Option<Id>, Option<String>> = HashMap::new();
        if rows.iter().any(|row| row.status == TaskStatus::Running) {
            let latest =
                Expr::cust("(SELECT activity FROM events WHERE run_id = runs.id ORDER BY last_seq DESC LIMIT 1)");
            let live = live_runs().select_only().column(runs::Column::TaskId).expr(latest);
            activities.extend(live.into_tuple::<(Option<Id>, Option<String>)>().all(db).await?);
        }
        let mut oldest_requests = HashMap::new();
        if waits.has_requests() {
            let oldest = "requests.id IN (SELECT MIN(id) FROM requests WHERE closed_at IS NULL AND answer IS NULL GROUP BY run_id)";
            let shown = runs::Column::TaskId.is_in(rows.iter().map(|row| row.id)).and(Expr::cust(oldest));
            let open = requests::open(db, caller, shown, Paging::MAX).await?.items;
            oldest_requests.extend(open.into_iter().map(|request| (request.task_id, request)));
        }
        let cards = rows.into_iter().map(|row| {
            Ok(Card {
                id: row.id,
                title: row.title,
                status: row.status,
                project_id: row.project_id,
                agent: agents.get(row.agent_id)?,
                tags: row.tags.0,
                waiting: waits.of(row.id, row.status, &row.review.0),
                review: row.review.0,
                activity: activities.remove(&Some(row.id)).flatten().filter(|_| row.status == TaskStatus::Running),
                error: row.error.map(|error| text::headline(&error, ERROR_CHARS)),
                request: oldest_requests.remove(&Some(row.id)),
                usage: row.usage.map(|usage| usage.0),
                since: row.updated_at,
            })
        });
        cards.collect()
    }
}
