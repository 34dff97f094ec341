//! What earlier releases wrote must open. `tests/fixtures/formats/write` makes the fixtures.

use super::fleet::{Worker, active, tool};
use crate::support::{Project, repository};

fn unpack(project: &Project, file: &str) {
    project.write(
        file,
        tool(project, &["gzip", "-dc", &repository(&format!("tests/fixtures/formats/1/{file}.gz"))]),
    );
}

#[test]
fn a_store_and_a_bundle_of_format_1_open() {
    let (project, worker) = (Project::bare(), Worker(Project::new()));
    unpack(&project, "store");
    project.json(&["--store", "old", "restore", "store"], 0);
    let old = |arguments: &[&str]| project.json(&[&["--store", "old"], arguments].concat(), 0);
    assert_eq!(old(&["status"])["episodes"]["total"], 19);
    let decisions = old(&["verify", "--recompute"])["decisions"].take();
    assert_eq!(decisions[0]["result"], "reproduced");
    assert_eq!(old(&["guard"])["regressions"], serde_json::json!([]));
    project.run(&["--store", "old", "show", "asks-twice-1"]).exits(0).says("refund");

    unpack(&worker.0, "bundle");
    unpack(&worker.0, "k.pub");
    worker.pull("bundle", &[]).exits(0);
    assert_eq!(active(&worker.0), old(&["status"])["active"]);
}

#[test]
fn a_newer_store_is_refused_and_left_as_it_is() {
    let project = Project::new();
    project.json(&["backup", "copy"], 0);
    let files = [project.path("copy"), project.store().join("sprag.db")];
    for file in &files {
        rusqlite::Connection::open(file).unwrap().pragma_update(None, "user_version", 99).unwrap();
    }
    let before = std::fs::read(&files[1]).unwrap();
    for command in [&["status"][..], &["gc"], &["init"], &["--store", "new", "restore", "copy"]] {
        project.run(command).exits(1).says("format 99").says("upgrade Sprag");
    }
    assert_eq!(std::fs::read(&files[1]).unwrap(), before);
}
