//! Who is calling, and what they may do.

use muster_model::{Error, ErrorCode, Id, Result, Role};
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, EntityTrait, QueryFilter};

use crate::store::entities::{project_members, users};

#[derive(Clone, Debug)]
pub struct Caller {
    pub(crate) user_id: Id,
    pub(crate) token_id: Id,
    role: Role,
    /// `None` for an admin, who has them all.
    projects: Option<Vec<Id>>,
}

impl Caller {
    pub(crate) async fn load(db: &impl ConnectionTrait, user_id: Id, token_id: Id) -> Result<Self> {
        let role = users::Entity::find_by_id(user_id).one(db).await?.ok_or_else(|| Error::not_found("user"))?.role;
        let projects = if role == Role::Admin {
            None
        } else {
            let members = project_members::Entity::find().filter(project_members::Column::UserId.eq(user_id));
            Some(members.all(db).await?.into_iter().map(|member| member.project_id).collect())
        };
        Ok(Self { user_id, token_id, role, projects })
    }

    /// Paths, commands, environment and limits are for admins alone.
    pub(crate) fn require_admin(&self) -> Result<()> {
        match self.role {
            Role::Admin => Ok(()),
            Role::Member | Role::Viewer => Err(Error::new(ErrorCode::Forbidden, "Only an admin can do this.")),
        }
    }

    pub(crate) fn require_member(&self) -> Result<()> {
        match self.role {
            Role::Admin | Role::Member => Ok(()),
            Role::Viewer => Err(Error::new(ErrorCode::Forbidden, "A viewer cannot change anything.")),
        }
    }

    /// What belongs to no project is seen only by admins.
    pub(crate) fn sees(&self, project_id: impl Into<Option<Id>>) -> bool {
        let project_id = project_id.into();
        self.projects.as_ref().is_none_or(|projects| project_id.is_some_and(|id| projects.contains(&id)))
    }

    /// Keeps a query to the caller's projects.
    pub(crate) fn visible(&self, project_column: impl ColumnTrait) -> Condition {
        Condition::all().add_option(self.projects.clone().map(|projects| project_column.is_in(projects)))
    }
}
