//! Full-text search over tasks and their results, by trigrams on both databases.

use muster_model::{Error, Id, Result, SearchHit, limits, text};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, Order, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    sea_query::{Expr, LikeExpr, Query},
};

use crate::{
    Caller, Engine,
    store::{
        self,
        entities::{runs, tasks},
    },
};

/// Of the prompt, and again of the results. Indexing holds the write lock, so it must stay brief.
const INDEXED_BYTES: usize = 100 * 1024;
const HITS: u64 = 30;
const WORDS: usize = 16;
const SNIPPET_BYTES: usize = 160;

/// A line of title and tags, then the prompt and the results.
pub fn document(title: &str, tags: &[String], prompt: &str, results: impl IntoIterator<Item = String>) -> String {
    let results = results.into_iter().collect::<Vec<_>>().join("\n");
    format!(
        "{title} {}\n{}\n{}",
        tags.join(" "),
        text::head(prompt, INDEXED_BYTES),
        text::head(&results, INDEXED_BYTES)
    )
}

/// Indexed in lower case, because neither database folds the case of every script in every locale.
pub async fn add(db: &impl ConnectionTrait, task_id: Id, document: String) -> Result<()> {
    let values = [task_id.into(), document.to_lowercase().into()];
    Ok(store::execute(db, "INSERT INTO task_search (rowid, body) VALUES ($1, $2)", values).await?)
}

pub async fn refresh(db: &impl ConnectionTrait, task_id: Id) -> Result<()> {
    store::execute(db, "DELETE FROM task_search WHERE rowid = $1", [task_id.into()]).await?;
    add(db, task_id, stored_document(db, task_id).await?).await
}

async fn stored_document(db: &impl ConnectionTrait, task_id: Id) -> Result<String> {
    let start_of = |column| Expr::cust(format!("substr({column}, 1, {INDEXED_BYTES})"));
    let task = tasks::Entity::find_by_id(task_id).select_only().columns([tasks::Column::Title, tasks::Column::Tags]);
    let task: Option<(String, store::Stored<Vec<String>>, String)> =
        task.expr(start_of("prompt")).into_tuple().one(db).await?;
    let (title, tags, prompt) = task.ok_or_else(|| Error::not_found("task"))?;
    let results = runs::Entity::find().filter(runs::Column::TaskId.eq(task_id).and(runs::Column::Result.is_not_null()));
    let results = results.select_only().expr(start_of("result")).order_by_desc(runs::Column::Id);
    Ok(document(&title, &tags.0, &prompt, results.into_tuple::<String>().all(db).await?))
}

/// The text around the first of the words that occurs below the title.
fn snippet(document: &str, words: &[String]) -> String {
    let found = document.lines().skip(1).find_map(|line| {
        let lower = line.to_lowercase();
        let at = words.iter().find_map(|word| lower.find(word))?;
        // Lower-casing can change a letter's length, which at worst shifts the window a little.
        let start = line.floor_char_boundary(at.saturating_sub(SNIPPET_BYTES / 4));
        let shown = text::head(&line[start..], SNIPPET_BYTES);
        let mark = |cut| if cut { "…" } else { "" };
        Some(format!("{}{}{}", mark(start > 0), shown.trim(), mark(start + shown.len() < line.len())))
    });
    found.unwrap_or_default()
}

impl Engine {
    /// The newest tasks that hold every word, in any letter case. `#12` finds that task.
    pub async fn search(&self, caller: &Caller, query: &str) -> Result<Vec<SearchHit>> {
        let query = text::line("q", query, limits::NAME_CHARS)?.to_lowercase();
        let words: Vec<String> = query.split_whitespace().map(str::to_owned).collect();
        if words.is_empty() {
            return Ok(Vec::new());
        } else if words.len() > WORDS {
            return Err(Error::invalid("q", format!("Search for up to {WORDS} words.")));
        }
        let visible = tasks::Entity::find().filter(caller.visible(tasks::Column::ProjectId));
        let mut found = Query::select();
        found.column("rowid").from("task_search").order_by("rowid", Order::Desc).limit(HITS);
        for word in &words {
            found.and_where(self.contains(word));
        }
        if !caller.sees(None) {
            found.and_where(
                Expr::col("rowid").in_subquery(visible.clone().select_only().column(tasks::Column::Id).into_query()),
            );
        }

        let db = self.0.db.snapshot().await?;
        let numbered: Option<Id> = query.trim_start_matches('#').parse().ok();
        let mut rows = visible.clone().filter(tasks::Column::Id.eq(numbered)).into_partial_model().all(&db).await?;
        let others =
            visible.filter(tasks::Column::Id.in_subquery(found)).filter(tasks::Column::Id.ne(numbered.unwrap_or(0)));
        rows.extend(others.order_by_desc(tasks::Column::Id).into_partial_model().all(&db).await?);
        let mut hits = Vec::new();
        for card in self.cards(&db, caller, rows).await? {
            hits.push(SearchHit { snippet: snippet(&stored_document(&db, card.id).await?, &words), card });
        }
        Ok(hits)
    }

    fn contains(&self, word: &str) -> Expr {
        if self.0.db.is_postgres() || word.chars().count() < 3 {
            let escaped = word.replace('!', "!!").replace('%', "!%").replace('_', "!_");
            Expr::col("body").like(LikeExpr::new(format!("%{escaped}%")).escape('!'))
        } else {
            Expr::cust_with_values("body MATCH ?", [format!("\"{}\"", word.replace('"', "\"\""))])
        }
    }
}
