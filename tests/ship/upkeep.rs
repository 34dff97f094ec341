//! Backups and garbage collection.

use std::fs::{self, File, FileTimes};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use serde_json::json;
use sprag_store::Store;

use super::fleet::{Worker, active, export, path, source};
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
    altered[whole.windows(15).position(|text| text == b"arrived damaged").unwrap()] ^= 1;
    for (content, cause) in [
        (&altered[..], "is damaged"),
        (&whole[..whole.len() / 2], "not a whole backup"),
        (b"", "not a whole backup"),
    ] {
        project.write("bad", content).run(&["restore", "bad", "--replace"]).exits(1).says(cause);
    }
    Project::new().run(&["restore", &path(&project, "copy"), "--replace"]).exits(1).says("of project");
    assert_eq!(project.json(&["verify"], 0), now);

    let restored = project.json(&["restore", "copy", "--replace"], 0);
    assert_eq!(project.json(&["status"], 0)["generation"], 3);
    assert_eq!(project.json(&["--store", restored["set_aside"].as_str().unwrap(), "verify"], 0), now);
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
