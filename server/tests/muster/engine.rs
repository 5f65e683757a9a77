//! What the API cannot reach yet, or not in reasonable time: the board's reads, roles, and the passing of days.

use std::time::Duration;

use futures::FutureExt;
use muster_engine::{Caller, Clock, Config, Engine, Storage};
use muster_model::{
    AgentInput, BoardFilter, ErrorCode, Id, Lane, NewTask, Paging, ProjectInput, TaskPatch, TaskStatus, TokenKind,
};
use muster_testkit::{
    app::{Database, Launch, eventually, program},
    on_both_databases,
    repository::Repository,
};
use sea_orm::ConnectionTrait;

on_both_databases!(
    the_boards_totals_and_pages_follow_every_change,
    a_retry_starts_by_itself_when_its_pause_is_over,
    a_worktree_goes_after_a_day_and_one_with_only_ignored_files_after_a_week,
    links_and_sessions_expire_and_a_revoked_token_closes_its_streams,
    members_and_viewers_get_only_their_projects_and_rights,
);

struct Inside {
    engine: Engine,
    owner: Caller,
    clock: Clock,
    database_url: String,
    folder: Launch,
}

impl Inside {
    /// With projects 1 and 2, and agent 1.
    async fn start(database: Database) -> Self {
        let (folder, clock, database_url) = (Launch::new(None), Clock::default(), database.url().await);
        let config = Config {
            storage: Storage { data_dir: folder.root.join("data"), database_url: database_url.clone() },
            workspaces_dir: folder.root.join("workspaces"),
            secret_key: None,
            keeper: program("muster"),
            env: vec![("PATH".into(), "/usr/bin:/bin".into())],
            max_runs: None,
            discover_agents: false,
            scripted: false,
            clock: clock.clone(),
        };
        let engine = Engine::start(config).await.unwrap();
        let owner =
            engine.authenticate(TokenKind::Api, &engine.owner_token(TokenKind::Api).await.unwrap()).await.unwrap();
        for path in [&folder.root, &folder.root.join("home")] {
            let project = ProjectInput { path: path.display().to_string(), ..Default::default() };
            engine.create_project(&owner, project).await.unwrap();
        }
        let command = Some(program("scripted-agent").display().to_string());
        engine
            .create_agent(&owner, AgentInput { name: "Scripted".into(), command, ..Default::default() })
            .await
            .unwrap();
        let database_url = database_url.unwrap_or_else(|| format!("sqlite://{}/data/muster.db", folder.root.display()));
        Self { engine, owner, clock, database_url, folder }
    }

    async fn add(&self, new: NewTask) -> Id {
        self.engine.create_task(&self.owner, new).await.unwrap().id
    }

    async fn until(&self, id: Id, reached: impl Fn(&muster_model::Task) -> bool) {
        eventually("the task", async || self.engine.task(&self.owner, id).await.ok().filter(&reached)).await;
    }
}

fn task(project_id: Id, prompt: &str, backlog: bool) -> NewTask {
    NewTask { project_id, agent_id: 1, prompt: prompt.into(), backlog, ..Default::default() }
}

async fn the_boards_totals_and_pages_follow_every_change(database: Database) {
    let inside = Inside::start(database).await;
    let Inside { engine, owner, .. } = &inside;
    for number in 0..7 {
        inside.add(NewTask { tags: vec![format!("t{}", number % 2)], ..task(1, "draft", true) }).await;
    }
    let failed = inside.add(task(2, "fail: 401", false)).await;
    inside.until(failed, |task| task.status == TaskStatus::Failed).await;
    let asking = inside.add(task(2, "run: make it", false)).await;
    inside.until(asking, |task| task.status == TaskStatus::Running && task.waiting.is_some()).await;
    inside.add(task(2, "queued", false)).await;
    engine.update_task(owner, 1, TaskPatch { project_id: Some(2), ..Default::default() }).await.unwrap();
    engine.delete_task(owner, 2).await.unwrap();

    let board = async |filter| engine.board(owner, &filter, [2; 5]).await.unwrap().columns;
    let totals = async |filter| board(filter).await.iter().map(|column| column.total).collect::<Vec<_>>();
    assert_eq!(totals(BoardFilter::default()).await, [6, 1, 1, 0, 1]);
    assert_eq!(totals(BoardFilter { project_id: Some(1), ..Default::default() }).await, [5, 0, 0, 0, 0]);
    assert_eq!(
        totals(BoardFilter { tag: Some("T0".into()), agent_id: Some(1), project_id: None }).await,
        [4, 0, 0, 0, 0]
    );
    let columns = board(BoardFilter::default()).await;
    assert_eq!(columns[0].cards.iter().map(|card| card.id).collect::<Vec<_>>(), [1, 3]);
    assert!(columns[2].cards[0].request.is_some() && columns[2].cards[0].activity.as_deref() == Some("make it"));
    let page = engine.lane(owner, &BoardFilter::default(), Lane::Backlog, Some(3), 3).await.unwrap();
    assert_eq!((page.items.iter().map(|card| card.id).collect::<Vec<_>>(), page.next), (vec![4, 5, 6], Some(6)));

    assert_eq!(engine.overview(owner).await.unwrap().inbox_count, 2);
    engine.dismiss_failure(owner, failed).await.unwrap();
    let inbox = engine.inbox(owner).await.unwrap();
    assert_eq!((inbox.requests.len(), inbox.failures.len()), (1, 0));
}

async fn a_retry_starts_by_itself_when_its_pause_is_over(database: Database) {
    let inside = Inside::start(database).await;
    let id = inside.add(task(1, "once: failed | fail: 429\nsay: through", false)).await;
    inside.until(id, |task| task.runs.len() == 2).await;
    inside.clock.advance(Duration::from_secs(10));
    inside.until(id, |task| task.result.as_deref() == Some("through")).await;
}

async fn a_worktree_goes_after_a_day_and_one_with_only_ignored_files_after_a_week(database: Database) {
    let inside = Inside::start(database).await;
    let Inside { engine, owner, clock, folder, .. } = &inside;
    let repo = Repository::init(folder.root.join("repo"));
    repo.commit(&[(".gitignore", "*.html\n")]);
    let project = ProjectInput { path: repo.0.display().to_string(), ..Default::default() };
    let project_id = engine.create_project(owner, project).await.unwrap().id;
    let mut ids = Vec::new();
    for prompt in ["say: Only an answer.", "write: report.html | the result"] {
        ids.push(inside.add(task(project_id, prompt, false)).await);
        inside.until(ids[ids.len() - 1], |task| task.status == TaskStatus::Done).await;
    }
    let on_disk = async || engine.workspaces(owner, Paging::default()).await.unwrap().items;
    assert_eq!(on_disk().await.len(), 2);

    clock.advance(Duration::from_secs(25 * 3600));
    let spared = async || on_disk().await.pop().filter(|last| last.kept_because.is_some());
    assert_eq!(eventually("the first clean-up", spared).await.task_id, ids[1]);
    inside.until(ids[0], |task| task.workspace.as_ref().is_some_and(|workspace| workspace.removed)).await;

    clock.advance(Duration::from_secs(6 * 24 * 3600));
    eventually("the second clean-up", async || on_disk().await.is_empty().then_some(())).await;
}

async fn links_and_sessions_expire_and_a_revoked_token_closes_its_streams(database: Database) {
    let Inside { engine, owner, clock, .. } = &Inside::start(database).await;
    let days = |days: u64| clock.advance(Duration::from_secs(days * 24 * 3600));
    let unused = engine.owner_token(TokenKind::Link).await.unwrap();
    let session = engine.sign_in(&engine.owner_token(TokenKind::Link).await.unwrap()).await.unwrap();
    for (wait, valid) in [(29, true), (29, true), (31, false)] {
        days(wait);
        assert_eq!(engine.authenticate(TokenKind::Session, &session).await.is_ok(), valid);
    }
    assert_eq!(engine.sign_in(&unused).await.unwrap_err().code, ErrorCode::Unauthenticated);

    let created = engine.create_api_token(owner, "script").await.unwrap();
    let script = engine.authenticate(TokenKind::Api, &created.secret).await.unwrap();
    let mut revoked = Box::pin(engine.revoked(&script));
    assert_eq!((&mut revoked).now_or_never(), None);
    engine.revoke_api_token(owner, created.token.id).await.unwrap();
    revoked.await;
    assert!(engine.authenticate(TokenKind::Api, &created.secret).await.is_err());
}

async fn members_and_viewers_get_only_their_projects_and_rights(database: Database) {
    let inside = Inside::start(database).await;
    let engine = &inside.engine;
    let (theirs, hidden) =
        (inside.add(task(1, "draft", true)).await, inside.add(task(2, "draft\nrun: make", false)).await);
    inside.until(hidden, |task| task.status == TaskStatus::Running && task.waiting.is_some()).await;
    let db = sea_orm::Database::connect(&inside.database_url).await.unwrap();
    db.execute_unprepared("INSERT INTO project_members VALUES (1, 1)").await.unwrap();
    let secret = engine.owner_token(TokenKind::Api).await.unwrap();

    for (role, change) in [("member", None), ("viewer", Some(ErrorCode::Forbidden))] {
        db.execute_unprepared(&format!("UPDATE users SET role = '{role}'")).await.unwrap();
        let caller = &engine.authenticate(TokenKind::Api, &secret).await.unwrap();
        assert_eq!(
            engine.update_task(caller, theirs, TaskPatch::default()).await.err().map(|error| error.code),
            change
        );
        assert_eq!(engine.list_folders(caller, "/").await.unwrap_err().code, ErrorCode::Forbidden);
        assert_eq!(engine.delete_agent(caller, 1).await.unwrap_err().code, ErrorCode::Forbidden);

        assert_eq!(engine.task(caller, hidden).await.unwrap_err().code, ErrorCode::NotFound);
        assert_eq!(engine.events(caller, 1, Paging::default()).await.unwrap_err().code, ErrorCode::NotFound);
        assert!(engine.cancel_task(caller, hidden).await.is_err() && engine.request(caller, 1).await.is_err());
        assert_eq!(engine.search(caller, "draft").await.unwrap().len(), 1);
        let overview = engine.overview(caller).await.unwrap();
        assert_eq!((overview.projects.len(), overview.inbox_count), (1, 0));
        let board = engine.board(caller, &BoardFilter::default(), [9; 5]).await.unwrap();
        assert_eq!(board.columns.iter().map(|column| column.total).sum::<i64>(), 1);
    }
}
