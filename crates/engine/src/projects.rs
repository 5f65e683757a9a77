//! Projects: folders that a person trusts agents to work in.

use muster_machine::{ListFolders, ResolveFolder, git::FindBaseBranch};
use muster_model::{Error, FolderListing, Id, Project, ProjectInput, Result, limits, rules, text};
use sea_orm::{ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, Set, Unchanged};

use crate::{
    Caller, Engine, attachments,
    runs::live_runs,
    settings,
    store::{
        Stored,
        entities::{merges, projects, runs, tasks},
    },
};

pub async fn find(db: &impl ConnectionTrait, caller: &Caller, id: Id) -> Result<projects::Model> {
    if caller.sees(id) { find_any(db, id).await } else { Err(Error::not_found("project")) }
}

pub async fn find_any(db: &impl ConnectionTrait, id: Id) -> Result<projects::Model> {
    projects::Entity::find_by_id(id).one(db).await?.ok_or_else(|| Error::not_found("project"))
}

pub fn view(project: projects::Model) -> Project {
    Project {
        id: project.id,
        name: project.name,
        path: project.path,
        allow_rules: project.allow_rules.0,
        max_runs: project.max_runs as u32,
        changed_config: project.changed_config.unwrap_or_default().0,
        base_branch: project.base_branch,
        max_worktree_runs: project.max_worktree_runs.map(|max| max as u32),
        copy_files: project.copy_files.0,
        setup_command: project.setup_command,
        check_command: project.check_command,
        max_check_fixes: project.max_check_fixes as u32,
        auto_merge: project.auto_merge,
        created_at: project.created_at,
    }
}

/// Rules without blanks or repeats.
pub fn checked_rules(given: impl IntoIterator<Item = String>) -> Result<Stored<Vec<String>>> {
    let mut kept: Vec<String> = Vec::new();
    for rule in given {
        let rule = text::paragraphs("allow_rules", &rule, limits::ROLE_BYTES)?;
        if rule.is_empty() || kept.contains(&rule) {
            continue;
        } else if !rules::is_valid(&rule) {
            let advice = "Write one command without ; | & $ > or wildcards. End it with ` *` to allow any arguments.";
            return Err(Error::invalid(
                "allow_rules",
                format!("“{}” cannot be a rule. {advice}", text::headline(&rule, 80)),
            ));
        } else if kept.len() == limits::RULES {
            return Err(Error::invalid("allow_rules", format!("There can be up to {} rules.", limits::RULES)));
        }
        kept.push(rule);
    }
    Ok(Stored(kept))
}

/// Patterns that stay inside the project, without blanks.
fn checked_patterns(given: &[String]) -> Result<Stored<Vec<String>>> {
    let patterns = given.iter().map(|pattern| text::paragraphs("copy_files", pattern, limits::RULE_CHARS));
    let patterns: Vec<String> = patterns.filter(|pattern| *pattern != Ok(String::new())).collect::<Result<_>>()?;
    if patterns.len() > limits::COPY_PATTERNS {
        return Err(Error::invalid("copy_files", format!("There can be up to {} entries.", limits::COPY_PATTERNS)));
    }
    match patterns
        .iter()
        .find(|pattern| pattern.starts_with(['/', '~', ':']) || pattern.split('/').any(|part| part == ".."))
    {
        Some(outside) => {
            Err(Error::invalid("copy_files", format!("“{outside}” is not a path within the project's folder.")))
        }
        None => Ok(Stored(patterns)),
    }
}

/// A list of changed configuration files with more added.
pub fn with_changes(earlier: Option<Stored<Vec<String>>>, files: &[String]) -> Option<Stored<Vec<String>>> {
    let mut changed = [&earlier.unwrap_or_default().0, files].concat();
    changed.sort();
    changed.dedup();
    Some(Stored(changed))
}

/// Keeps agents from starting in a project until a person has seen that these files changed.
pub async fn hold(db: &impl ConnectionTrait, id: Id, files: &[String]) -> Result<()> {
    let changed_config = Set(with_changes(find_any(db, id).await?.changed_config, files));
    Ok(projects::ActiveModel { id: Unchanged(id), changed_config, ..Default::default() }.update(db).await.map(drop)?)
}

async fn require_idle(db: &impl ConnectionTrait, id: Id) -> Result<()> {
    if merges::Entity::find().filter(merges::Column::ProjectId.eq(id)).one(db).await?.is_some() {
        return Err(Error::conflict("A task is being merged in this project. Let that finish first."));
    }
    match live_runs().filter(runs::Column::ProjectId.eq(id)).one(db).await? {
        Some(_) => Err(Error::conflict("An agent is working in this project. Stop its task first.")),
        None => Ok(()),
    }
}

impl Engine {
    pub async fn projects(&self, caller: &Caller) -> Result<Vec<Project>> {
        let visible = projects::Entity::find().filter(caller.visible(projects::Column::Id));
        Ok(visible.order_by_asc(projects::Column::Id).all(self.0.db.read()).await?.into_iter().map(view).collect())
    }

    pub async fn project(&self, caller: &Caller, id: Id) -> Result<Project> {
        find(self.0.db.read(), caller, id).await.map(view)
    }

    pub async fn create_project(&self, caller: &Caller, input: ProjectInput) -> Result<Project> {
        self.save_project(caller, None, input).await
    }

    pub async fn update_project(&self, caller: &Caller, id: Id, input: ProjectInput) -> Result<Project> {
        self.save_project(caller, Some(id), input).await
    }

    async fn save_project(&self, caller: &Caller, id: Option<Id>, input: ProjectInput) -> Result<Project> {
        caller.require_admin()?;
        let path =
            text::required("path", text::paragraphs("path", &input.path, limits::ROLE_BYTES)?, "Choose a folder.")?;
        let path = self.ask_machine(ResolveFolder(path)).await?.map_err(|problem| Error::invalid("path", problem))?;
        let name = match text::line("name", &input.name, limits::NAME_CHARS)? {
            name if name.is_empty() => {
                text::headline(path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(&path), limits::NAME_CHARS)
            }
            name => name,
        };
        let wanted = text::optional("base_branch", input.base_branch.as_deref(), limits::RULE_CHARS)?;
        let base_branch = self.ask_git(FindBaseBranch { folder: path.clone(), wanted }).await;
        let max_worktree_runs =
            input.max_worktree_runs.map(|max| settings::run_limit(max).map_err(|error| error.at("max_worktree_runs")));
        let mut project = projects::ActiveModel {
            base_branch: Set(base_branch.map_err(|refusal| Error::invalid("base_branch", refusal.message))?),
            max_worktree_runs: Set(max_worktree_runs.transpose()?.map(i64::from)),
            copy_files: Set(checked_patterns(&input.copy_files)?),
            setup_command: Set(text::optional("setup_command", input.setup_command.as_deref(), limits::ROLE_BYTES)?),
            check_command: Set(text::optional("check_command", input.check_command.as_deref(), limits::ROLE_BYTES)?),
            max_check_fixes: Set(
                settings::within("max_check_fixes", input.max_check_fixes.unwrap_or(3), 0..=20)?.into()
            ),
            auto_merge: Set(input.auto_merge),
            machine_id: Set(self.0.machine_id),
            name: Set(name),
            path: Set(path.clone()),
            max_runs: Set(settings::run_limit(input.max_runs.unwrap_or(1))?.into()),
            allow_rules: Set(checked_rules(input.allow_rules)?),
            ..Default::default()
        };

        let txn = self.0.db.write().await?;
        let same_folder = projects::Entity::find()
            .filter(projects::Column::MachineId.eq(self.0.machine_id))
            .filter(projects::Column::Path.eq(&path));
        if let Some(other) = same_folder.one(&txn).await?.filter(|other| Some(other.id) != id) {
            return Err(Error::invalid("path", format!("This folder is already the project “{}”.", other.name)));
        }
        let project = if let Some(id) = id {
            if find(&txn, caller, id).await?.path != path {
                require_idle(&txn, id).await.map_err(|error| error.at("path"))?;
                self.move_workspaces(&txn, id, &path).await?;
            }
            project.id = Unchanged(id);
            project.update(&txn).await?
        } else {
            project.created_at = Set(self.now());
            project.insert(&txn).await?
        };
        self.commit_by(txn, caller, "save_project", project.id).await?;
        Ok(view(project))
    }

    /// Says that the changes to the agents' configuration have been seen, so that work can go on.
    pub async fn trust_project(&self, caller: &Caller, id: Id) -> Result<Project> {
        caller.require_admin()?;
        let txn = self.0.db.write().await?;
        find(&txn, caller, id).await?;
        let trusted = projects::ActiveModel { id: Unchanged(id), changed_config: Set(None), ..Default::default() };
        let project = trusted.update(&txn).await?;
        self.commit_by(txn, caller, "trust_project", id).await?;
        Ok(view(project))
    }

    /// Deletes the project and its tasks. Its folder is not touched, and unmerged work stays on its branches.
    pub async fn delete_project(&self, caller: &Caller, id: Id) -> Result<()> {
        caller.require_admin()?;
        let txn = self.0.db.write().await?;
        find(&txn, caller, id).await?;
        require_idle(&txn, id).await?;
        let mut released = Vec::new();
        for workspace in crate::workspaces::of_project(&txn, id).await? {
            released.push((crate::tasks::head(&txn, workspace.task_id).await?, workspace));
        }
        attachments::delete_with_tasks(&txn, tasks::Column::ProjectId.eq(id)).await?;
        projects::Entity::delete_by_id(id).exec(&txn).await?;
        self.commit_by(txn, caller, "delete_project", id).await?;
        for (task, workspace) in released {
            self.release_workspace(&task, workspace).await?;
        }
        Ok(())
    }

    /// The base branch that a project in this folder would get. None if there is no such folder, or it is not in git.
    pub async fn default_base_branch(&self, caller: &Caller, path: &str) -> Result<Option<String>> {
        caller.require_admin()?;
        let Ok(folder) = self.ask_machine(ResolveFolder(path.trim().to_owned())).await? else { return Ok(None) };
        Ok(self.ask_git(FindBaseBranch { folder, wanted: None }).await.unwrap_or_default())
    }

    pub async fn list_folders(&self, caller: &Caller, path: &str) -> Result<FolderListing> {
        caller.require_admin()?;
        self.ask_machine(ListFolders(path.to_owned())).await?.map_err(|problem| Error::invalid("path", problem))
    }
}
