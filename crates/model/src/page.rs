//! Cursor paging.

use crate::{Error, Id, Result, limits};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass as `after` to get the next page; null on the last.
    pub next: Option<Id>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct Paging {
    /// The `next` of the previous page.
    pub after: Option<Id>,
    /// From 1 to 1,000; 100 by default.
    pub limit: Option<u64>,
}

impl Paging {
    pub const MAX: Self = Self { after: None, limit: Some(limits::PAGE) };

    pub fn limit(self) -> Result<u64> {
        match self.limit.unwrap_or(100) {
            limit @ 1..=limits::PAGE => Ok(limit),
            _ => Err(Error::invalid("limit", format!("The limit must be from 1 to {}.", limits::PAGE))),
        }
    }

    /// Pages a short list that is already in memory, in order of id.
    pub fn slice<T>(self, mut items: Vec<T>, id: impl Fn(&T) -> Id) -> Result<Page<T>> {
        items.retain(|item| self.after.is_none_or(|after| id(item) > after));
        Ok(Page::of(items, self.limit()?, id))
    }
}

impl<T> Page<T> {
    /// Makes a page from a query that asked for one row more than `limit`.
    pub fn of(mut items: Vec<T>, limit: u64, id: impl Fn(&T) -> Id) -> Self {
        let more = items.len() as u64 > limit;
        items.truncate(limit as usize);
        let next = items.last().filter(|_| more).map(id);
        Self { items, next }
    }
}
