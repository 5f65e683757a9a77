//! Views that follow changing data without being rebuilt.

use std::hash::Hash;

use leptos::prelude::*;

/// One view for each item. It is built once per key and follows its item through the memo.
pub fn rows<T, K>(
    list: Memo<Vec<T>>,
    key: fn(&T) -> K,
    row: impl Fn(Memo<T>) -> AnyView + Clone + Send + 'static,
) -> AnyView
where
    T: Clone + PartialEq + Send + Sync + 'static,
    K: Copy + Eq + Hash + Send + Sync + 'static,
{
    let keys = move || list.read().iter().map(key).collect::<Vec<_>>();
    let build = move |wanted: K| {
        // A row may be asked to update once more after its item has left the list.
        let item = Memo::new(move |last: Option<&T>| {
            list.read().iter().find(|item| key(item) == wanted).or(last).cloned().expect("the key came from the list")
        });
        item.with_untracked(|_| ());
        untrack(|| row(item))
    };
    view! { <For each=keys key=|key| *key children=build /> }.into_any()
}

/// Builds `view` from nothing for each new key, where Leptos would reuse the old elements and their state.
pub fn recreate<K>(key: Memo<K>, view: impl Fn(K) -> AnyView + Clone + Send + 'static) -> AnyView
where
    K: Clone + Eq + Hash + Send + Sync + 'static,
{
    view! { <For each=move || [key.get()] key=K::clone children=move |key| untrack(|| view(key)) /> }.into_any()
}

/// A part of a memo, which tells its readers only when that part changes.
pub fn part<T, P>(whole: Memo<T>, pick: impl Fn(&T) -> P + Send + Sync + 'static) -> Memo<P>
where
    T: Send + Sync + 'static,
    P: PartialEq + Send + Sync + 'static,
{
    Memo::new(move |_| whole.with(&pick))
}
