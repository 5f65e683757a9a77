//! What every page stands on: the frame, addresses, live updates and loading.

#[cfg(feature = "ssr")]
pub mod document;
mod frame;
mod live;
mod load;
mod page;
mod shortcuts;

use std::{fmt::Display, str::FromStr};

pub use frame::{Frame, SECTIONS};
use leptos::{prelude::*, task::spawn_local};
use leptos_router::{
    NavigateOptions,
    hooks::{use_location, use_navigate, use_params_map},
    location::Url,
};
pub use live::Live;
pub use load::{follow, load, load_once, load_part, refetches};
use muster_model::{Agent, Id, Overview, Project, Timestamp};
pub use page::{Header, NewTaskButton, Page, Pager, SearchButton, problem_page};
use serde::{Deserialize, Serialize};

use crate::{
    api::Reply,
    ui::{Confirmations, Toasts, recreate},
};

/// What the server knows before any page is rendered.
#[derive(Clone, Serialize, Deserialize)]
pub struct Boot {
    pub base_path: String,
    pub now: Timestamp,
    pub overview: Overview,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Overlay {
    Palette,
    Shortcuts,
}

#[derive(Clone, Copy)]
pub struct Shell {
    pub overview: RwSignal<Overview>,
    pub live: Live,
    pub toasts: Toasts,
    pub confirmations: Confirmations,
    pub overlay: RwSignal<Option<Overlay>>,
    /// The task dialog was opened from the page that it covers.
    pub came_from_beneath: StoredValue<bool>,
    base_path: StoredValue<String>,
    path: Memo<String>,
    query: Memo<Vec<(String, String)>>,
    navigate: Callback<(String, bool)>,
}

pub fn shell() -> Shell {
    expect_context()
}

impl Shell {
    fn new(base_path: String, overview: Overview) -> Self {
        let (location, navigate) = (use_location(), use_navigate());
        Self {
            overview: RwSignal::new(overview),
            live: Live::new(format!("{base_path}/live")),
            toasts: Toasts::new(),
            confirmations: Confirmations::new(),
            overlay: RwSignal::new(None),
            came_from_beneath: StoredValue::new(false),
            base_path: StoredValue::new(base_path),
            path: location.pathname,
            query: Memo::new(move |_| query_pairs(&location.search.read())),
            navigate: Callback::new(move |(href, replace): (String, bool)| {
                navigate(&href, NavigateOptions { resolve: false, replace, ..Default::default() });
            }),
        }
    }

    /// The address of `path`, which starts with a slash.
    pub fn href(self, path: impl Display) -> String {
        format!("{}{path}", self.base_path.read_value().as_str())
    }

    pub fn task_href(self, id: Id) -> String {
        self.href(format_args!("/tasks/{id}"))
    }

    /// The current path, without the base.
    pub fn path(self) -> String {
        self.path.read().get(self.base_path.read_value().len()..).unwrap_or_default().to_owned()
    }

    pub fn query<T: FromStr>(self, key: &str) -> Option<T> {
        self.query.read().iter().rfind(|(name, _)| name == key)?.1.parse().ok()
    }

    /// The current query with some keys set or, for `None`, removed.
    pub fn query_with(self, changes: &[(&str, Option<String>)]) -> String {
        let current = self.query.get().into_iter().filter(|(key, _)| changes.iter().all(|(changed, _)| key != changed));
        let added = changes.iter().filter_map(|(key, value)| Some((key.to_string(), value.clone()?)));
        let pairs: Vec<_> = (current.chain(added))
            .map(|(key, value)| match value.as_str() {
                "" => Url::escape(&key),
                value => format!("{}={}", Url::escape(&key), Url::escape(value)),
            })
            .collect();
        if pairs.is_empty() { String::new() } else { format!("?{}", pairs.join("&")) }
    }

    /// This page's address with a changed query.
    pub fn here_with(self, changes: &[(&str, Option<String>)]) -> String {
        self.path.get() + &self.query_with(changes)
    }

    pub fn new_task_href(self) -> String {
        self.here_with(&[("new", Some(String::new()))])
    }

    pub fn go(self, href: String) {
        self.navigate.run((href, false));
    }

    /// Like `go`, but Back skips the address that is left.
    pub fn replace(self, href: String) {
        self.navigate.run((href, true));
    }

    /// Leaves a form for `path`, once that page can show the change that went through.
    pub fn saved(self, path: &'static str) {
        self.act_then(crate::api::overview(), move |overview| {
            self.overview.set(overview);
            self.go(self.href(path));
        });
    }

    pub fn agents(self) -> Vec<Agent> {
        self.overview.read().agents.iter().map(|load| load.agent.clone()).collect()
    }

    pub fn agent(self, id: Id) -> Option<Agent> {
        self.overview.read().agents.iter().map(|load| &load.agent).find(|agent| agent.id == id).cloned()
    }

    pub fn project(self, id: Id) -> Option<Project> {
        self.overview.read().projects.iter().find(|project| project.id == id).cloned()
    }

    /// Carries out a change that has no form, so a refusal shows as a toast.
    pub fn act<T>(self, change: impl Future<Output = Reply<T>> + 'static) {
        self.act_then(change, |_| ());
    }

    pub fn act_then<T>(self, change: impl Future<Output = Reply<T>> + 'static, done: impl FnOnce(T) + 'static) {
        spawn_local(async move {
            match change.await {
                Ok(value) => done(value),
                Err(fault) => self.toasts.problem(fault.message),
            }
            self.live.refresh();
        });
    }
}

/// The router's own map decodes each value twice, which spoils any that holds a `%`.
fn query_pairs(search: &str) -> Vec<(String, String)> {
    let decoded = |part: &str| Url::unescape(&part.replace('+', " "));
    let pairs = search.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty());
    pairs
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        .map(|(key, value)| (decoded(key), decoded(value)))
        .collect()
}

/// A page for each value of a route's parameter, built afresh when that changes.
pub fn for_parameter(name: &'static str, page: impl Fn(String) -> AnyView + Clone + Send + 'static) -> AnyView {
    let parameters = use_params_map();
    recreate(Memo::new(move |_| parameters.read().get(name).unwrap_or_default()), page)
}
