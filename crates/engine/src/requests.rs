//! Requests: what runs need from people, and the allow rules that spare people the asking.

use muster_model::{
    Answer, Ask, Decision, Error, Event, EventBody, Id, Page, Paging, Request, Result, Timestamp, rules,
};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, FromQueryResult, JoinType,
    QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select, Set, Unchanged,
    sea_query::{Expr, IntoCondition},
};

use crate::{
    Caller, Engine, agents,
    projects::checked_rules,
    store::{
        Stored,
        entities::{projects, requests, runs, tasks},
    },
};

#[derive(FromQueryResult)]
struct Row {
    id: Id,
    run_id: Id,
    seq: i64,
    key: Stored<String>,
    cut: bool,
    created_at: Timestamp,
    closed_at: Option<Timestamp>,
    answer: Option<Stored<Answer>>,
    ask: Stored<Ask>,
    task_id: Option<Id>,
    project_id: Option<Id>,
    agent_id: Id,
    task_title: Option<String>,
}

fn visible(caller: &Caller) -> Select<requests::Entity> {
    let run = requests::Entity::belongs_to(runs::Entity).from(requests::Column::RunId).to(runs::Column::Id);
    requests::Entity::find().join(JoinType::InnerJoin, run.into()).filter(caller.visible(runs::Column::ProjectId))
}

/// The caller's open requests.
pub fn waiting(caller: &Caller) -> Select<requests::Entity> {
    visible(caller).filter(requests::Column::ClosedAt.is_null().and(requests::Column::Answer.is_null()))
}

async fn rows(db: &impl ConnectionTrait, query: Select<requests::Entity>) -> Result<Vec<Row>> {
    let query = query
        .columns([runs::Column::TaskId, runs::Column::ProjectId, runs::Column::AgentId])
        .expr_as(Expr::cust("(SELECT title FROM tasks WHERE id = runs.task_id)"), "task_title");
    Ok(query.into_model().all(db).await?)
}

async fn find(db: &impl ConnectionTrait, caller: &Caller, id: Id) -> Result<Row> {
    rows(db, visible(caller).filter(requests::Column::Id.eq(id)))
        .await?
        .pop()
        .ok_or_else(|| Error::not_found("request"))
}

fn view(row: Row, agents: &agents::Refs) -> Result<Request> {
    Ok(Request {
        id: row.id,
        run_id: row.run_id,
        task_id: row.task_id,
        task_title: row.task_title,
        agent: agents.get(row.agent_id)?,
        key: row.key.0,
        rule: row.ask.0.rule().filter(|_| !row.cut && row.task_id.is_some()),
        ask: row.ask.0,
        created_at: row.created_at,
    })
}

/// Oldest first. `which` may name the columns of runs.
pub async fn open(
    db: &impl ConnectionTrait,
    caller: &Caller,
    which: impl IntoCondition,
    paging: Paging,
) -> Result<Page<Request>> {
    let limit = paging.limit()?;
    let query = waiting(caller)
        .filter(which)
        .apply_if(paging.after, |query, after| query.filter(requests::Column::Id.gt(after)));
    let Page { items, next } =
        Page::of(rows(db, query.order_by_asc(requests::Column::Id).limit(limit + 1)).await?, limit, |row| row.id);
    if items.is_empty() {
        return Ok(Page { items: Vec::new(), next });
    }
    let agents = agents::Refs::load(db).await?;
    Ok(Page { items: items.into_iter().map(|row| view(row, &agents)).collect::<Result<_>>()?, next })
}

async fn project_rules(db: &impl ConnectionTrait, id: Option<Id>) -> Result<Vec<String>> {
    let rules =
        projects::Entity::find().filter(projects::Column::Id.eq(id)).select_only().column(projects::Column::AllowRules);
    Ok(rules.into_tuple::<(Stored<_>,)>().one(db).await?.unwrap_or_default().0.0)
}

async fn task_rules(db: &impl ConnectionTrait, id: Option<Id>) -> Result<Vec<String>> {
    let rules = tasks::Entity::find().filter(tasks::Column::Id.eq(id)).select_only().column(tasks::Column::AllowRules);
    Ok(rules.into_tuple::<(Stored<_>,)>().one(db).await?.unwrap_or_default().0.0)
}

/// Stores a run's new request; true if a rule has already answered it.
pub async fn record(db: &impl ConnectionTrait, run: &runs::Model, event: &Event, key: &str, ask: &Ask) -> Result<bool> {
    let allowed = match ask {
        Ask::Command { command, .. } if !event.cut => {
            let rules = [project_rules(db, run.project_id).await?, task_rules(db, run.task_id).await?];
            rules::allows(rules.iter().flatten(), command)
        }
        _ => false,
    };
    let request = requests::ActiveModel {
        run_id: Set(run.id),
        seq: Set(event.seq),
        key: Set(Stored(key.to_owned())),
        cut: Set(event.cut),
        created_at: Set(event.at),
        answer: Set(allowed.then(|| Stored(Answer::decided(Decision::Allow)))),
        ask: Set(Stored(ask.clone())),
        ..Default::default()
    };
    requests::Entity::insert(request).exec_without_returning(db).await?;
    Ok(allowed)
}

fn unclosed(run_id: Id) -> Condition {
    Condition::all().add(requests::Column::RunId.eq(run_id)).add(requests::Column::ClosedAt.is_null())
}

/// Closes one of a run's requests, or all.
pub async fn close(db: &impl ConnectionTrait, run_id: Id, key: Option<&str>, now: Timestamp) -> Result<()> {
    let which = unclosed(run_id).add_option(key.map(|key| requests::Column::Key.eq(Stored(key))));
    let closed = requests::ActiveModel { closed_at: Set(Some(now)), ..Default::default() };
    Ok(requests::Entity::update_many().set(closed).filter(which).exec(db).await.map(drop)?)
}

pub async fn undelivered_answers(db: &impl ConnectionTrait, run_id: Id) -> Result<Vec<(String, Answer)>> {
    let answered = requests::Entity::find().filter(unclosed(run_id).add(requests::Column::Answer.is_not_null()));
    Ok(answered.all(db).await?.into_iter().filter_map(|request| Some((request.key.0, request.answer?.0))).collect())
}

impl Engine {
    /// The open ones.
    pub async fn requests(&self, caller: &Caller, paging: Paging) -> Result<Page<Request>> {
        open(self.0.db.read(), caller, Condition::all(), paging).await
    }

    /// With nothing cut.
    pub async fn request(&self, caller: &Caller, id: Id) -> Result<Request> {
        let mut row = find(self.0.db.read(), caller, id).await?;
        if row.cut
            && let EventBody::Request { ask, .. } = self.event(caller, row.run_id, row.seq).await?.body
        {
            row.ask = Stored(ask);
        }
        view(row, &agents::Refs::load(self.0.db.read()).await?)
    }

    /// The first answer wins.
    pub async fn answer_request(&self, caller: &Caller, id: Id, answer: Answer) -> Result<()> {
        caller.require_member()?;
        let txn = self.0.db.write().await?;
        let request = find(&txn, caller, id).await?;
        if request.answer.is_some() {
            return Err(Error::conflict("This request has already been answered."));
        } else if request.closed_at.is_some() {
            return Err(Error::conflict("The agent is no longer waiting for this."));
        }
        request.ask.0.accepts(&answer)?;
        match (answer.decision, request.ask.0.rule(), request.project_id.zip(request.task_id)) {
            (Some(Decision::AllowAlways), Some(rule), Some((project_id, _))) => {
                caller.require_admin()?;
                let allow_rules =
                    Set(checked_rules(project_rules(&txn, Some(project_id)).await?.into_iter().chain([rule]))?);
                projects::ActiveModel { id: Unchanged(project_id), allow_rules, ..Default::default() }
                    .update(&txn)
                    .await?;
            }
            (Some(Decision::AllowForTask), Some(rule), Some((_, task_id))) => {
                let allow_rules = Set(checked_rules(task_rules(&txn, Some(task_id)).await?.into_iter().chain([rule]))?);
                crate::tasks::change(&txn, task_id, tasks::ActiveModel { allow_rules, ..Default::default() }).await?;
            }
            _ => {}
        }
        requests::ActiveModel { id: Unchanged(id), answer: Set(Some(Stored(answer))), ..Default::default() }
            .update(&txn)
            .await?;
        self.commit_by(txn, caller, "answer_request", id).await?;
        self.0.hub.post_mail(request.run_id);
        Ok(())
    }
}
