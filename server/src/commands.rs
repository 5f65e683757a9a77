//! The command line.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::{Context, bail};
use clap::{ArgAction, Args, Parser, Subcommand, builder::BoolishValueParser};
use muster_engine::Storage;
use muster_machine::RUN_VARIABLE;
use muster_model::{TokenKind, limits};
use url::Url;

use crate::{serve, sign_in};

/// In the data folder: where the server was last reached.
pub const URL_FILE: &str = "server.url";

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(Box<ServeArgs>),
    /// Print a one-time sign-in link
    LoginLink(StorageArgs),
    /// Manage API tokens
    #[command(subcommand)]
    Token(TokenCommand),
}

#[derive(Subcommand)]
enum TokenCommand {
    /// Print a new admin token
    Create(StorageArgs),
}

#[derive(Args)]
pub struct StorageArgs {
    /// Where the database, the secret key and running agents' logs are kept
    #[arg(long, env = "MUSTER_DATA_DIR", default_value = "~/.muster", value_name = "DIR", value_parser = expand_home)]
    data_dir: PathBuf,
    /// A PostgreSQL database to use instead of SQLite
    #[arg(long, env = "MUSTER_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,
}

#[derive(Args)]
pub struct ServeArgs {
    #[command(flatten)]
    pub storage: StorageArgs,
    /// The address and port to listen on
    #[arg(long, env = "MUSTER_LISTEN", default_value = "127.0.0.1:7420", value_name = "ADDRESS", value_parser = address)]
    pub listen: SocketAddr,
    /// Set the limit on runs at once, which is otherwise in Settings
    #[arg(long, env = "MUSTER_MAX_RUNS", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=limits::CONCURRENT_RUNS.into()))]
    pub max_runs: Option<u32>,
    /// Where tasks' worktrees go [default: beside the data folder, as its name with -workspaces]
    #[arg(long, env = "MUSTER_WORKSPACES_DIR", value_name = "DIR", value_parser = expand_home)]
    pub workspaces_dir: Option<PathBuf>,
    /// Where people reach Muster through a proxy, such as https://example.com/agents
    #[arg(long, env = "MUSTER_PUBLIC_URL", value_name = "URL")]
    pub public_url: Option<Url>,
    /// The path that Muster is served under [default: that of the public URL]
    #[arg(long, env = "MUSTER_BASE_PATH", value_name = "PATH")]
    pub base_path: Option<String>,
    /// Further host names that Muster answers to
    #[arg(long, env = "MUSTER_ALLOW_HOST", value_name = "NAME", value_delimiter = ',')]
    pub allow_host: Vec<String>,
    /// At first start, make an agent for each installed CLI
    #[arg(long, env = "MUSTER_DISCOVER_AGENTS", default_value = "true", value_name = "BOOL")]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    pub discover_agents: bool,
    /// Label every page as using a scripted model
    #[arg(long, env = "MUSTER_SCRIPTED", hide = true)]
    pub scripted: bool,
}

fn expand_home(path: &str) -> anyhow::Result<PathBuf> {
    Ok(std::path::absolute(shellexpand::tilde(path).as_ref())?)
}

fn address(text: &str) -> anyhow::Result<SocketAddr> {
    std::net::ToSocketAddrs::to_socket_addrs(text.trim())?.next().context("it names no address")
}

impl StorageArgs {
    pub fn storage(&self) -> Storage {
        Storage {
            data_dir: self.data_dir.clone(),
            database_url: self.database_url.clone().filter(|url| !url.is_empty()),
        }
    }
}

#[tokio::main]
pub async fn run() -> anyhow::Result<()> {
    let command = Cli::parse().command;
    if std::env::var_os(RUN_VARIABLE).is_some() {
        bail!("this command gives admin rights, so it is refused inside an agent's run");
    }
    match command {
        Command::Serve(args) => serve::run(*args).await?,
        Command::Token(TokenCommand::Create(args)) => println!("{}", args.storage().owner_token(TokenKind::Api).await?),
        Command::LoginLink(args) => {
            let url = std::fs::read_to_string(args.data_dir.join(URL_FILE)).with_context(|| {
                format!(
                    "no server has run in {}; start `muster serve`, or pass its --data-dir",
                    args.data_dir.display()
                )
            })?;
            println!("{}", sign_in::link(url.trim(), &args.storage().owner_token(TokenKind::Link).await?));
        }
    }
    Ok(())
}
