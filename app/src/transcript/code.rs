//! A block of code. It shows plain at once, and in colour once it has stopped growing.

use gloo_timers::future::TimeoutFuture;
use leptos::{prelude::*, server_fn::codec::Json, task::spawn_local};
use serde::{Deserialize, Serialize};

use crate::{api::Fault, ui::CopyButton};

/// Longer code stays plain.
pub const HIGHLIGHT_BYTES: usize = 8 * 1024;
const SETTLE_MS: u32 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Syntax {
    Comment,
    String,
    Constant,
    Keyword,
    Name,
    /// In a diff, the words that differ from the line on the other side.
    Changed,
}

pub type Span = (Option<Syntax>, String);

/// The grammars are larger than all the rest of the app, so they stay on the server.
#[server(prefix = "/fn", input = Json)]
async fn highlight(language: String, code: String) -> Result<Option<Vec<Span>>, Fault> {
    Ok(tokio::task::spawn_blocking(move || super::highlight::spans(&language, &code)).await.ok().flatten())
}

pub fn coloured(spans: Vec<Span>) -> AnyView {
    let span = |(syntax, text): Span| match syntax.map(<&str>::from) {
        Some(syntax) => view! { <span data-syntax=syntax>{text}</span> }.into_any(),
        None => text.into_any(),
    };
    spans.into_iter().map(span).collect_view().into_any()
}

#[component]
pub fn CodeBlock(language: String, code: String) -> impl IntoView {
    let spans = RwSignal::new(vec![(None, code.clone())]);
    if cfg!(feature = "hydrate") && !language.is_empty() && code.len() <= HIGHLIGHT_BYTES {
        let reply = highlight(language, code.clone());
        spawn_local(async move {
            // A block that is still streaming is replaced before this ends.
            TimeoutFuture::new(SETTLE_MS).await;
            if !spans.is_disposed()
                && let Ok(Some(highlighted)) = reply.await
            {
                spans.try_set(highlighted);
            }
        });
    }
    view! {
        <div class="panel relative">
            <pre class="overflow-x-auto p-3 pr-10" tabindex="0">
                <code>{move || coloured(spans.get())}</code>
            </pre>
            <span class="absolute right-1.5 top-1.5 rounded-md bg-surface">
                <CopyButton text=code />
            </span>
        </div>
    }
    .into_any()
}
