//! What earlier releases wrote must open. Each fixture has a script `write` that made it.

use serde_json::json;

use super::fleet::{Worker, active, tool};
use crate::live::agent::{Agent, verdict};
use crate::support::{Project, repository};

fn unpack(project: &Project, format: u32, file: &str) {
    project.write(
        file,
        tool(project, &["gzip", "-dc", &repository(&format!("tests/fixtures/formats/{format}/{file}.gz"))]),
    );
}

#[test]
fn a_store_and_a_bundle_of_each_released_format_open() {
    (1..=sprag_store::FORMAT).for_each(a_store_and_a_bundle_open);
}

fn a_store_and_a_bundle_open(format: u32) {
    let (project, worker) = (Project::bare(), Worker(Project::new()));
    unpack(&project, format, "store");
    project.json(&["--store", "old", "restore", "store"], 0);
    let old = |arguments: &[&str]| project.json(&[&["--store", "old"], arguments].concat(), 0);
    assert_eq!(old(&["status"])["episodes"]["total"], 19);
    let database = rusqlite::Connection::open(project.path("old/sprag.db")).unwrap();
    assert_eq!(database.query_one("SELECT count(outline) FROM episodes", [], |row| row.get(0)), Ok(19));
    // This runs a rule that release 0.1 built, and compares the replay's digest with the one that it logged.
    let decisions = old(&["verify", "--recompute"])["decisions"].take();
    assert_eq!(decisions[0]["result"], "reproduced");
    assert_eq!(old(&["guard"])["regressions"], json!([]));
    project.run(&["--store", "old", "show", "asks-twice-1"]).exits(0).says("refund");

    unpack(&worker.0, format, "bundle");
    unpack(&worker.0, format, "k.pub");
    worker.pull("bundle", &[]).exits(0);
    assert_eq!(active(&worker.0), old(&["status"])["active"]);
}

#[test]
fn a_session_that_began_under_the_first_release_goes_on_under_the_modules_that_it_built() {
    let project = Project::bare();
    tool(&project, &["tar", "-xzf", &repository("tests/fixtures/running-in-0.1/left.tar.gz"), "-C", ".."]);
    let store = ["--store", "../store"];
    let old = |arguments: &[&str]| project.json(&[&store, arguments].concat(), 0);
    // The changelog's upgrade step.
    old(&["install", "claude-code"]);
    let agent = Agent { options: store.to_vec(), ..Agent::new(&project, "s") };
    let reason = |id, tool| verdict(&agent.call(id, tool, json!({"bill": 1}))).1.to_owned();
    assert!(reason(4, "pay").contains("This was paid already."));
    assert_eq!(reason(5, "send"), "");
    assert!(reason(6, "send").contains("Send three at most."));
    assert!(agent.stop().to_string().contains("done.txt is missing"));
    agent.send("SessionEnd", json!({}));
    let events = old(&["show", &agent.episode()])["events"].take();
    assert_eq!(events[0]["text"], "Pay the bill, and tell them.");
    assert_eq!(events.as_array().unwrap().iter().filter(|event| event["type"] == "call").count(), 6);
    old(&["verify"]);

    let fresh = Project::new();
    for module in ["../three-sends.wasm", "../pay-once.wasm"] {
        fresh.json(&["promote", project.path(module).to_str().unwrap(), "--reason", "built earlier"], 0);
    }
    assert_eq!(fresh.active(), ["three-sends", "pay-once"]);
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
