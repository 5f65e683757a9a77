//! A task's page, and the dialog that creates and edits tasks.

mod actions;
mod composer;
mod facts;
mod form;
mod prompt_box;
mod runs;

pub use actions::menu_items;
pub use form::TaskDialogs;
use icondata_lu as lu;
use leptos::prelude::*;
use muster_model::{Error, Message, TaskDetail};
pub use runs::{failure_note, run_mark};

use crate::{
    api,
    board::status_mark,
    changes,
    inbox::request_cards,
    projects::held_projects,
    review::{self, Reviewing, line_counts, work_mark},
    shell::{Header, for_parameter, load, problem_page, shell},
    transcript::{Transcript, bubble},
    ui::{Clock, Menu, Tab, Tabs, icon, part, recreate, rows},
};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum View {
    #[default]
    Transcript,
    Changes,
    Checks,
    Runs,
    /// The side panel, where the screen is too narrow for one.
    Details,
}

#[component]
pub fn TaskPage() -> impl IntoView {
    for_parameter("id", |id| match id.parse() {
        Ok(id) => load(move || api::task_detail(id), page),
        Err(_) => problem_page(Error::not_found("task")),
    })
}

fn page(detail: Memo<TaskDetail>) -> AnyView {
    let (shell, clock) = (shell(), Clock::current());
    let id = detail.read_untracked().task.id;
    let title = part(detail, |detail| detail.task.title.clone());
    let state = part(detail, |detail| (detail.task.status, detail.task.waiting));
    let runs = part(detail, |detail| detail.task.runs.clone());
    let shown = Memo::new(move |_| shell.query::<View>("tab").unwrap_or_default());
    let showing = move |view| Signal::derive(move || shown.get() == view);
    let reviewing = Reviewing::new(detail);
    let mark = Memo::new(move |_| {
        let (status, waiting) = state.get();
        work_mark(status, &reviewing.review.read(), &reviewing.base_branch())
            .unwrap_or_else(|| status_mark(status, waiting, clock))
    });
    let has_branch = part(detail, |detail| !detail.task.in_folder);
    let has_checks = part(detail, |TaskDetail { task, project, .. }| {
        !task.in_folder || project.check_command.is_some() || task.runs.iter().any(|run| run.cause.is_command())
    });
    let size = part(reviewing.review, |review| Some(review.size).filter(|size| size.files > 0));
    let body = move |view| match view {
        View::Transcript => conversation(detail, reviewing.draft_key("follow-up")),
        View::Changes => changes::view(reviewing),
        View::Checks => review::checks(reviewing),
        View::Runs => runs::history(runs),
        View::Details => view! { <div class="overflow-y-auto p-4">{facts::view(detail)}</div> }.into_any(),
    };
    view! {
        <Header title=move || title.get()>
            <a
                href=move || shell.href(format_args!("/?project={}", detail.read().project.id))
                class="max-w-40 shrink-0 truncate text-muted hover:text-ink max-md:hidden"
            >
                {move || detail.read().project.name.clone()}
            </a>
            <span class="shrink-0 text-muted">
                <span class="mr-2 max-md:hidden">"/"</span>
                {format!("#{id}")}
            </span>
            <h1 class="truncate text-[15px] font-semibold">{title}</h1>
            <span role="status" aria-label="Status" class="flex shrink-0 max-md:hidden">
                {move || mark.get().badge()}
            </span>
            <span class="flex-1"></span>
            {move || actions::main_button(shell, id, state.get().0, state.get().1)}
            {reviewing.merge_button()}
            <button
                type="button"
                class="btn btn-square"
                popovertarget="task-menu"
                aria-haspopup="menu"
                aria-label="Task actions"
            >
                {icon(lu::LuEllipsis)}
            </button>
            <Menu id="task-menu">{reviewing.menu_items()} {menu_items(shell, id, state.get().0, state.get().1)}</Menu>
        </Header>
        <div class="flex min-h-0 flex-1">
            <div class="flex min-w-0 flex-1 flex-col">
                <p class="flex shrink-0 overflow-hidden px-3 pt-2 md:hidden">{move || mark.get().badge()}</p>
                <Tabs>
                    <Tab href=shell.task_href(id) current=showing(View::Transcript)>
                        "Transcript"
                    </Tab>
                    <Show when=move || has_branch.get()>
                        <Tab href=shell.task_href(id) + "?tab=changes" current=showing(View::Changes)>
                            "Changes "
                            <span class="max-sm:hidden">
                                {move || size.get().map(|size| line_counts(size.added, size.removed))}
                            </span>
                        </Tab>
                    </Show>
                    <Show when=move || has_checks.get()>
                        <Tab href=shell.task_href(id) + "?tab=checks" current=showing(View::Checks)>
                            "Checks"
                        </Tab>
                    </Show>
                    <Tab href=shell.task_href(id) + "?tab=runs" current=showing(View::Runs)>
                        {move || format!("Runs {}", runs.read().len())}
                    </Tab>
                    <span class="flex lg:hidden">
                        <Tab href=shell.task_href(id) + "?tab=details" current=showing(View::Details)>
                            "Details"
                        </Tab>
                    </span>
                </Tabs>
                {review::notices(reviewing, showing(View::Changes))}
                {recreate(shown, body)}
            </div>
            <aside
                aria-label="Details"
                tabindex="0"
                class="w-[290px] shrink-0 overflow-y-auto border-l border-line p-[18px] max-lg:hidden"
                class=("hidden", showing(View::Changes))
            >
                {facts::view(detail)}
            </aside>
        </div>
    }
    .into_any()
}

fn conversation(detail: Memo<TaskDetail>, draft_key: String) -> AnyView {
    let shell = shell();
    let id = detail.read_untracked().task.id;
    let prompt = part(detail, |detail| (detail.task.prompt.clone(), detail.task.attachment_ids.clone()));
    let messages = part(detail, |detail| detail.messages.clone());
    let requests = part(detail, |detail| detail.requests.clone());
    let undelivered = part(messages, |all| all.iter().filter(|message| message.run_id.is_none()).cloned().collect());
    let waiting = move |message: Memo<Message>| {
        let Message { id: message_id, text, attachment_ids, .. } = message.get_untracked();
        view! {
            <div>
                {bubble(&text, &attachment_ids)}
                <p class="mt-1 flex items-center justify-end gap-1 text-xs text-muted">
                    "Not delivered yet"
                    <button
                        type="button"
                        class="btn btn-quiet btn-small"
                        on:click=move |_| shell.act(api::withdraw_message(id, message_id))
                    >
                        "Withdraw"
                    </button>
                </p>
            </div>
        }
        .into_any()
    };
    let project_id = part(detail, |detail| detail.project.id);
    let sent = Trigger::new();
    view! {
        <Transcript
            runs=part(detail, |detail| detail.task.runs.clone())
            messages
            asking=part(requests, |requests| !requests.is_empty())
            to_end=sent
            opening=move || prompt.with(|(text, images)| bubble(text, images))
        >
            {request_cards(requests, |_| ().into_any())}
            {move || held_projects(Some(project_id.get()))}
            {rows(undelivered, |message| message.id, waiting)}
        </Transcript>
        <composer::Composer detail draft_key sent />
    }
    .into_any()
}
