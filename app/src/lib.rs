//! Muster's pages. Built twice: with `ssr` to render on the server, and with `hydrate` for the browser.

// Without `erase_components`, a page is one deeply nested type.
#![recursion_limit = "512"]

mod agents;
mod api;
mod board;
mod changes;
mod inbox;
mod projects;
mod review;
mod search;
mod settings;
mod shell;
mod task;
mod transcript;
mod ui;

use leptos::prelude::*;
use leptos_router::{
    components::{FlatRoutes, Route, Router},
    path,
};
use muster_model::Error;
pub use shell::Boot;
#[cfg(feature = "ssr")]
pub use shell::document::{Links, document, signed_out};

#[component]
pub fn App() -> impl IntoView {
    leptos_meta::provide_meta_context();
    let boot = SharedValue::new(expect_context::<Boot>).into_inner();
    view! {
        <Router base=boot.base_path.clone()>
            <shell::Frame boot>
                <FlatRoutes fallback=|| shell::problem_page(Error::not_found("page"))>
                    <Route path=path!("") view=board::BoardPage />
                    <Route path=path!("lanes/:lane") view=board::LanePage />
                    <Route path=path!("tasks/:id") view=task::TaskPage />
                    <Route path=path!("runs/:id") view=transcript::RunPage />
                    <Route path=path!("inbox") view=inbox::InboxPage />
                    <Route path=path!("agents") view=agents::AgentsPage />
                    <Route path=path!("agents/:id") view=agents::AgentPage />
                    <Route path=path!("projects") view=projects::ProjectsPage />
                    <Route path=path!("projects/:id") view=projects::ProjectPage />
                    <Route path=path!("settings") view=settings::SettingsPage />
                    <Route path=path!("search") view=search::SearchPage />
                </FlatRoutes>
            </shell::Frame>
        </Router>
    }
    .into_any()
}
