//! How many runs there may be, how long they may take, how often they are retried, and how long worktrees stay.

use leptos::prelude::*;
use muster_model::{Error, Settings};

use crate::{
    api,
    shell::shell,
    ui::{Buttons, Form, Input, Submission, SubmitButton, number},
};

pub fn form(settings: Settings) -> AnyView {
    let (toasts, submission) = (shell().toasts, Submission::new("settings"));
    let [runs, processes, retries, keep] =
        [settings.max_runs, settings.max_processes, settings.max_retries, settings.keep_workspaces_hours]
            .map(|count| RwSignal::new(count.to_string()));
    let [idle, total] =
        [settings.idle_timeout_seconds, settings.total_timeout_seconds].map(|seconds| RwSignal::new(minutes(seconds)));
    let read = move || -> Result<_, Error> {
        Ok(Settings {
            max_runs: number("max_runs", &runs.read())?,
            max_processes: number("max_processes", &processes.read())?,
            idle_timeout_seconds: seconds("idle_timeout_seconds", &idle.read())?,
            total_timeout_seconds: seconds("total_timeout_seconds", &total.read())?,
            max_retries: number("max_retries", &retries.read())?,
            keep_workspaces_hours: number("keep_workspaces_hours", &keep.read())?,
        })
    };
    let submit = move || match untrack(read) {
        Ok(settings) => submission.send(api::update_settings(settings), move |_| toasts.done("Settings saved", None)),
        Err(error) => submission.refuse(error.into()),
    };
    view! {
        <div class="panel p-4">
            <Form submission on_submit=submit>
                <div class="grid gap-4 md:grid-cols-2">
                    <Input
                        name="max_runs"
                        label="Runs at once"
                        value=runs
                        hint="A run that waits for you gives up its place."
                    />
                    <Input
                        name="max_processes"
                        label="Agent processes"
                        value=processes
                        hint="Alive at once, waiting ones included."
                    />
                    <Input
                        name="idle_timeout_seconds"
                        label="Idle limit, in minutes"
                        value=idle
                        hint="A run ends after this long without output."
                    />
                    <Input
                        name="total_timeout_seconds"
                        label="Total limit, in minutes"
                        value=total
                        hint="A run ends after working this long."
                    />
                    <Input
                        name="max_retries"
                        label="Retries"
                        value=retries
                        hint="After a passing fault, such as an overloaded provider."
                    />
                    <Input
                        name="keep_workspaces_hours"
                        label="Keep worktrees, in hours"
                        value=keep
                        hint="After a task has finished. Unmerged work is always kept."
                    />
                </div>
                <Buttons>
                    <SubmitButton label="Save" />
                </Buttons>
            </Form>
        </div>
    }
    .into_any()
}

fn minutes(seconds: u32) -> String {
    ((f64::from(seconds) / 0.6).round() / 100.0).to_string()
}

fn seconds(field: &str, minutes: &str) -> Result<u32, Error> {
    let minutes = minutes.trim().parse::<f64>().ok().filter(|minutes| minutes.is_finite() && *minutes >= 0.0);
    minutes
        .map(|minutes| (minutes * 60.0).round() as u32)
        .ok_or(Error::invalid(field, "Enter a number of minutes, such as 30."))
}

#[cfg(test)]
mod tests {
    #[test]
    fn saving_an_untouched_time_changes_nothing() {
        assert!((0..4000).all(|time| super::seconds("", &super::minutes(time)) == Ok(time)));
    }
}
