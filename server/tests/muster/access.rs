//! Sign-in, hosts and origins, and the API's description.

use muster_testkit::{
    app::{App, Database, Launch, Reply},
    on_both_databases,
};
use reqwest::{Method, header};
use serde_json::{Value, json};

use crate::Rig;

on_both_databases!(a_sign_in_link_works_once);

/// Follows a link and returns the cookie that it sets.
async fn sign_in(app: &App, link: &str) -> String {
    let reply = Reply::of(app.http.get(link)).await;
    let cookie = reply.headers[header::SET_COOKIE].to_str().unwrap();
    assert!(reply.status == 303 && cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{reply:?}");
    cookie.split(';').next().unwrap().to_owned()
}

async fn a_sign_in_link_works_once(database: Database) {
    let mut app = App::start(database).await;
    let link = app.server.link.clone().unwrap();
    let tasks = |app: &App| app.http.get(format!("{}/api/v1/tasks", app.server.url));
    Reply::of(app.http.head(&link)).await;
    let cookie = sign_in(&app, &link).await;
    assert_eq!(Reply::of(tasks(&app).header(header::COOKIE, &cookie)).await.status, 200);
    assert_eq!(Reply::of(app.http.get(&link)).await.status, 401);

    // Each kind of token is good only as what it is.
    let another = app.launch.output(&["login-link"]);
    Reply::of(tasks(&app).bearer_auth(another.rsplit('=').next().unwrap())).await.refused(401, None);
    assert_eq!(Reply::of(app.http.get(format!("{}/login?token={}", app.server.url, app.token))).await.status, 401);
    sign_in(&app, &another).await;

    app.restart(async |_| {}).await;
    assert_eq!(app.server.link, None, "no link is left lying in the log once someone has signed in");
}

#[tokio::test]
async fn every_route_needs_a_caller_and_the_document_is_as_reviewed() {
    let app = App::start(Database::Sqlite).await;
    let document: Value = app.get("/openapi.json").await.ok();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            let url =
                app.server.url.clone() + &path.replace("{id}", "1").replace("{seq}", "1").replace("{message_id}", "1");
            let request = || app.http.request(method.to_uppercase().parse().unwrap(), &url);
            Reply::of(request()).await.refused(401, None);
            Reply::of(request().bearer_auth("mst_wrong")).await.refused(401, None);
        }
    }
    Reply::of(app.http.get(format!("{}/live", app.server.url))).await.refused(401, None);
    assert_eq!(Reply::of(app.http.get(format!("{}/health", app.server.url))).await.status, 200);
    insta::assert_snapshot!("openapi", serde_json::to_string_pretty(&document).unwrap());
}

#[tokio::test]
async fn a_foreign_host_is_refused_and_forwarded_headers_are_ignored() {
    let app = App::launch(Launch::new(None).with("MUSTER_ALLOW_HOST", "Box.lan"));
    let with_host = |host: &str| app.api(Method::GET, "/tasks").header(header::HOST, host);
    for host in
        ["example.com", "localhost.example.com", "127.0.0.1.example.com:7420", "192.0.2.1", "localhost@example.com", ""]
    {
        Reply::of(with_host(host).header("x-forwarded-host", "localhost")).await.refused(403, None);
    }
    for host in ["localhost:1", "LOCALHOST", "[::1]:7420", "box.lan:8080"] {
        assert_eq!(Reply::of(with_host(host).header("forwarded", "host=example.com")).await.status, 200, "{host}");
    }
    let unsigned = app.http.get(format!("{}/api/v1/tasks", app.server.url));
    Reply::of(unsigned.header("x-forwarded-for", "127.0.0.1").header("x-forwarded-user", "Owner"))
        .await
        .refused(401, None);
}

#[tokio::test]
async fn a_change_or_a_socket_from_a_foreign_origin_is_refused() {
    let app = App::start(Database::Sqlite).await;
    let (url, cookie) = (&app.server.url, sign_in(&app, app.server.link.as_ref().unwrap()).await);
    let change = || app.http.put(format!("{url}/api/v1/settings")).header(header::COOKIE, &cookie).json(&json!({}));
    let upgrade = || {
        let request =
            app.http.get(format!("{url}/live")).header(header::COOKIE, &cookie).header("sec-websocket-version", "13");
        request
            .header("connection", "upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-key", "dGVuIGJ5dGVzIG9yIHNvLg==")
    };
    for origin in ["https://example.com", "null", "http://127.0.0.1:1", &format!("{url}.example.com")] {
        Reply::of(change().header(header::ORIGIN, origin)).await.refused(403, None);
        Reply::of(upgrade().header(header::ORIGIN, origin)).await.refused(403, None);
        Reply::of(app.api(Method::PUT, "/settings").header(header::ORIGIN, origin)).await.refused(403, None);
    }
    Reply::of(change()).await.refused(403, None);
    assert_eq!(Reply::of(change().header(header::ORIGIN, url)).await.status, 200);
    assert_eq!(upgrade().header(header::ORIGIN, url).send().await.unwrap().status(), 101);
}

#[tokio::test]
async fn the_api_and_sign_in_work_under_a_base_path() {
    let app = App::launch(Launch::new(None).with("MUSTER_BASE_PATH", "agents/"));
    assert!(app.server.url.ends_with("/agents"));
    let reply = Reply::of(app.http.get(app.server.link.as_ref().unwrap())).await;
    assert!(reply.headers[header::LOCATION].to_str().unwrap().starts_with("/agents"));
    assert!(reply.headers[header::SET_COOKIE].to_str().unwrap().contains("Path=/agents"));
    assert_eq!(app.get("/openapi.json").await.ok::<Value>()["servers"][0]["url"], "/agents");
}

#[tokio::test]
async fn admin_commands_are_refused_inside_a_run() {
    let rig = Rig::start(Database::Sqlite).await;
    let (muster, data) = (muster_testkit::app::program("muster"), rig.app.path("data"));
    rig.run(&format!("shell: '{}' token create --data-dir '{}' > out 2>&1", muster.display(), data.display())).await;
    assert!(std::fs::read_to_string(rig.app.path("work/out")).unwrap().contains("refused inside an agent's run"));
}
