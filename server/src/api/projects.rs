use muster_engine::Engine;
use muster_model::{Id, Page, Paging, Project, ProjectInput};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Empty, Reply, created, empty,
    extract::{At, Body, Call, Params},
    reply,
};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(list_projects, create_project))
        .routes(routes!(get_project, replace_project, delete_project))
        .routes(routes!(trust_project))
}

#[utoipa::path(get, path = "/projects", params(Paging), responses((status = 200, body = Page<Project>)))]
async fn list_projects(Call(engine, caller): Call, Params(paging): Params<Paging>) -> Reply<Page<Project>> {
    reply(paging.slice(engine.projects(&caller).await?, |project| project.id))
}

/// Adding a project is trusting it: CLIs run a repository's hooks.
#[utoipa::path(post, path = "/projects", request_body = ProjectInput, responses((status = 201, body = Project)))]
async fn create_project(Call(engine, caller): Call, Body(input): Body<ProjectInput>) -> Created<Project> {
    created(engine.create_project(&caller, input).await)
}

#[utoipa::path(get, path = "/projects/{id}", params(("id" = i64, Path)), responses((status = 200, body = Project)))]
async fn get_project(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Project> {
    reply(engine.project(&caller, id).await)
}

#[utoipa::path(
    put, path = "/projects/{id}", params(("id" = i64, Path)), request_body = ProjectInput,
    responses((status = 200, body = Project))
)]
async fn replace_project(
    Call(engine, caller): Call,
    At(id): At<Id>,
    Body(input): Body<ProjectInput>,
) -> Reply<Project> {
    reply(engine.update_project(&caller, id, input).await)
}

/// Deletes the project and its tasks, and leaves its folder alone.
#[utoipa::path(delete, path = "/projects/{id}", params(("id" = i64, Path)), responses((status = 204)))]
async fn delete_project(Call(engine, caller): Call, At(id): At<Id>) -> Empty {
    empty(engine.delete_project(&caller, id).await)
}

/// Accepts the files in `changed_config`, so that agents start in the project again.
#[utoipa::path(post, path = "/projects/{id}/trust", params(("id" = i64, Path)), responses((status = 200, body = Project)))]
async fn trust_project(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Project> {
    reply(engine.trust_project(&caller, id).await)
}
