//! Backups and garbage collection.

use std::fs::{self, File, FileTimes};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use serde_json::json;
use sprag_store::Store;

use super::fleet::{Worker, active, export, path, source, tool};
use crate::support::{Project, demo};

#[test]
fn a_backup_holds_what_was_committed_and_brings_a_lost_store_back() {
    let project = source();
    let (folder, before) = (project.store(), project.json(&["verify"], 0));
    let store = Store::open(&folder).unwrap();
    let mut unfinished = store.write().unwrap();
    unfinished.activate(Default::default(), None).unwrap();
    project.json(&["backup", "copy"], 0);
    drop(unfinished);
    drop(store);
    assert_eq!(project.path("copy").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    project.run(&["backup", folder.join("sprag.db").to_str().unwrap()]).exits(1).says("own folder");

    fs::remove_dir_all(&folder).unwrap();
    project.json(&["restore", "copy"], 0);
    assert_eq!(project.json(&["verify"], 0), before);
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    project.json(&["propose", &demo("no-refunds.rs")], 3);
}

#[test]
fn restoring_loses_nothing() {
    let project = source();
    project.json(&["backup", "copy"], 0);
    project.json(&["rollback"], 0);
    let (now, whole) = (project.json(&["verify"], 0), fs::read(project.path("copy")).unwrap());
    project.run(&["restore", "copy"]).exits(1).says("--replace");
    let mut altered = whole.clone();
    // SQLite may leave stale copies in a page's free space, so every copy is altered.
    let copies = whole.windows(15).enumerate().filter(|(_, text)| text == b"arrived damaged");
    copies.for_each(|(at, _)| altered[at] ^= 1);
    for (content, cause) in [
        (&altered[..], "is damaged"),
        (&whole[..whole.len() / 2], "not a whole backup"),
        (b"", "not a whole backup"),
    ] {
        project.write("bad", content).run(&["restore", "bad", "--replace"]).exits(1).says(cause);
    }
    Project::new().run(&["restore", &path(&project, "copy"), "--replace"]).exits(1).says("of project");
    assert_eq!(project.json(&["verify"], 0), now);

    let in_use = Store::open(&project.store()).unwrap();
    project.run(&["restore", "copy", "--replace"]).exits(1).says("another command is using the store");
    drop(in_use);

    let restored = project.json(&["restore", "copy", "--replace"], 0);
    assert_eq!(project.json(&["status"], 0)["generation"], 3);
    assert_eq!(project.json(&["--store", restored["set_aside"].as_str().unwrap(), "verify"], 0), now);
    assert_eq!(project.json(&["forget", "damaged-1"], 0)["set_aside"][0], restored["set_aside"]);

    let database = project.store().join("sprag.db");
    let mut damaged = fs::read(&database).unwrap();
    damaged.chunks_mut(32_768).skip(5).take(3).for_each(|page| page.fill(7));
    fs::write(&database, damaged).unwrap();
    project.run(&["verify"]).exits(1).says("DAMAGED");
    fs::write(&database, [7; 8192]).unwrap();
    project.run(&["verify"]).exits(1).says("DAMAGED");
    project.json(&["restore", "copy", "--replace"], 0);
    project.json(&["verify"], 0);
}

#[test]
fn git_is_kept_from_keys_backups_and_reports() {
    let project = Project::with_refunds();
    tool(&project, &["git", "init", "-q"]);
    project.write("sub/notes", "").run(&["key", "new", "sub/a [key]"]).exits(0).says(".git/info/exclude");
    project.json(&["backup", "copy"], 0);
    project.json(&["report", "--no-starters"], 0);
    tool(&project, &["git", "add", "-A"]);
    assert_eq!(tool(&project, &["git", "ls-files"]), b"sprag.toml\nsub/a [key].pub\nsub/notes\n");
}

#[test]
fn gc_drops_the_messages_that_a_grown_transcript_left() {
    let project = Project::new();
    project.write("files/kept.txt", "kept");
    let said = |times| json!({"name": "grows", "workspace": "files", "events": vec![json!({"type": "user", "text": "word ".repeat(100_000)}); times]});
    (1..=3).for_each(|times| _ = project.import([said(times)]));
    let freed = project.json(&["gc"], 0)["store"].take();
    assert!(freed["entries"] == 2 && freed["bytes"].as_u64().unwrap() > 1_400_000, "{freed}");
    assert_eq!(project.json(&["verify"], 0)["episodes"], 1);
    assert_eq!(project.json(&["gc"], 0)["store"]["entries"], 0);
}

#[test]
fn gc_prunes_built_code_that_is_neither_active_nor_recently_used() {
    let source = source();
    let worker = Worker::trusting(&source);
    worker.pull(&export(&source, "b"), &[]).exits(0);
    source.json(&["retire", "refund-once", "--reason", "test"], 0);
    worker.pull(&export(&source, "b"), &[]).exits(0);
    let pruned = || worker.run(&["gc", "--json"]).exits(0).json()["cache"]["entries"].take();
    worker.0.write("../cache/native/notes.txt", "").write("../cache/rust/built/0123", "");
    assert_eq!(pruned(), 0);

    let then = SystemTime::now() - Duration::from_secs(31 * 24 * 60 * 60);
    for file in
        worker.cached("").iter().map(|name| format!("native/{name}")).chain(["rust/built/0123".into()])
    {
        let file = File::open(worker.0.home().join("cache").join(file)).unwrap();
        file.set_times(FileTimes::new().set_accessed(then).set_modified(then)).unwrap();
    }
    assert_eq!(pruned(), 2);
    let (left, kept) = (worker.cached(".cwasm"), active(&worker.0)[0]["digest"].take());
    assert!(left.len() == 1 && left[0].starts_with(&kept.as_str().unwrap()[7..]), "{left:?}");
    assert_eq!(worker.cached(".txt").len(), 1);
}
