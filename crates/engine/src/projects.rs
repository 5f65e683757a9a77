//! Projects: folders that a person trusts agents to work in.

use muster_machine::{ListFolders, ResolveFolder};
use muster_model::{Error, FolderListing, Id, Project, ProjectInput, Result, limits, rules, text};
use sea_orm::{ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, Set, Unchanged};

use crate::{
    Caller, Engine, attachments,
    runs::live_runs,
    settings,
    store::{
        Stored,
        entities::{projects, runs, tasks},
    },
};

pub async fn find(db: &impl ConnectionTrait, caller: &Caller, id: Id) -> Result<projects::Model> {
    let project = projects::Entity::find_by_id(id).one(db).await?;
    project.filter(|_| caller.sees(id)).ok_or_else(|| Error::not_found("project"))
}

pub fn view(project: projects::Model) -> Project {
    Project {
        id: project.id,
        name: project.name,
        path: project.path,
        allow_rules: project.allow_rules.0,
        max_runs: project.max_runs as u32,
        changed_config: project.changed_config.unwrap_or_default().0,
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

/// Keeps agents from starting in a project until a person has seen that these files changed.
pub async fn hold(db: &impl ConnectionTrait, id: Id, files: &[String]) -> Result<()> {
    let Some(project) = projects::Entity::find_by_id(id).one(db).await? else { return Ok(()) };
    let mut changed = [&project.changed_config.unwrap_or_default().0, files].concat();
    changed.sort();
    changed.dedup();
    let held =
        projects::ActiveModel { id: Unchanged(id), changed_config: Set(Some(Stored(changed))), ..Default::default() };
    Ok(held.update(db).await.map(drop)?)
}

async fn require_idle(db: &impl ConnectionTrait, id: Id) -> Result<()> {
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
        let mut project = projects::ActiveModel {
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

    /// Deletes the project and its tasks. Its folder is not touched.
    pub async fn delete_project(&self, caller: &Caller, id: Id) -> Result<()> {
        caller.require_admin()?;
        let txn = self.0.db.write().await?;
        find(&txn, caller, id).await?;
        require_idle(&txn, id).await?;
        attachments::delete_with_tasks(&txn, tasks::Column::ProjectId.eq(id)).await?;
        projects::Entity::delete_by_id(id).exec(&txn).await?;
        self.commit_by(txn, caller, "delete_project", id).await
    }

    pub async fn list_folders(&self, caller: &Caller, path: &str) -> Result<FolderListing> {
        caller.require_admin()?;
        self.ask_machine(ListFolders(path.to_owned())).await?.map_err(|problem| Error::invalid("path", problem))
    }
}
