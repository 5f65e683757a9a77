//! Diffs, and reviews with line comments.

use muster_model::{
    ChangedFile, Changes, Comment, FileDiff, FileStatus, Flag, LineKind, Message, Page, Task, TaskStatus,
};
use muster_testkit::{
    app::{Database, Reply},
    on_both_databases,
    repository::Repository,
};
use reqwest::Method;
use serde_json::json;

use super::{GitRig, replace, worktree};

on_both_databases!(line_comments_go_to_the_agent_as_one_follow_up_and_mark_where_the_next_look_begins);

async fn diff(rig: &GitRig, task: &Task, changes: &Changes, file: &ChangedFile, after: u64) -> FileDiff {
    let query =
        json!({"from": changes.from, "to": changes.to, "path": file.path, "old_path": file.old_path, "after": after});
    let pairs = query.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
    Reply::of(rig.app.api(Method::GET, &format!("/tasks/{}/diff", task.id)).query(&pairs.collect::<Vec<_>>()))
        .await
        .ok()
}

async fn line_comments_go_to_the_agent_as_one_follow_up_and_mark_where_the_next_look_begins(database: Database) {
    let rig = GitRig::start(database, json!({})).await;
    let task = rig.in_review(&format!("{}\nwrite: a | a", replace("two", "2"))).await;
    let (comments, review) = (format!("/tasks/{}/comments", task.id), format!("/tasks/{}/review", task.id));
    rig.app.post(&review, json!({})).await.refused(400, Some("text"));
    let comment =
        |line: u32, text: &str| json!({"path": "poem.txt", "side": "new", "line": line, "quote": "2", "text": text});
    rig.app.post(&comments, comment(2, " ")).await.refused(400, Some("text"));
    rig.app.post(&comments, comment(9, "Nicely put.")).await.ok::<Comment>();
    rig.app.post(&comments, comment(2, &replace("2", "Two"))).await.ok::<Comment>();
    let dropped: Comment = rig.app.post(&comments, comment(3, "Never mind.")).await.ok();
    assert_eq!(rig.app.delete(&format!("{comments}/{}", dropped.id)).await.status, 204);

    let sent: Message = rig.app.post(&review, json!({"text": "Nearly there."})).await.ok();
    let order = ["Nearly there.", "`poem.txt`, line 2:", "`poem.txt`, line 9:"].map(|part| sent.text.find(part));
    assert!(order[0].is_some() && order.is_sorted() && !sent.text.contains("Never mind"), "{}", sent.text);
    assert_eq!(rig.app.get(&comments).await.ok::<Page<Comment>>().items, []);

    let revised = rig.app.settled(task.id).await;
    assert_eq!((revised.status, revised.runs.len(), rig.changed(&task).await.len()), (TaskStatus::Review, 2, 2));
    let since = rig.changes(&task, "since_review=true").await;
    let lines = diff(&rig, &task, &since, &since.files[0], 0).await.lines;
    let edits: Vec<_> =
        lines.iter().filter(|line| line.old.is_none() != line.new.is_none()).map(|line| line.text.as_str()).collect();
    assert_eq!((since.files.len(), edits), (1, vec!["2", "Two"]));
}

#[tokio::test]
async fn renames_binary_huge_and_oddly_named_files_are_shown_for_what_they_are_and_merge() {
    let rig = GitRig::start(Database::Sqlite, json!({})).await;
    let steps = [
        "shell: mv poem.txt 'vers é.txt'; echo ten >> 'vers é.txt'; chmod +x other.txt",
        r"shell: printf '\0\1\2' > blob.bin; seq 2000000 > huge.txt; printf 'x\r\n\377' > ':*[odd]	name'",
        // An attribute of the agent's must not hide its change.
        "shell: echo '* -diff' > .gitattributes",
    ];
    let task = rig.in_review(&steps.join("\n")).await;
    let changes = rig.changes(&task, "").await;
    let listed: Vec<_> =
        changes.files.iter().map(|file| (file.path.as_str(), file.status, file.added, file.binary)).collect();
    let expected = [
        (".gitattributes", FileStatus::Added, 1, false),
        (":*[odd]\tname", FileStatus::Added, 2, false),
        ("blob.bin", FileStatus::Added, 0, true),
        ("huge.txt", FileStatus::Added, 2_000_000, false),
        ("other.txt", FileStatus::Modified, 0, false),
        ("vers é.txt", FileStatus::Renamed, 1, false),
    ];
    assert_eq!(listed, expected);

    let shown = async |index: usize, after| diff(&rig, &task, &changes, &changes.files[index], after).await;
    let texts = |diff: FileDiff| {
        diff.lines.into_iter().filter(|line| line.kind != LineKind::Hunk).map(|line| line.text).collect::<Vec<_>>()
    };
    assert_eq!(texts(shown(1, 0).await), ["x", "\u{fffd}", "No newline at end of file"]);
    assert_eq!(texts(shown(4, 0).await), ["old mode 100644", "new mode 100755"]);
    assert_eq!(texts(shown(5, 0).await), ["seven", "eight", "nine", "ten"]);
    let huge = shown(3, 500).await;
    assert_eq!((huge.too_large, huge.next, huge.lines[0].new, huge.lines.len()), (true, Some(1000), Some(500), 500));
    rig.app
        .get(&format!("/tasks/{}/diff?from=--output=x&to={}&path=a", task.id, changes.to))
        .await
        .refused(400, Some("from"));

    assert_eq!(rig.merge(&task).await.status, TaskStatus::Done);
    assert_eq!(std::fs::read(rig.repo.0.join("blob.bin")).unwrap(), [0, 1, 2]);
}

#[tokio::test]
async fn changes_show_while_the_agent_works_without_touching_its_index() {
    let rig = GitRig::start(Database::Sqlite, json!({})).await;
    let task = rig.begin("write: draft.txt | so far", "stall").await;
    let live = rig.changes(&task, "").await;
    assert!(live.live && diff(&rig, &task, &live, &live.files[0], 0).await.lines[1].text == "so far");
    assert_eq!(worktree(&rig.app.task(task.id).await).git(&["status", "--porcelain"]), "?? draft.txt");
}

#[tokio::test]
async fn five_thousand_changed_files_are_listed_and_merged() {
    let rig = GitRig::start(Database::Sqlite, json!({})).await;
    let task = rig.in_review("shell: mkdir many; for n in $(seq 5000); do echo $n > many/$n; done").await;
    assert_eq!((task.review.size.files, task.review.size.added, rig.changed(&task).await.len()), (5000, 5000, 5000));
    rig.merge(&task).await;
    assert_eq!(rig.repo.read("many/5000"), "5000\n");
}

#[tokio::test]
async fn a_submodule_survives_a_merge_and_a_change_to_it_is_flagged() {
    let rig = GitRig::start(Database::Sqlite, json!({})).await;
    let library = Repository::init(rig.app.path("library"));
    let pinned = library.commit(&[("lib.txt", "1")]);
    rig.repo.git(&["submodule", "--quiet", "add", &rig.outside("library"), "vendor"]);
    rig.repo.commit(&[]);

    let plain = rig.merge(&rig.in_review("write: a | a").await).await;
    assert_eq!(
        (plain.review.size.files, rig.repo.git(&["rev-parse", "main:vendor"]), rig.repo.read("vendor/lib.txt")),
        (1, pinned, "1".into())
    );

    library.commit(&[("lib.txt", "2")]);
    let bumped = rig.in_review("shell: git -c protocol.file.allow=always submodule -q update --init --remote").await;
    let files = rig.changes(&bumped, "").await.files;
    assert_eq!((files.len(), files[0].flag), (1, Some(Flag::Submodule)));
    assert_eq!(rig.merge(&bumped).await.status, TaskStatus::Done);
}
