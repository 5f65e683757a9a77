//! Settings: limits, worktrees, API tokens, the theme and signing out.

mod limits;
mod tokens;
mod worktrees;

use icondata_lu as lu;
use leptos::prelude::*;

use crate::{
    api,
    shell::{Page, load, shell},
    ui::{Choice, Section, THEME_KEY, icon, part, recall, remember},
};

#[component]
pub fn SettingsPage() -> impl IntoView {
    let shell = shell();
    let sign_out = move |_| shell.act_then(api::sign_out(), |()| drop(location().reload()));
    let fetch = || async { futures::try_join!(api::settings(), api::api_tokens()) };
    load(fetch, move |data| {
        view! {
            <Page title="Settings">
                <Section
                    title="Runs"
                    about="These apply to all projects and agents. Time spent waiting for you never counts."
                >
                    {limits::form(data.read_untracked().0)}
                </Section>
                <Section title="Worktrees" about="Each task in a git project works in a folder of its own.">
                    {worktrees::view()}
                </Section>
                <Section title="API tokens" about="For scripts that use the REST API. A token can do all that you can.">
                    {tokens::view(part(data, |(_, tokens)| tokens.clone()))}
                </Section>
                <Section title="Theme" about="For this browser.">
                    {themes()}
                </Section>
                <Section
                    title="Sign-in"
                    about="To sign in again, or on another device, you need a new link from the command line."
                >
                    <button type="button" class="btn w-fit" on:click=sign_out>
                        {icon(lu::LuLogOut)}
                        "Sign out"
                    </button>
                </Section>
            </Page>
        }
        .into_any()
    })
}

fn themes() -> AnyView {
    let chosen = RwSignal::new("system".to_owned());
    Effect::new(move || recall(THEME_KEY).into_iter().for_each(|theme| chosen.set(theme)));
    let choice = move |(theme, label): (&'static str, &'static str)| {
        let pick = move || {
            chosen.set(theme.to_owned());
            remember(THEME_KEY, &theme);
            document().document_element().map(|root| root.set_attribute("data-theme", theme));
        };
        view! { <Choice group="theme" label checked=Signal::derive(move || *chosen.read() == theme) on_pick=pick /> }
    };
    let themes = [("system", "System"), ("light", "Light"), ("dark", "Dark")];
    view! {
        <div role="radiogroup" aria-label="Theme" class="grid grid-cols-3 gap-2">
            {themes.map(choice).into_iter().collect_view()}
        </div>
    }
    .into_any()
}
