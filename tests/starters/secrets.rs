//! Synthetic secrets, looked for in what Sprag exports and shows.

use serde_json::json;

use crate::support::Project;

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
fn a_secret_in_a_modules_source_is_not_shown() {
    let (project, token) = (Project::new(), format!("ghp_{}", "aB3dE6gH9".repeat(4)));
    project
        .write("notes.md", format!("Log in with {token}.\n"))
        .json(&["promote", "notes.md", "--reason", "a test"], 0);
    assert!(!project.run(&["show", "notes"]).says("Log in with ghp_REDACTED_").stdout.contains(&token));
}
