//! Finding tasks by their title, prompt, tags, result or number.

mod palette;

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::SearchHit;
pub use palette::Palette;

use crate::{
    api,
    board::card_row,
    shell::{Page, load, shell},
    ui::{Empty, Form, Input, Submission, format},
};

async fn hits(query: String) -> api::Reply<Vec<SearchHit>> {
    if query.trim().is_empty() { Ok(Vec::new()) } else { api::search(query).await }
}

#[component]
pub fn SearchPage() -> impl IntoView {
    let shell = shell();
    let query = Memo::new(move |_| shell.query::<String>("q").unwrap_or_default());
    let fetch = move || {
        let query = query.get();
        async move { Ok((query.clone(), hits(query).await?)) }
    };
    load(fetch, move |found| {
        let typed = RwSignal::new(query.get_untracked());
        Effect::watch(move || query.get(), move |query, _, _| typed.set(query.clone()), false);
        let submit = move || shell.go(untrack(|| shell.here_with(&[("q", Some(typed.get()))])));
        let results = move || match &*found.read() {
            (query, _) if query.trim().is_empty() => {
                let about = "By title, prompt, tag, result or #number.";
                view! { <Empty glyph=lu::LuSearch title="Search all tasks" about /> }.into_any()
            }
            (query, hits) if hits.is_empty() => view! {
                <Empty
                    glyph=lu::LuSearch
                    title=format!("No task matches “{query}”")
                    about="Try fewer or shorter words."
                />
            }
            .into_any(),
            (query, hits) => view! {
                <div class="flex flex-col gap-2">
                    <p role="status" class="text-muted">
                        {format::counted(hits.len() as i64, "task")}
                    </p>
                    {hits.iter().map(|hit| card_row(&hit.card, snippet(&hit.snippet, query))).collect_view()}
                </div>
            }
            .into_any(),
        };
        view! {
            <Page title="Search">
                <Form submission=Submission::new("search") on_submit=submit>
                    <Input name="q" label="Search for" kind="search" value=typed>
                        <button type="submit" class="btn">
                            "Search"
                        </button>
                    </Input>
                </Form>
                {results}
            </Page>
        }
        .into_any()
    })
}

/// The snippet, with the first of the query's words that it holds marked.
fn snippet(text: &str, query: &str) -> AnyView {
    let (lower, query) = (text.to_ascii_lowercase(), query.to_ascii_lowercase());
    let found = query.split_whitespace().find_map(|word| lower.find(word).map(|start| start..start + word.len()));
    let content = match found {
        None if text.is_empty() => return ().into_any(),
        None => text.to_owned().into_any(),
        Some(word) => view! {
            {text[..word.start].to_owned()}
            <mark class="bg-transparent font-semibold text-ink">{text[word.clone()].to_owned()}</mark>
            {text[word.end..].to_owned()}
        }
        .into_any(),
    };
    view! { <span class="line-clamp-2 text-xs text-muted wrap-anywhere">{content}</span> }.into_any()
}
