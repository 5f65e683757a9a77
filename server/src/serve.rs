//! `muster serve`.

use std::{env, future::IntoFuture, io::IsTerminal};

use anyhow::anyhow;
use axum::serve::ListenerExt;
use muster_engine::{Clock, Config, Engine};
use muster_model::TokenKind;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tracing_subscriber::EnvFilter;

use crate::{
    commands::{ServeArgs, URL_FILE},
    router, sign_in,
    site::Site,
};

pub async fn run(args: ServeArgs) -> anyhow::Result<()> {
    let filter = EnvFilter::try_from_env("MUSTER_LOG").unwrap_or_else(|_| "warn".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();

    let listener = TcpListener::bind(args.listen).await;
    let listener =
        listener.map_err(|error| anyhow!("cannot listen on {}: {error}; choose another with --listen", args.listen))?;
    let site = Site::new(&args, listener.local_addr()?)?;
    let storage = args.storage.storage();
    let engine = Engine::start(Config {
        storage: storage.clone(),
        workspaces_dir: args.workspaces_dir.unwrap_or_else(|| {
            let mut beside = storage.data_dir.components().as_path().as_os_str().to_owned();
            beside.push("-workspaces");
            beside.into()
        }),
        secret_key: env::var("MUSTER_SECRET_KEY").ok(),
        keeper: env::current_exe()?,
        env: env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect(),
        max_runs: args.max_runs,
        discover_agents: args.discover_agents,
        scripted: args.scripted,
        clock: Clock::default(),
    })
    .await?;
    std::fs::write(storage.data_dir.join(URL_FILE), &site.url)?;

    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    println!("Muster is running at {}", site.url);
    if engine.has_sessions().await? {
        println!("To sign in another browser, run `muster login-link`.");
    } else {
        println!(
            "Sign in with this one-time link: {}",
            sign_in::link(&site.url, &engine.owner_token(TokenKind::Link).await?)
        );
    }

    // Without this, a streamed page waits for a delayed acknowledgement.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    // Given a bare router, axum would build all of its routes again for each connection.
    let routes = router::build(engine, site).into_make_service();
    // Nothing needs winding down: all that was acknowledged is stored, and keepers carry on alone.
    tokio::select! {
        served = axum::serve(listener, routes).into_future() => served?,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    eprintln!("Stopped. Running agents carry on, and Muster takes them up again when it starts.");
    std::process::exit(0)
}
