//! A server that pulls by itself.

use std::time::Duration;

use serde_json::json;

use super::fleet::{installed, path};
use super::registry::Registry;
use crate::serve::http::{Web, call};
use crate::serve::rig::{careful, promote};
use crate::support::{Finished, Project};

#[test]
fn a_server_follows_a_tag_and_keeps_the_last_good_bundle() {
    if !installed(&["docker-registry"]) {
        return;
    }
    let (source, worker) = (careful(), Project::bare());
    let registry = Registry::start(&source, "", "");
    let (tag, trusted) = (format!("{}/team/rules:prod", registry.host), path(&source, "k.pub"));
    ["k", "stranger"].into_iter().for_each(|key| _ = source.json(&["key", "new", key], 0));
    let options = ["--store", "../store", "--follow", &tag, "--trust", &trusted, "--every", "1"];
    Finished::from(Web::command(&worker, &options).output().unwrap()).exits(1).says("no earlier bundle");

    let denials = |web: &Web| {
        [("write_file", json!({"path": "a.lock"})), ("act", json!({"do": "deny"}))]
            .map(|(tool, input)| web.ask("judge", &call("e", 1, tool, input))["block"].is_object())
    };
    let await_pull = |web: &Web, outcome: &str, count: u64| {
        let series = format!("sprag_pulls_total{{outcome=\"{outcome}\"}}");
        let has_come = (0..1_200).any(|_| {
            std::thread::sleep(Duration::from_millis(50));
            web.metric(&series) >= count
        });
        assert!(has_come, "{series}");
    };
    source.json(&["push", &tag, "--key", "k"], 0);
    let web = Web::start(&worker, &options);
    assert_eq!(denials(&web), [true, false]);
    worker
        .run(&["--store", "../store", "retire", "careful", "--reason", "a test"])
        .exits(1)
        .says("only signed bundles");

    promote(&source, "tests/live/modules/as-told.rs");
    source.json(&["push", &tag, "--key", "stranger"], 0);
    await_pull(&web, "failed", 1);
    assert_eq!(denials(&web), [true, false]);

    source.json(&["push", &tag, "--key", "k"], 0);
    await_pull(&web, "switched", 2);
    assert_eq!(denials(&web), [true, true]);
    let log = web.stop();
    let pulls: Vec<_> = log.iter().map(|line| &line["event"]).filter(|&event| event != "block").collect();
    assert_eq!(json!(pulls), json!(["pull", "pull_failed", "pull"]));

    drop(registry);
    let web = Web::start(&worker, &options);
    await_pull(&web, "failed", 1);
    assert_eq!(denials(&web), [true, true]);
}
