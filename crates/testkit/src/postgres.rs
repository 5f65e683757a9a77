//! A PostgreSQL server in a temporary folder, which lasts as long as the process that asked for it.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use sea_orm::{ConnectionTrait, Database};

/// Standard input closes however the tests end, and the server and its folder then go.
const SCRIPT: &str = r#"
    dir=$(mktemp -d) && cd "$dir" || exit
    trap '"$1/pg_ctl" -D data -m immediate stop >/dev/null 2>&1; rm -rf "$dir"' EXIT
    "$1/initdb" -D data -U muster -A trust -E UTF8 --no-locale --no-sync >/dev/null || exit
    "$1/pg_ctl" -D data -l log -w -o "-p $2 -h 127.0.0.1 -k '' -c max_connections=400 $3" start >/dev/null || exit
    echo ready
    read -r _
"#;
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    port: u16,
    _guardian: Child,
}

/// For tests, which gain nothing from syncing to disk.
pub static SHARED: LazyLock<Postgres> = LazyLock::new(|| Postgres::start("-c fsync=off"));

fn programs() -> PathBuf {
    let debian =
        fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|version| version.path().join("bin"));
    let on_path = which::which("initdb").ok().and_then(|initdb| Some(initdb.canonicalize().ok()?.parent()?.to_owned()));
    debian
        .filter(|dir| dir.join("initdb").exists())
        .max()
        .or(on_path)
        .expect("PostgreSQL's initdb is missing; run `make test`")
}

impl Postgres {
    pub fn start(options: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a free port").port();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT, "postgres"]).arg(programs()).args([&port.to_string(), options]);
        command.env_clear().env("PATH", "/usr/bin:/bin").current_dir("/").process_group(0);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        let mut guardian = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a shell");
        let said = BufReader::new(guardian.stdout.take().expect("piped")).lines().next();
        assert!(matches!(said, Some(Ok(line)) if line == "ready"), "PostgreSQL did not start");
        Self { port, _guardian: guardian }
    }

    /// The URL of a new, empty database.
    pub async fn database(&self) -> String {
        let (server, name) =
            (format!("postgres://muster@127.0.0.1:{}", self.port), format!("d{}", uuid::Uuid::new_v4().simple()));
        let admin = Database::connect(format!("{server}/postgres")).await.expect("PostgreSQL answers");
        admin.execute_unprepared(&format!("CREATE DATABASE {name}")).await.expect("a new database");
        admin.close().await.ok();
        format!("{server}/{name}")
    }
}
