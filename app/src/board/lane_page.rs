//! All of one lane, a page at a time.

use leptos::prelude::*;
use muster_model::{Error, Lane};

use super::{card_row, filter};
use crate::{
    api,
    shell::{Page, Pager, for_parameter, load, problem_page, shell},
    ui::part,
};

#[component]
pub fn LanePage() -> impl IntoView {
    let shell = shell();
    for_parameter("lane", move |lane| {
        let Ok(lane) = lane.parse::<Lane>() else { return problem_page(Error::not_found("lane")) };
        let fetch = move || api::lane(filter::current(shell), lane, shell.query("after"), 4 * Lane::PAGE);
        load(fetch, move |page| {
            view! {
                <Page title=lane.label()>
                    <div class="flex flex-col gap-2">
                        {move || page.read().items.iter().map(|card| card_row(card, ().into_any())).collect_view()}
                    </div>
                    <Pager next=part(page, |page| page.next) />
                </Page>
            }
            .into_any()
        })
    })
}
