//! Episodes that many stores recorded come together in one.

use serde_json::json;

use super::parcels;
use crate::support::{Project, episode};

/// A store with one episode, whose call and workspace both hold `secret`.
fn worker(name: &str, secret: &str, redact: &str) -> Project {
    let project = Project::new();
    project.run(&["config", "set", "redact", redact]).exits(0);
    project.write("after/deep/notes.txt", format!("{name} used {secret}\n"));
    let mut run = episode(name, Some("fail"), &[("login", json!({ "note": secret })), ("send", json!({}))]);
    run["workspace"] = "after".into();
    project.import([run]);
    project.run(&["label", name, "--bad", "2"]).exits(0);
    project
}

fn gather(into: &Project, workers: &[&Project]) -> serde_json::Value {
    let collections: Vec<_> =
        workers.iter().flat_map(|it| parcels(it, &["shard", "collect"], "out")).collect();
    into.pipe(&["shard", "gather", "--json"], collections).exits(0).json()
}

fn stored(project: &Project, text: &str) -> bool {
    let files = std::fs::read_dir(project.store())
        .unwrap()
        .filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    files.into_iter().any(|bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes()))
}

#[test]
fn labels_marks_and_snapshots_arrive_and_secrets_do_not() {
    let secret = format!("ghp_{}", "a1B2c3".repeat(6));
    let (careful, careless) = (worker("one", &secret, "true"), worker("two", &secret, "false"));
    let centre = Project::new();
    assert_eq!(gather(&centre, &[&careful, &careless])["added"], 2);
    centre.run(&["verify"]).exits(0);
    assert_eq!(centre.json(&["episodes", "one"], 0), careful.json(&["episodes", "one"], 0));
    assert!(stored(&careless, &secret) && !stored(&centre, &secret));

    let exported = centre.run(&["episodes", "two", "--jsonl", "--workspaces", "files"]).exits(0).json();
    assert_eq!((&exported["label"], &exported["events"][2]["mark"]), (&json!("fail"), &json!("bad")));
    let notes = centre.path(exported["workspace"].as_str().unwrap()).join("deep/notes.txt");
    let placeholder = exported["events"][0]["input"]["note"].as_str().unwrap();
    assert_eq!(std::fs::read_to_string(notes).unwrap(), format!("two used {placeholder}\n"));
}

#[test]
fn gathering_again_brings_only_what_is_new() {
    let (first, second, centre) =
        (worker("one", "x", "true"), worker("private", "y", "true"), Project::new());
    gather(&centre, &[&first, &second]);
    centre.run(&["label", "one", "pass", "--good", "2"]).exits(0);
    centre.run(&["forget", "private"]).exits(0);
    first.run(&["label", "one", "--bad", "1"]).exits(0);
    let again = gather(&centre, &[&first, &second]);
    assert_eq!(["added", "known", "marked", "forgotten"].map(|count| &again[count]), [0, 1, 1, 1]);
    let kept = centre.run(&["episodes", "--jsonl"]).json();
    assert_eq!(
        [&kept["label"], &kept["events"][0]["mark"], &kept["events"][2]["mark"]],
        ["pass", "bad", "good"]
    );
    assert!(stored(&centre, "one used x") && !stored(&centre, "private used y"));
    centre.run(&["verify"]).exits(0);
}
