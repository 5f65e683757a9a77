//! Making and revoking API tokens.

use leptos::prelude::*;
use muster_model::{ApiToken, CreatedToken};

use crate::{
    api,
    shell::shell,
    ui::{Clock, CopyButton, Form, FormProblem, Input, Submission, rows},
};

pub fn view(tokens: Memo<Vec<ApiToken>>) -> AnyView {
    let (shell, clock, submission) = (shell(), Clock::current(), Submission::new("token"));
    let (name, created) = (RwSignal::new(String::new()), RwSignal::new(None::<CreatedToken>));
    let create = move || {
        submission.send(api::create_api_token(name.get_untracked()), move |token| {
            created.set(Some(token));
            name.set(String::new());
            shell.live.refresh();
        });
    };
    let secret = move || {
        created.get().map(|CreatedToken { secret, .. }| {
            view! {
                <div role="status" class="mt-3">
                    <p class="mb-1 text-good">"Copy this token now. It is not shown again."</p>
                    <div class="flex items-center gap-2">
                        <code class="well flex-1 select-all">{secret.clone()}</code>
                        <CopyButton text=secret />
                    </div>
                </div>
            }
        })
    };
    let row = move |token: Memo<ApiToken>| {
        let ApiToken { id, name, created_at, .. } = token.get_untracked();
        let used =
            move || token.read().used_at.map_or("never used".to_owned(), |at| format!("used {}", clock.relative(at)));
        let what = format!("“{name}”");
        let revoke = move |_| {
            shell.confirmations.ask("Revoke", &what, "Scripts that use this token stop working at once.", move || {
                created.try_update(|created| created.take_if(|created| created.token.id == id));
                shell.act(api::revoke_api_token(id));
            });
        };
        view! {
            <div class="flex items-center gap-3 px-4 py-3">
                <div class="min-w-0 flex-1">
                    <p class="truncate font-medium">{name.clone()}</p>
                    <p class="text-xs text-muted">
                        {move || format!("Made {}, {}", clock.relative(created_at), used())}
                    </p>
                </div>
                <button type="button" class="btn btn-small" aria-label=format!("Revoke {name}") on:click=revoke>
                    "Revoke"
                </button>
            </div>
        }
        .into_any()
    };
    view! {
        <div class="panel list">
            <div class="p-4">
                <Form submission on_submit=create>
                    <Input name="name" label="Token name" value=name placeholder="What will use it">
                        <button type="submit" class="btn">
                            "Create token"
                        </button>
                    </Input>
                    <FormProblem />
                </Form>
                {secret}
            </div>
            {rows(tokens, |token| token.id, row)}
        </div>
    }
    .into_any()
}
