use muster_engine::Engine;
use muster_model::{Agent, AgentInput, AgentStatus, Id, Page, Paging, Run};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Created, Empty, Reply, created, empty,
    extract::{At, Body, Call, Params},
    reply,
};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(list_agents, create_agent))
        .routes(routes!(get_agent, replace_agent, delete_agent))
        .routes(routes!(get_agent_status))
        .routes(routes!(test_agent))
}

#[utoipa::path(get, path = "/agents", params(Paging), responses((status = 200, body = Page<Agent>)))]
async fn list_agents(Call(engine, caller): Call, Params(paging): Params<Paging>) -> Reply<Page<Agent>> {
    reply(paging.slice(engine.agents(&caller).await?, |agent| agent.id))
}

#[utoipa::path(post, path = "/agents", request_body = AgentInput, responses((status = 201, body = Agent)))]
async fn create_agent(Call(engine, caller): Call, Body(input): Body<AgentInput>) -> Created<Agent> {
    created(engine.create_agent(&caller, input).await)
}

#[utoipa::path(get, path = "/agents/{id}", params(("id" = i64, Path)), responses((status = 200, body = Agent)))]
async fn get_agent(Call(engine, caller): Call, At(id): At<Id>) -> Reply<Agent> {
    reply(engine.agent(&caller, id).await)
}

#[utoipa::path(
    put, path = "/agents/{id}", params(("id" = i64, Path)), request_body = AgentInput,
    responses((status = 200, body = Agent))
)]
async fn replace_agent(Call(engine, caller): Call, At(id): At<Id>, Body(input): Body<AgentInput>) -> Reply<Agent> {
    reply(engine.update_agent(&caller, id, input).await)
}

/// Its tasks and their logs stay.
#[utoipa::path(delete, path = "/agents/{id}", params(("id" = i64, Path)), responses((status = 204)))]
async fn delete_agent(Call(engine, caller): Call, At(id): At<Id>) -> Empty {
    empty(engine.delete_agent(&caller, id).await)
}

/// Asks the CLI whether it is signed in, which spends no tokens.
#[utoipa::path(get, path = "/agents/{id}/status", params(("id" = i64, Path)), responses((status = 200, body = AgentStatus)))]
async fn get_agent_status(Call(engine, caller): Call, At(id): At<Id>) -> Reply<AgentStatus> {
    reply(engine.agent_status(&caller, id, true).await)
}

/// Starts a trial run with a trivial prompt, in a scratch folder.
#[utoipa::path(post, path = "/agents/{id}/test", params(("id" = i64, Path)), responses((status = 201, body = Run)))]
async fn test_agent(Call(engine, caller): Call, At(id): At<Id>) -> Created<Run> {
    created(engine.test_agent(&caller, id).await)
}
