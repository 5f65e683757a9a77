//! Getting a page's data: on the server for the first view, then again whenever it may have changed.

use futures::{
    StreamExt,
    channel::mpsc::{UnboundedReceiver, unbounded},
};
use leptos::{prelude::*, suspense::Unsuspend, task::spawn_local};
use muster_model::ErrorCode;
use serde::{Serialize, de::DeserializeOwned};

use super::{problem_page, shell};
use crate::{
    api::{Fault, Reply},
    ui::Mark,
};

pub trait Data: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {}
impl<T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// Shows `view` once `fetch` has answered.
pub fn load_once<T: Data, F: Future<Output = Reply<T>> + Send + 'static>(
    fetch: impl Fn() -> F + Send + Sync + 'static,
    view: impl FnOnce(Reply<T>) -> AnyView + Send + 'static,
) -> AnyView {
    let first = Resource::new(|| (), move |()| untrack(&fetch));
    let loaded = Suspend::new(async move {
        let first = first.await;
        // The server would otherwise build the view several times, looking for more to wait for.
        Unsuspend::new(move || untrack(|| view(first)))
    });
    view! { <Suspense fallback=|| view! { <div class="loading"></div> }>{loaded}</Suspense> }.into_any()
}

/// Like `load_once`, and fetches again on every change and when a signal that `fetch` reads changes.
/// The view is built once and follows the memo, so focus, typed text and scroll positions stay.
pub fn load<T: Data, F: Future<Output = Reply<T>> + Send + 'static>(
    fetch: impl Fn() -> F + Copy + Send + Sync + 'static,
    view: impl Fn(Memo<T>) -> AnyView + Send + 'static,
) -> AnyView {
    load_or(fetch, view, problem_page)
}

/// Like `load`, for a part of a page.
pub fn load_part<T: Data, F: Future<Output = Reply<T>> + Send + 'static>(
    fetch: impl Fn() -> F + Copy + Send + Sync + 'static,
    view: impl Fn(Memo<T>) -> AnyView + Send + 'static,
) -> AnyView {
    load_or(fetch, view, |fault| view! { <div class="p-3">{Mark::problem(fault.message).note()}</div> }.into_any())
}

fn load_or<T: Data, F: Future<Output = Reply<T>> + Send + 'static>(
    fetch: impl Fn() -> F + Copy + Send + Sync + 'static,
    view: impl Fn(Memo<T>) -> AnyView + Send + 'static,
    refused: fn(Fault) -> AnyView,
) -> AnyView {
    let fetches = refetches(fetch);
    load_once(fetch, move |first| {
        let state = RwSignal::new(first);
        follow(fetches, move |reply| {
            // A passing fault leaves the last good answer on screen.
            if !reply.as_ref().is_err_and(|fault| fault.code == ErrorCode::Internal) {
                state.try_set(reply);
            }
        });
        let problem = Memo::new(move |_| state.read().as_ref().err().cloned());
        let latest = move |previous: Option<&T>| {
            state.read().as_ref().ok().or(previous).cloned().expect("the view exists only after a good answer")
        };
        (move || match problem.get() {
            Some(fault) => refused(fault),
            None => untrack(|| view(Memo::new(latest))),
        })
        .into_any()
    })
}

/// A fetch, not yet started, for each time that the data may have gone stale.
pub fn refetches<F: 'static>(fetch: impl Fn() -> F + 'static) -> UnboundedReceiver<F> {
    let (sender, receiver) = unbounded();
    let changed = shell().live.changed;
    Effect::new(move |ran: Option<()>| {
        changed.track();
        let next = fetch();
        if ran.is_some() {
            let _ = sender.unbounded_send(next);
        }
    });
    receiver
}

/// Runs one fetch at a time, always the newest, so that answers never overtake each other.
pub fn follow<F: Future + 'static>(fetches: UnboundedReceiver<F>, receive: impl Fn(F::Output) + 'static) {
    if cfg!(feature = "hydrate") {
        spawn_local(async move {
            let mut fetches = fetches.ready_chunks(1024);
            while let Some(newest) = fetches.next().await.and_then(|mut waiting| waiting.pop()) {
                receive(newest.await);
            }
        });
    }
}
