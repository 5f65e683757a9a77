//! The HTML around the app, and the one page that is shown without it.

use leptos::{nonce::use_nonce, prelude::*};
use leptos_meta::MetaTags;

use super::frame::Logo;
use crate::{App, ui::THEME_KEY};

/// Where the built assets are served.
pub struct Links {
    pub style: String,
    pub script: String,
    pub wasm: String,
    pub icon: String,
}

pub fn document(links: Links) -> impl IntoView {
    let nonce = use_nonce().map(|nonce| nonce.to_string()).unwrap_or_default();
    let Links { script, wasm, .. } = &links;
    let start =
        format!("import init, {{ hydrate }} from {script:?}; await init({{ module_or_path: {wasm:?} }}); hydrate();");
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                {head(&links, &nonce)}
                <link rel="preload" href=wasm.clone() r#as="fetch" crossorigin="anonymous" fetchpriority="low" />
                <script type="module" nonce=nonce.clone() inner_html=start></script> <MetaTags />
            </head>
            <body>
                <App />
            </body>
        </html>
    }
}

pub fn signed_out(links: Links, nonce: &str, reason: &str) -> String {
    let page = || {
        view! {
            <!DOCTYPE html>
            <html lang="en">
                <head>{head(&links, nonce)} <title>"Sign in · Muster"</title></head>
                <body>
                    <main class="mx-auto flex min-h-dvh max-w-md flex-col justify-center gap-5 p-5">
                        <Logo />
                        <div class="panel grid gap-3 p-6">
                            <h1 class="text-lg font-semibold">"Sign in with a link"</h1>
                            <p>{reason.to_owned()}</p>
                            <p class="text-muted">"Run this where Muster runs, then open the link that it prints:"</p>
                            <pre class="well">"muster login-link"</pre>
                        </div>
                    </main>
                </body>
            </html>
        }
        .to_html()
    };
    Owner::new().with(page)
}

fn head(links: &Links, nonce: &str) -> AnyView {
    // Runs before the first paint, so that a chosen theme never flashes.
    let theme = format!(
        "try {{ document.documentElement.dataset.theme = JSON.parse(localStorage[{THEME_KEY:?}]) }} catch {{}}"
    );
    view! {
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content" />
        <script nonce=nonce.to_owned() inner_html=theme></script>
        <link rel="stylesheet" href=links.style.clone() />
        <link rel="icon" href=links.icon.clone() />
    }
    .into_any()
}
