//! A request and the buttons that answer it. Nothing can be allowed before all of it is on screen.

use icondata_lu as lu;
use leptos::{prelude::*, task::spawn_local};
use muster_model::{Answer, Ask, Decision, Request, text::headline};

use super::questions::Questions;
use crate::{
    api,
    shell::shell,
    transcript::{diff_lines, markdown},
    ui::{Buttons, Form, Input, Mark, Submission, SubmitButton, focus_soon, icon, rows, single_click},
};

/// The longest command that fits on a board card.
const CARD_COMMAND_BYTES: usize = 160;

/// The short form, for a card: a short command can be answered there, anything else opens the task.
pub fn quick_answer(request: &Request) -> AnyView {
    let (shell, id) = (shell(), request.id);
    let decide = move |decision| single_click(move || shell.act(api::answer_request(id, Answer::decided(decision))));
    match &request.ask {
        Ask::Command { command, reason }
            if command.len() <= CARD_COMMAND_BYTES && command.lines().count() <= 4 && !is_cut(&request.ask) =>
        {
            view! {
                <pre class="well">{command.clone()}</pre>
                {reason
                    .as_ref()
                    .map(|reason| view! { <p class="text-muted wrap-anywhere">{headline(reason, 120)}</p> })}
                <div class="relative flex w-fit gap-2">
                    <button type="button" class="btn btn-small btn-primary" on:click=decide(Decision::Allow)>
                        "Allow"
                    </button>
                    <button type="button" class="btn btn-small" on:click=decide(Decision::Deny)>
                        "Deny"
                    </button>
                </div>
            }
            .into_any()
        }
        ask => view! {
            <p class="well">{ask_summary(ask)}</p>
            <a href=request.task_id.map(|id| shell.task_href(id)) class="btn btn-small btn-primary relative w-fit">
                {if matches!(ask, Ask::Questions { .. }) { "Answer" } else { "Review" }}
            </a>
        }
        .into_any(),
    }
}

/// The long form of each request, under what `origin` says about it.
pub fn request_cards(requests: Memo<Vec<Request>>, origin: fn(&Request) -> AnyView) -> AnyView {
    rows(requests, |request| request.id, move |request| request_card(request.get_untracked(), origin))
}

fn request_card(request: Request, origin: fn(&Request) -> AnyView) -> AnyView {
    let id = request.id;
    let title = format!("{} {}", request.agent.handle, request.ask.headline());
    let origin = origin(&request);
    let whole = RwSignal::new((!is_cut(&request.ask)).then_some(Ok(request)));
    let changed = shell().live.changed;
    Effect::new(move || {
        changed.track();
        if !matches!(*whole.read_untracked(), Some(Ok(_))) {
            spawn_local(async move {
                let reply = api::request(id).await;
                whole.try_maybe_update(|whole| match whole {
                    Some(Ok(_)) => (false, ()),
                    _ => (true, *whole = Some(reply)),
                });
            });
        }
    });
    let body = move || match whole.get() {
        None => Mark::working("Loading all of it…").line(),
        Some(Err(fault)) => Mark::problem(fault.message).note(),
        Some(Ok(request)) => view! { <AnswerForm request /> }.into_any(),
    };
    view! {
        <div role="group" aria-label=title.clone() class="panel flex flex-col gap-2.5 border-ask p-3.5">
            {origin}
            <p class="status font-semibold text-ask">{icon(lu::LuHand)} {title.clone()}</p>
            {body}
        </div>
    }
    .into_any()
}

#[component]
fn AnswerForm(request: Request) -> impl IntoView {
    let Request { id, ask, rule, task_id, .. } = request;
    let live = shell().live;
    let submission = Submission::new(format!("request-{id}"));
    let send = Callback::new(move |answer| submission.send(api::answer_request(id, answer), move |()| live.refresh()));
    if let Ask::Questions { questions } = ask {
        return view! { <Questions id questions submission send /> }.into_any();
    }

    let decide = move |decision| single_click(move || send.run(Answer::decided(decision)));
    let (explaining, message) = (RwSignal::new(false), RwSignal::new(String::new()));
    let explain = move |_| {
        explaining.set(true);
        focus_soon(format!("#{}", submission.field_id("message")));
    };
    let deny_with_message = move || {
        let message = Some(message.get_untracked()).filter(|message| !message.trim().is_empty());
        send.run(Answer { message, ..Answer::decided(Decision::Deny) });
    };
    let lasting = rule.filter(|_| task_id.is_some()).map(|rule| {
        view! {
            <button type="button" class="btn" on:click=decide(Decision::AllowForTask)>
                "Allow for this task"
            </button>
            <button
                type="button"
                class="btn"
                title=format!("Adds “{rule}” to the project's allow rules")
                on:click=decide(Decision::AllowAlways)
            >
                "Always allow"
            </button>
        }
    });
    let allow = if matches!(ask, Ask::Plan { .. }) { "Approve" } else { "Allow" };
    view! {
        {ask_detail(&ask)}
        <Form submission on_submit=deny_with_message>
            <Buttons>
                <button type="button" class="btn btn-primary" on:click=decide(Decision::Allow)>
                    {allow}
                </button>
                <button type="button" class="btn" on:click=single_click(deny_with_message)>
                    "Deny"
                </button>
                {lasting}
                <Show when=move || !explaining.get()>
                    <button type="button" class="btn btn-quiet" on:click=explain>
                        "Say what to do instead"
                    </button>
                </Show>
            </Buttons>
            <Show when=move || explaining.get()>
                <Input name="message" label="What to do instead" value=message>
                    <SubmitButton label="Deny and send" />
                </Input>
            </Show>
        </Form>
    }
    .into_any()
}

pub fn ask_summary(ask: &Ask) -> String {
    let text = match ask {
        Ask::Command { command: text, .. } | Ask::Tool { name: text, .. } | Ask::Plan { plan: text } => text,
        Ask::Edit { paths, .. } => &paths.join(", "),
        Ask::Questions { questions } => questions.first().map_or("", |question| &question.text),
    };
    headline(text, 100)
}

pub fn ask_detail(ask: &Ask) -> AnyView {
    match ask {
        Ask::Command { command, reason } => view! {
            <pre class="well">{command.clone()}</pre>
            {reason.clone().map(|reason| view! { <p class="text-muted wrap-anywhere">{reason}</p> })}
        }
        .into_any(),
        Ask::Edit { paths, diff } => view! {
            <pre class="well">{paths.join("\n")}</pre>
            {(!diff.is_empty())
                .then(|| view! { <div class="panel overflow-hidden">{diff_lines(diff.clone(), 60)}</div> })}
        }
        .into_any(),
        Ask::Tool { name, input } => view! { <pre class="well">{format!("{name} {input}")}</pre> }.into_any(),
        Ask::Plan { plan } => markdown(Signal::stored(plan.clone())),
        Ask::Questions { questions } => {
            let texts: Vec<_> = questions.iter().map(|question| question.text.as_str()).collect();
            view! { <p class="well">{texts.join("\n")}</p> }.into_any()
        }
    }
}

fn is_cut(ask: &Ask) -> bool {
    ask.clone().texts_mut().iter().any(|text| text.ends_with('…'))
}
