//! A real git repository, driven as a person would and apart from the machine's own git settings.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

pub struct Repository(pub PathBuf);

impl Repository {
    /// On `main`, with no commits, and with no identity in its settings.
    pub fn init(path: impl AsRef<Path>) -> Self {
        fs::create_dir_all(&path).expect("a writable folder");
        let repository = Self(path.as_ref().to_owned());
        repository.git(&["init", "--quiet", "--initial-branch=main"]);
        repository
    }

    /// What a command that must succeed prints.
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", "/usr/bin:/bin").env("GIT_CONFIG_NOSYSTEM", "1").current_dir(&self.0);
        let settings =
            ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always", "core.quotePath=false"];
        let output =
            git.args(settings.iter().flat_map(|setting| ["-c", setting])).args(args).output().expect("git runs");
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| fs::write(path, contents))
            .expect("a writable folder");
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Writes the files and commits just those.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        for (name, contents) in files {
            self.write(name, contents);
            self.git(&["add", "--", name]);
        }
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "A person's commit"]);
        self.git(&["rev-parse", "HEAD"])
    }
}
