//! Pages and lists as the database grows.

use anyhow::{Result, ensure};
use muster_testkit::app::Reply;
use sea_orm::ConnectionTrait;
use serde_json::json;

use crate::{
    Bench, Rig, floor,
    measure::{Samples, row},
    start,
};

/// Tasks `{FIRST}` to `{LAST}`: one in ten in the backlog and the rest finished, each with a run, a tag and its search text.
const HISTORY: &str = "
    WITH RECURSIVE numbers(n) AS (SELECT CAST({FIRST} AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {LAST})
    INSERT INTO tasks (id, project_id, agent_id, status, lane, position, in_inbox, in_folder, review,
        created_by, created_at, updated_at,
        title, tags, usage, attachment_ids, allow_rules, prompt, result)
    SELECT n, 1, 1, CASE n % 10 WHEN 0 THEN 'backlog' WHEN 1 THEN 'cancelled' ELSE 'done' END,
        CASE n % 10 WHEN 0 THEN 'backlog' ELSE 'done' END, -n, FALSE, TRUE, '{}',
        1, 1798800000000000, 1798800000000000,
        'Tidy module ' || (n * 7919 % 100003) || ' and cover its edge cases', '[\"area-' || (n % 20) || '\"]',
        '{\"input_tokens\":9000,\"output_tokens\":800,\"cost_micros\":410000}', '[]', '[]',
        'Read the module, list what it leaves untested, and add those tests. Keep the public names. Ticket ' || n,
        'Added tests for empty input and for the boundary, and removed ' || (n % 97) || ' lines of dead code.'
    FROM numbers;
    INSERT INTO runs (key, task_id, project_id, agent_id, in_folder, status, cause, attempt, position, not_before, cursor, created_at,
        started_at, finished_at, result)
    SELECT 'seed' || id, id, 1, 1, TRUE, 'succeeded', 'prompt', 1, 0, 0, 0, created_at, created_at, created_at, result
    FROM tasks WHERE id >= {FIRST} AND lane = 'done';
    INSERT INTO task_tags SELECT 'area-' || (id % 20), id FROM tasks WHERE id >= {FIRST};
    INSERT INTO task_search (rowid, body) SELECT id, lower(title || ' ' || prompt || ' ' || result) FROM tasks WHERE id >= {FIRST}";

pub async fn timed(rig: &Rig, path: &str, expected: &str) -> Result<Samples> {
    let fetch =
        async || Reply::of(rig.app.http.get(format!("{}{path}", rig.app.server.url)).bearer_auth(&rig.app.token)).await;
    for _ in 0..10 {
        let reply = fetch().await;
        ensure!(reply.status == 200 && reply.text.contains(expected), "{path} lacks {expected}");
    }
    Ok(Samples::of(100, async || drop(fetch().await)).await)
}

async fn asset_bytes(rig: &Rig) -> Result<usize> {
    let get = |path: &str| rig.app.http.get(format!("{}{path}", rig.app.server.url)).bearer_auth(&rig.app.token);
    let page = get("/").send().await?.text().await?;
    let mut bytes = 0;
    for asset in
        page.split(['"', '\'']).filter(|word| word.starts_with("/assets/")).collect::<std::collections::HashSet<_>>()
    {
        bytes += get(asset).header("accept-encoding", "br").send().await?.error_for_status()?.bytes().await?.len();
    }
    Ok(bytes)
}

pub async fn run(bench: &Bench) -> Result<()> {
    let mut rig = bench.rig().await;
    let (long_task, long_run) = rig.submit("flood: 50000\nsay: The last word").await;
    rig.app.settled(long_task).await;
    row(
        "Task page with a 50,000-event run",
        timed(&rig, &format!("/tasks/{long_task}"), "The last word").await?.median(),
    );
    let middle = format!("/api/v1/runs/{long_run}/events?after=25000&limit=1000");
    row("1,000 events from its middle", timed(&rig, &middle, "26000").await?.median());

    row("Code and styles sent to the browser, compressed", format!("{} KB", asset_bytes(&rig).await? / 1024));

    // Every column is in use: some tasks run, and more wait than the queue's column shows.
    rig.app.settings(json!({"max_runs": 4})).await;
    let mut count = 1;
    for _ in 0..34 {
        count = rig.submit("Keep working\nsay: begun\nstall").await.0;
    }
    let db = floor::connect(&rig.app.launch).await?;
    for size in [1000, 10_000, 100_000] {
        db.execute_unprepared(
            &HISTORY.replace("{FIRST}", &(count + 1).to_string()).replace("{LAST}", &size.to_string()),
        )
        .await?;
        if bench.postgres.is_some() {
            // As autovacuum would have, had the tasks come one by one.
            db.execute_unprepared("VACUUM ANALYZE").await?;
        }
        count = size;
        let reads = [
            ("Board page", "/", "Tidy module"),
            ("Board page for a tag on 1 task in 20", "/?tag=area-3", "Tidy module"),
            ("100 tasks by REST", "/api/v1/tasks?after=500", "Tidy module"),
            ("Queued tasks by REST", "/api/v1/tasks?status=queued", "Keep working"),
            ("Search for a rare phrase", "/api/v1/search?q=ticket+777", "Tidy module"),
            ("Search for a common word", "/api/v1/search?q=boundary", "Tidy module"),
        ];
        for (work, path, expected) in reads {
            row(format!("{work}, {size} tasks"), timed(&rig, path, expected).await?.median());
        }
    }
    row(format!("Start to healthy, {count} tasks"), start::to_healthy(&mut rig.app).await.median());
    Ok(())
}
