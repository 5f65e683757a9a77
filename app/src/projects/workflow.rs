//! The project form's fields for checks, worktrees and merging. Hidden ones keep their values through a save.

use gloo_timers::future::TimeoutFuture;
use leptos::{prelude::*, task::spawn_local};
use muster_model::{Error, Project, ProjectInput};

use crate::{
    api,
    ui::{Choice, Input, Section, TextArea, optional_number},
};

/// How long the path rests before its folder is looked at.
const SETTLE_MS: u32 = 250;

const AUTO_MERGE: &str = "A person is always needed if there is no check, if agent or CI configuration changed, after a \
                          conflict, and once someone has begun to review.";

#[derive(Clone, Copy, Default)]
pub struct Workflow {
    base_branch: RwSignal<String>,
    max_worktree_runs: RwSignal<String>,
    copy_files: RwSignal<String>,
    setup_command: RwSignal<String>,
    check_command: RwSignal<String>,
    max_check_fixes: RwSignal<String>,
    auto_merge: RwSignal<bool>,
    /// What a blank base branch stands for; None if the folder is not in git.
    default_branch: RwSignal<Option<String>>,
}

impl Workflow {
    pub fn new(project: Option<&Project>) -> Self {
        let text = |text: Option<String>| RwSignal::new(text.unwrap_or_default());
        project.cloned().map_or_else(Self::default, |project| Self {
            default_branch: RwSignal::new(project.base_branch.clone()),
            base_branch: text(project.base_branch),
            max_worktree_runs: text(project.max_worktree_runs.map(|max| max.to_string())),
            copy_files: RwSignal::new(project.copy_files.join("\n")),
            setup_command: text(project.setup_command),
            check_command: text(project.check_command),
            max_check_fixes: RwSignal::new(project.max_check_fixes.to_string()),
            auto_merge: RwSignal::new(project.auto_merge),
        })
    }

    /// With the other fields blank.
    pub fn input(self) -> Result<ProjectInput, Error> {
        Ok(ProjectInput {
            base_branch: Some(self.base_branch.get()),
            max_worktree_runs: optional_number("max_worktree_runs", &self.max_worktree_runs.read())?,
            copy_files: self.copy_files.read().lines().map(str::to_owned).collect(),
            setup_command: Some(self.setup_command.get()),
            check_command: Some(self.check_command.get()),
            max_check_fixes: optional_number("max_check_fixes", &self.max_check_fixes.read())?,
            auto_merge: self.auto_merge.get(),
            ..ProjectInput::default()
        })
    }

    fn follow_folder(self, path: RwSignal<String>) {
        Effect::new(move || {
            let asked = path.get();
            spawn_local(async move {
                let is_current = || path.try_with_untracked(|path| *path == asked) == Some(true);
                TimeoutFuture::new(SETTLE_MS).await;
                if is_current()
                    && !asked.is_empty()
                    && let Ok(branch) = api::default_base_branch(asked.clone()).await
                    && is_current()
                {
                    self.default_branch.set(branch);
                }
            });
        });
    }

    pub fn fields(self, path: RwSignal<String>) -> AnyView {
        self.follow_folder(path);
        view! {
            <hr class="mt-2 border-line" />
            <Section title="Check" about="Muster runs it when the agent has finished, and hands a failure back to it.">
                <TextArea
                    name="check_command"
                    label="Check command"
                    value=self.check_command
                    placeholder="cargo test"
                    hint="A shell command that must succeed."
                    mono=true
                />
                <Input
                    name="max_check_fixes"
                    label="Tries to fix it"
                    value=self.max_check_fixes
                    placeholder="3"
                    hint="How often a failed check goes back to the agent before it comes to you."
                />
            </Section>
            <Show when=move || self.default_branch.read().is_some()>
                <hr class="mt-2 border-line" />
                <Section
                    title="Worktrees and merging"
                    about="This folder is in git, so each task gets a branch and a worktree."
                >
                    <div class="flex flex-col gap-4 md:flex-row">
                        <Input
                            name="base_branch"
                            label="Base branch"
                            value=self.base_branch
                            placeholder=move || self.default_branch.get().unwrap_or_default()
                            hint="Where tasks start and merge."
                            mono=true
                        />
                        <Input
                            name="max_worktree_runs"
                            label="Worktree tasks at once"
                            value=self.max_worktree_runs
                            placeholder="No limit of its own"
                        />
                    </div>
                    <TextArea
                        name="copy_files"
                        label="Files to copy"
                        value=self.copy_files
                        placeholder=".env*"
                        hint="Untracked files that each worktree needs, one path or pattern a line. They are never committed."
                        mono=true
                    />
                    <TextArea
                        name="setup_command"
                        label="Setup command"
                        value=self.setup_command
                        placeholder="npm ci"
                        hint="Makes a new worktree ready. Like the agent and the check, it has a free port in `PORT`."
                        mono=true
                    />
                    <Choice
                        group="auto_merge"
                        label="Merge by itself when the check passes"
                        about=AUTO_MERGE
                        multiple=true
                        checked=self.auto_merge
                        on_pick=move || self.auto_merge.set(!self.auto_merge.get_untracked())
                    />
                </Section>
            </Show>
        }
        .into_any()
    }
}
