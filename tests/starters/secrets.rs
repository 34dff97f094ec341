//! Synthetic secrets, looked for in what Sprag exports and shows.

use serde_json::json;

use crate::support::{Project, demo};

#[test]
fn a_secret_leaves_every_place_where_it_recurs_in_an_imported_episode() {
    let (project, secret) = (Project::new(), "Blue_Horse_2291");
    project.import([json!({"name": "a", "events": [
        {"type": "user", "text": format!("Try {secret} first.")},
        {"type": "call", "id": "1", "tool": "Bash", "input": {"command": format!("./login {secret}; cat db.yml")}},
        {"type": "result", "id": "1", "output": format!("db:\n  password: {secret}\n")},
    ]})]);
    let exported = project.run(&["episodes", "--jsonl"]).exits(0).stdout;
    assert_eq!((exported.matches("REDACTED_").count(), exported.contains(secret)), (3, false));
}

#[test]
fn a_secret_in_a_modules_source_reaches_no_report() {
    let (project, token) = (Project::new(), format!("ghp_{}", "aB3dE6gH9".repeat(4)));
    project.write("rule/rule.rs", std::fs::read(demo("refund-once.rs")).unwrap());
    // The second version shows the first in its diff.
    for version in 1..=2 {
        project.write("rule/settings.ini", format!("version = {version}\nkey = {token}\n"));
        project.json(&["promote", "./rule", "--reason", "a test"], 0);
    }
    project
        .write("notes.md", format!("Log in with {token}.\n"))
        .json(&["promote", "notes.md", "--reason", "a test"], 0);
    project.json(&["report", "--no-starters", "-o", "out.html"], 0);
    let page = std::fs::read_to_string(project.path("out.html")).unwrap();
    assert!(page.contains("key = ghp_REDACTED_") && !page.contains(&token));
    assert!(!project.run(&["show", "notes"]).says("Log in with ghp_REDACTED_").stdout.contains(&token));
}

#[test]
fn a_secret_in_an_edit_that_waits_is_not_in_its_diff() {
    let (project, token) = (Project::new(), format!("ghp_{}", "aB3dE6gH9".repeat(4)));
    project.write("notes.md", format!("Log in with {token}.\n"));
    project.command(&["propose", "notes.md"]).env("SPRAG_ROLE", "proposer").output().unwrap();
    let diff = project.json(&["review", "--no-starters"], 0)["edits"][0]["diff"].to_string();
    assert!(diff.contains("ghp_REDACTED_") && !diff.contains(&token), "{diff}");
}
