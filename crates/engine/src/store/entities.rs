//! One SeaORM entity for each table. They never leave this crate.

use muster_machine::git::Worktree;
use muster_model::{
    Answer, Ask, Backend, Failure, Id, Lane, Permissions, PlanStep, Review, Role, RunCause, RunStatus, Side,
    TaskStatus, Timestamp, TokenKind, Usage,
};

use super::Stored;

/// Variable names, each with its encrypted value.
pub type SealedEnv = std::collections::BTreeMap<String, String>;

/// A move of a branch that has been decided, and may or may not have happened.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum MergeStep {
    /// The task's branch goes to `commit`, which takes in `base`.
    Update { commit: String, base: String },
    /// The base branch goes from `base` to `squash`.
    Land { base: String, squash: String },
}

macro_rules! entity {
    ($(#[$doc:meta])* $module:ident, $table:literal { $($fields:tt)* }) => {
        $(#[$doc])*
        pub mod $module {
            use sea_orm::entity::prelude::*;

            use super::*;

            #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $table)]
            pub struct Model { $($fields)* }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}

entity! {
    settings, "settings" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub value: Stored<serde_json::Value>,
    }
}

entity! {
    users, "users" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub name: String,
        pub role: Role,
        pub created_at: Timestamp,
    }
}

entity! {
    tokens, "tokens" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub user_id: Id,
        pub kind: TokenKind,
        pub name: String,
        pub hash: String,
        pub created_at: Timestamp,
        pub used_at: Option<Timestamp>,
        pub expires_at: Option<Timestamp>,
    }
}

entity! {
    /// Who did what.
    changes, "changes" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub user_id: Id,
        pub action: String,
        pub subject_id: Id,
        pub at: Timestamp,
    }
}

entity! {
    machines, "machines" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub key: String,
        pub created_at: Timestamp,
    }
}

entity! {
    projects, "projects" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub machine_id: Id,
        pub name: String,
        pub path: String,
        pub max_runs: i64,
        pub changed_config: Option<Stored<Vec<String>>>,
        pub base_branch: Option<String>,
        pub max_worktree_runs: Option<i64>,
        pub max_check_fixes: i64,
        pub auto_merge: bool,
        pub setup_command: Option<String>,
        pub check_command: Option<String>,
        pub copy_files: Stored<Vec<String>>,
        pub created_at: Timestamp,
        pub allow_rules: Stored<Vec<String>>,
    }
}

entity! {
    project_members, "project_members" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub user_id: Id,
        #[sea_orm(primary_key, auto_increment = false)]
        pub project_id: Id,
    }
}

entity! {
    agents, "agents" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub handle: String,
        pub name: String,
        pub backend: Backend,
        pub command: Option<String>,
        pub args: Stored<Vec<String>>,
        pub model: Option<String>,
        pub permissions: Permissions,
        pub home_project_id: Option<Id>,
        pub max_runs: Option<i64>,
        pub created_at: Timestamp,
        pub deleted_at: Option<Timestamp>,
        pub sealed_env: Stored<SealedEnv>,
        pub description: String,
        pub role: String,
    }
}

entity! {
    tasks, "tasks" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub project_id: Id,
        pub agent_id: Id,
        pub status: TaskStatus,
        pub lane: Lane,
        pub position: i64,
        pub in_inbox: bool,
        pub in_folder: bool,
        pub review: Stored<Review>,
        pub conversation_id: Option<Id>,
        pub start_at: Option<Timestamp>,
        pub created_by: Id,
        pub created_at: Timestamp,
        pub updated_at: Timestamp,
        pub title: String,
        pub tags: Stored<Vec<String>>,
        pub usage: Option<Stored<Usage>>,
        pub error: Option<String>,
        pub attachment_ids: Stored<Vec<Id>>,
        pub allow_rules: Stored<Vec<String>>,
        pub prompt: String,
        pub result: Option<String>,
    }
}

entity! {
    task_counts, "task_counts" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub project_id: Id,
        #[sea_orm(primary_key, auto_increment = false)]
        pub agent_id: Id,
        #[sea_orm(primary_key, auto_increment = false)]
        pub lane: String,
        pub total: i64,
    }
}

entity! {
    task_tags, "task_tags" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub tag: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub task_id: Id,
    }
}

entity! {
    conversations, "conversations" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub task_id: Option<Id>,
        pub agent_id: Id,
        pub backend: Backend,
        pub last_run_id: Id,
        pub session_id: String,
    }
}

entity! {
    /// A run is *live* from `started_at` to `finished_at`, which for a cancelled run is later than its cancelling.
    runs, "runs" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub key: String,
        pub task_id: Option<Id>,
        pub project_id: Option<Id>,
        pub agent_id: Id,
        pub machine_id: Option<Id>,
        pub backend: Option<Backend>,
        pub in_folder: bool,
        pub commit_id: Option<String>,
        pub instruction: Option<String>,
        pub status: RunStatus,
        pub cause: RunCause,
        pub attempt: i64,
        pub position: i64,
        pub not_before: Timestamp,
        pub cursor: i64,
        pub created_at: Timestamp,
        pub started_at: Option<Timestamp>,
        pub finished_at: Option<Timestamp>,
        pub usage: Option<Stored<Usage>>,
        pub failure: Option<Stored<Failure>>,
        pub plan: Option<Stored<Vec<PlanStep>>>,
        pub result: Option<String>,
    }
}

entity! {
    events, "events" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub run_id: Id,
        #[sea_orm(primary_key, auto_increment = false)]
        pub last_seq: i64,
        pub first_seq: i64,
        pub cursor: i64,
        pub bytes: i64,
        pub activity: Option<String>,
        pub lines: String,
    }
}

entity! {
    event_parts, "event_parts" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub run_id: Id,
        #[sea_orm(primary_key, auto_increment = false)]
        pub seq: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub number: i64,
        pub text: String,
    }
}

entity! {
    /// A request is *open* until it has an answer, and *closed* once the agent has taken that or given up.
    requests, "requests" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub run_id: Id,
        pub seq: i64,
        pub key: Stored<String>,
        pub cut: bool,
        pub created_at: Timestamp,
        pub closed_at: Option<Timestamp>,
        pub answer: Option<Stored<Answer>>,
        pub ask: Stored<Ask>,
    }
}

entity! {
    messages, "messages" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub task_id: Id,
        pub run_id: Option<Id>,
        pub steered: bool,
        pub created_by: Id,
        pub created_at: Timestamp,
        pub attachment_ids: Stored<Vec<Id>>,
        pub text: String,
    }
}

entity! {
    attachments, "attachments" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub name: String,
        pub media_type: String,
        pub created_by: Id,
        pub created_at: Timestamp,
        pub data: Vec<u8>,
    }
}

entity! {
    attachment_uses, "attachment_uses" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub attachment_id: Id,
        #[sea_orm(primary_key, auto_increment = false)]
        pub task_id: Id,
    }
}

entity! {
    /// `ready` once its setup command has succeeded. `leftovers` is the tree that the last command left.
    workspaces, "workspaces" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub task_id: Id,
        pub port: i64,
        pub ready: bool,
        pub removed_at: Option<Timestamp>,
        pub looked_at: Option<Timestamp>,
        pub kept_because: Option<String>,
        pub leftovers: Option<String>,
        pub changed_config: Option<Stored<Vec<String>>>,
        pub worktree: Stored<Worktree>,
    }
}

entity! {
    merges, "merges" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub task_id: Id,
        pub project_id: Id,
        pub override_checks: bool,
        pub step: Option<Stored<MergeStep>>,
        pub message: String,
    }
}

entity! {
    comments, "comments" {
        #[sea_orm(primary_key)]
        pub id: Id,
        pub task_id: Id,
        pub path: String,
        pub side: Side,
        pub line: i64,
        pub created_by: Id,
        pub created_at: Timestamp,
        pub quote: String,
        pub text: String,
    }
}
