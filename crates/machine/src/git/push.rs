//! Pushing a task's branch.

use std::{io, time::Duration};

use muster_model::Pushed;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    Worktree, branch_ref,
    command::{Git, fields, refusal},
    copies::copied_paths,
};
use crate::{Machine, Request, keeper::Secrets};

const PATIENCE: Duration = Duration::from_secs(300);

/// Pushes to the remote of the base branch, else to `origin`. Never forces.
#[derive(Serialize, Deserialize)]
pub struct Push(pub Worktree);

impl Request for Push {
    type Reply = Pushed;

    async fn serve(self, machine: &Machine) -> io::Result<Pushed> {
        let worktree = &self.0;
        let (git, branch) = (Git::at(machine, &worktree.repository), branch_ref(&worktree.branch));
        let configured = git.call(["config", "--get", &format!("branch.{}.remote", worktree.base_branch)]).text().await;
        let remote = configured.ok().filter(|remote| remote != ".").unwrap_or_else(|| "origin".into());
        let url = git.call(["config", "--get", &format!("remote.{remote}.url")]).text().await;
        let url = url.map_err(|_| {
            refusal(format!("The repository has no remote named {remote}. Add one with `git remote add`."))
        })?;

        // A merge squashes such a commit away, but a push would publish it.
        let range = format!("{}..{branch}", branch_ref(&worktree.base_branch));
        let touched = git
            .call(["log", "--format=", "--name-only", "--no-relative", "--no-renames", "-z", &range])
            .bytes()
            .await?;
        let copied = copied_paths(worktree);
        if let Some(file) = fields(&touched).find(|file| copied.contains(file)) {
            return Err(refusal(format!(
                "The agent committed {file}, which is on the copy list, so the branch was not pushed."
            )));
        }

        // From the person's own checkout and with its hooks, which Git LFS needs.
        let push =
            git.call_with_hooks(["push", "--quiet", "--", &remote, &format!("{branch}:{branch}")]).abortable().bytes();
        let pushed = tokio::time::timeout(PATIENCE, push)
            .await
            .map_err(|_| refusal("The push took over five minutes and was stopped."))?;
        if let Err(reason) = pushed {
            let mut reason = reason.to_string();
            Secrets::in_env(&[("URL".to_owned(), url)].into_iter().chain(machine.env.clone()).collect())
                .clean(&mut reason);
            return Err(refusal(reason));
        }
        Ok(Pushed {
            compare_url: compare_url(&url, &worktree.base_branch, &worktree.branch),
            remote,
            branch: worktree.branch.clone(),
        })
    }
}

/// GitLab and Bitbucket have forms of their own; GitHub's also serves Gitea and Forgejo.
fn compare_url(remote: &str, base: &str, branch: &str) -> Option<String> {
    let scp = remote.split_once(':').filter(|(host, path)| !host.contains('/') && !path.starts_with("//"));
    let remote = Url::parse(&scp.map_or(remote.to_owned(), |(host, path)| format!("ssh://{host}/{path}"))).ok()?;
    let (host, project) = (remote.host_str()?, remote.path().trim_matches('/').trim_end_matches(".git"));
    let origin = if remote.scheme().starts_with("http") {
        remote.origin().ascii_serialization()
    } else {
        format!("https://{host}")
    };
    let mut page = Url::parse(&origin).ok()?;
    if host.contains("gitlab") {
        page.set_path(&format!("{project}/-/merge_requests/new"));
        page.query_pairs_mut()
            .append_pair("merge_request[source_branch]", branch)
            .append_pair("merge_request[target_branch]", base);
    } else if host == "bitbucket.org" {
        page.set_path(&format!("{project}/pull-requests/new"));
        page.query_pairs_mut().append_pair("source", branch).append_pair("dest", base);
    } else {
        page.set_path(&format!("{project}/compare/{base}...{branch}"));
    }
    Some(page.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_remote_leads_to_its_forge_without_its_password() {
        let github = Some("https://github.com/o/r/compare/main...muster/1-a");
        let gitlab = "https://gitlab.example/g/s/r/-/merge_requests/new?merge_request%5Bsource_branch%5D=muster%2F1-a\
                      &merge_request%5Btarget_branch%5D=main";
        let cases = [
            ("git@github.com:o/r.git", github),
            ("ssh://git@github.com:22/o/r", github),
            ("https://user:secret@github.com/o/r.git/", github),
            ("http://forge.lan:3000/o/r", Some("http://forge.lan:3000/o/r/compare/main...muster/1-a")),
            ("git@gitlab.example:g/s/r.git", Some(gitlab)),
            (
                "git@bitbucket.org:o/r.git",
                Some("https://bitbucket.org/o/r/pull-requests/new?source=muster%2F1-a&dest=main"),
            ),
            ("/srv/git/r.git", None),
            ("file:///srv/git/r.git", None),
        ];
        for (remote, page) in cases {
            assert_eq!(compare_url(remote, "main", "muster/1-a").as_deref(), page, "{remote}");
        }
    }
}
