//! A setup or check in a conversation: one row, which opens to the end of a failure's output.

use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Run, text};

use super::row_views::{output, summary};
use crate::{
    review::{command_mark, command_name},
    shell::shell,
    ui::{Fold, part},
};

pub fn row(runs: Memo<Vec<Run>>, first: Run) -> AnyView {
    let (name, command) = (command_name(&first), first.instruction.clone().unwrap_or_default());
    let href = format!("{}?tab=checks&run={}", shell().task_href(first.task_id.unwrap_or_default()), first.id);
    let run = part(runs, move |runs| runs.iter().find(|run| run.id == first.id).unwrap_or(&first).clone());
    let outcome = view! { <span class="shrink-0">{move || command_mark(&run.read()).line()}</span> };
    let summary = summary(lu::LuListChecks, name, text::headline(&command, 200), outcome.into_any());
    view! {
        <Fold summary>
            {output(command.clone())} {move || run.get().failure.and_then(|failure| output(failure.message))}
            <a href=href.clone() class="link w-fit text-xs">
                "See the whole log"
            </a>
        </Fold>
    }
    .into_any()
}
