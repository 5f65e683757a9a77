//! What is running, what that leaves room for, and so why each task waits.

use std::collections::{HashMap, HashSet};

use muster_model::{Id, Result, Review, RunCause, Settings, TaskStatus, Timestamp, WaitReason, Waiting};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, FromQueryResult, QueryFilter, QuerySelect};

use crate::{
    Engine,
    store::{self, entities::runs},
};

#[derive(FromQueryResult)]
pub struct LiveRow {
    pub id: Id,
    pub task_id: Option<Id>,
    pub machine_id: Option<Id>,
    project_id: Option<Id>,
    in_folder: bool,
    project_limit: Option<i64>,
    has_agent: bool,
    agent_id: Id,
    agent_limit: Option<i64>,
    needs_person: bool,
}

/// The live runs. One that waits for a person gives up its slot and its agent, but not its turn in the folder.
pub struct Load(pub Vec<LiveRow>);

impl Load {
    pub async fn read(db: &impl ConnectionTrait) -> Result<Self> {
        let sql = "
            SELECT r.id, r.task_id, r.machine_id, r.project_id, r.agent_id,
                r.in_folder, r.backend IS NOT NULL AS has_agent,
                (SELECT CASE WHEN r.in_folder THEN max_runs ELSE max_worktree_runs END FROM projects WHERE id = r.project_id)
                    AS project_limit,
                (SELECT max_runs FROM agents WHERE id = r.agent_id) AS agent_limit,
                EXISTS (SELECT 1 FROM requests WHERE run_id = r.id AND closed_at IS NULL AND answer IS NULL) AS needs_person
            FROM runs r WHERE started_at IS NOT NULL AND finished_at IS NULL";
        Ok(Self(store::query(db, sql, []).await?))
    }

    fn working(&self) -> impl Iterator<Item = &LiveRow> {
        self.0.iter().filter(|run| !run.needs_person)
    }

    pub fn has_slot(&self, settings: &Settings) -> bool {
        self.working().count() < settings.max_runs as usize && self.0.len() < settings.max_processes as usize
    }

    /// Those with no room in their own folder, or with none for worktrees.
    pub fn full_projects(&self, in_folder: bool) -> HashSet<Id> {
        let counted = |run: &&LiveRow| run.in_folder == in_folder && (in_folder || !run.needs_person);
        full(self.0.iter().filter(counted).filter_map(|run| run.project_id.zip(run.project_limit)))
    }

    pub fn full_agents(&self) -> HashSet<Id> {
        full(self.working().filter(|run| run.has_agent).filter_map(|run| Some((run.agent_id, run.agent_limit?))))
    }

    pub fn running_on(&self, agent_id: Id) -> u32 {
        self.0.iter().filter(|run| run.has_agent && run.agent_id == agent_id).count() as u32
    }
}

/// The ids that occur as often as the limit that comes with them.
fn full(uses: impl Iterator<Item = (Id, i64)>) -> HashSet<Id> {
    let mut room = HashMap::new();
    for (id, limit) in uses {
        *room.entry(id).or_insert(limit) -= 1;
    }
    room.into_iter().filter(|(_, room)| *room <= 0).map(|(id, _)| id).collect()
}

/// Projects in which this machine starts nothing, with the reason.
pub async fn closed_projects(db: &impl ConnectionTrait, machine_id: Id) -> Result<HashMap<Id, WaitReason>> {
    #[derive(FromQueryResult)]
    struct Closed {
        id: Id,
        machine_id: Id,
    }
    let sql = "SELECT id, machine_id FROM projects WHERE changed_config IS NOT NULL OR machine_id <> $1";
    let closed: Vec<Closed> = store::query(db, sql, [machine_id.into()]).await?;
    let reason = |project: &Closed| {
        if project.machine_id == machine_id { WaitReason::Configuration } else { WaitReason::Machine }
    };
    Ok(closed.iter().map(|project| (project.id, reason(project))).collect())
}

/// Worked out when read, so it is never stale and a change of load writes nothing.
#[derive(Default)]
pub struct Waits(HashMap<Id, Waiting>);

impl Waits {
    pub async fn load(
        engine: &Engine,
        db: &impl ConnectionTrait,
        tasks: impl Iterator<Item = (Id, TaskStatus)>,
    ) -> Result<Self> {
        use runs::Column::{AgentId, Attempt, Cause, FinishedAt, InFolder, NotBefore, ProjectId, StartedAt, TaskId};

        let active: Vec<_> =
            tasks.filter(|(_, status)| matches!(status, TaskStatus::Queued | TaskStatus::Running)).collect();
        if active.is_empty() {
            return Ok(Self::default());
        }
        let load = Load::read(db).await?;
        let because = |reason| Waiting { reason, until: None };
        let asking = load.0.iter().filter(|run| run.needs_person).filter_map(|run| run.task_id);
        let mut waits: HashMap<_, _> = asking.map(|task_id| (task_id, because(WaitReason::Person))).collect();
        let elsewhere =
            load.0.iter().filter(|run| run.machine_id != Some(engine.0.machine_id)).filter_map(|run| run.task_id);
        waits.extend(elsewhere.map(|task_id| (task_id, because(WaitReason::Machine))));

        let queued: Vec<Id> =
            active.iter().filter(|(_, status)| *status == TaskStatus::Queued).map(|(id, _)| *id).collect();
        if queued.is_empty() {
            return Ok(Self(waits));
        }
        let held: Vec<Id> = crate::workspaces::held().into_tuple().all(db).await?;
        let closed = closed_projects(db, engine.0.machine_id).await?;
        let (full_projects, full_agents, now) =
            ([false, true].map(|in_folder| load.full_projects(in_folder)), load.full_agents(), engine.now());
        let runs = runs::Entity::find()
            .select_only()
            .columns([TaskId, ProjectId, AgentId, NotBefore, Cause, Attempt, InFolder]);
        let runs = runs.filter(TaskId.is_in(queued)).filter(StartedAt.is_null()).filter(FinishedAt.is_null());
        for (task_id, project_id, agent_id, not_before, cause, attempt, in_folder) in
            runs.into_tuple::<(Id, Id, Id, Timestamp, RunCause, i64, bool)>().all(db).await?
        {
            let waiting = if not_before > now {
                let reason =
                    if cause == RunCause::Retry && attempt > 1 { WaitReason::Retry } else { WaitReason::StartTime };
                Waiting { reason, until: Some(not_before) }
            } else if let Some(reason) = closed.get(&project_id) {
                because(*reason)
            } else if held.contains(&task_id) {
                because(WaitReason::Configuration)
            } else if full_projects[usize::from(in_folder)].contains(&project_id) {
                because(WaitReason::Folder)
            } else if full_agents.contains(&agent_id) {
                because(WaitReason::Agent)
            } else {
                because(WaitReason::Slot)
            };
            waits.insert(task_id, waiting);
        }
        Ok(Self(waits))
    }

    pub fn of(&self, task_id: Id, status: TaskStatus, review: &Review) -> Option<Waiting> {
        let reason = if review.merging { WaitReason::Merge } else { WaitReason::Person };
        if status == TaskStatus::Review { Some(Waiting { reason, until: None }) } else { self.0.get(&task_id).copied() }
    }

    pub fn has_requests(&self) -> bool {
        self.0.values().any(|waiting| waiting.reason == WaitReason::Person)
    }
}
