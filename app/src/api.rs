//! The server functions. Each one only hands the caller and its arguments to the engine.

use leptos::{
    prelude::*,
    server_fn::codec::{Json, JsonEncoding},
};
use muster_model::{self as model, Error, ErrorCode, Id};
use serde::{Deserialize, Serialize};

/// The model's error, in a form that Leptos can carry. It also reads the REST API's problem details.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub code: ErrorCode,
    #[serde(alias = "detail")]
    pub message: String,
    pub field: Option<String>,
}

pub type Reply<T> = Result<T, Fault>;

impl From<Error> for Fault {
    fn from(Error { code, message, field }: Error) -> Self {
        Self { code, message, field }
    }
}

impl Fault {
    pub fn unreachable() -> Self {
        Error::new(ErrorCode::Internal, "Muster cannot be reached. Check that it is running, then try again.").into()
    }
}

impl FromServerFnError for Fault {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        match error {
            ServerFnErrorErr::Request(_) => Self::unreachable(),
            ServerFnErrorErr::Args(cause) | ServerFnErrorErr::Deserialization(cause) if cfg!(feature = "ssr") => {
                Error::new(ErrorCode::Invalid, cause).into()
            }
            _ => Error::new(ErrorCode::Internal, "The server's answer was not understood. Reload the page.").into(),
        }
    }
}

#[cfg(feature = "ssr")]
pub fn session() -> (muster_engine::Engine, muster_engine::Caller) {
    expect_context()
}

/// `name(parameters) -> Output = (arguments);` is a server function that calls `Engine::name(caller, arguments)`.
macro_rules! engine_calls {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $output:ty = ($($argument:expr),*);)*) => {$(
        #[server(prefix = "/fn", input = Json)]
        pub async fn $name($($parameter: $type),*) -> Result<$output, Fault> {
            let (engine, caller) = session();
            Ok(engine.$name(&caller, $($argument),*).await?)
        }
    )*};
}

engine_calls! {
    overview() -> model::Overview = ();
    board(filter: model::BoardFilter, per_lane: [u64; 5]) -> model::Board = (&filter, per_lane);
    lane(filter: model::BoardFilter, which: model::Lane, after: Option<Id>, limit: u64) -> model::Page<model::Card>
        = (&filter, which, after, limit);
    tags() -> Vec<String> = ();
    inbox() -> model::Inbox = ();
    dismiss_failure(task_id: Id) -> () = (task_id);
    search(query: String) -> Vec<model::SearchHit> = (&query);

    create_task(input: model::NewTask) -> model::Task = (input);
    task(id: Id) -> model::Task = (id);
    task_detail(id: Id) -> model::TaskDetail = (id);
    update_task(id: Id, patch: model::TaskPatch) -> model::Task = (id, patch);
    move_task(id: Id, to: model::TaskMove) -> model::Task = (id, to);
    start_task(id: Id) -> model::Task = (id);
    cancel_task(id: Id) -> model::Task = (id);
    retry_task(id: Id) -> model::Task = (id);
    delete_task(id: Id) -> () = (id);
    send_message(task_id: Id, message: model::NewMessage) -> model::Message = (task_id, message);
    withdraw_message(task_id: Id, id: Id) -> () = (task_id, id);

    add_comment(task_id: Id, comment: model::NewComment) -> model::Comment = (task_id, comment);
    delete_comment(task_id: Id, id: Id) -> () = (task_id, id);
    send_review(task_id: Id, input: model::ReviewInput) -> model::Message = (task_id, input);
    merge_task(id: Id, input: model::MergeInput) -> model::Task = (id, input);
    cancel_merge(id: Id) -> model::Task = (id);
    check_task(id: Id) -> model::Task = (id);
    resolve_conflicts(id: Id) -> model::Task = (id);
    push_task(id: Id) -> model::Pushed = (id);
    discard_task(id: Id) -> model::Task = (id);
    trust_task(id: Id) -> model::Task = (id);
    workspaces(paging: model::Paging) -> model::Page<model::WorkspaceUse> = (paging);

    run(id: Id) -> model::Run = (id);
    events(run_id: Id, paging: model::Paging) -> model::Page<model::Event> = (run_id, paging);
    event(run_id: Id, seq: i64) -> model::Event = (run_id, seq);
    request(id: Id) -> model::Request = (id);
    answer_request(id: Id, answer: model::Answer) -> () = (id, answer);

    create_agent(input: model::AgentInput) -> model::Agent = (input);
    update_agent(id: Id, input: model::AgentInput) -> model::Agent = (id, input);
    delete_agent(id: Id) -> () = (id);
    agent_status(id: Id, refresh: bool) -> model::AgentStatus = (id, refresh);
    test_agent(id: Id) -> model::Run = (id);

    create_project(input: model::ProjectInput) -> model::Project = (input);
    update_project(id: Id, input: model::ProjectInput) -> model::Project = (id, input);
    trust_project(id: Id) -> model::Project = (id);
    delete_project(id: Id) -> () = (id);
    list_folders(path: String) -> model::FolderListing = (&path);
    default_base_branch(path: String) -> Option<String> = (&path);

    settings() -> model::Settings = ();
    update_settings(input: model::Settings) -> model::Settings = (input);
    api_tokens() -> Vec<model::ApiToken> = ();
    create_api_token(name: String) -> model::CreatedToken = (&name);
    revoke_api_token(id: Id) -> () = (id);
    sign_out() -> () = ();
}
