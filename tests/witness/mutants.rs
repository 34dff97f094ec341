use serde_json::json;

use crate::support::Project;

const CHECKER: &str = r#"import json
from pathlib import Path

def test_total():
    assert json.loads(Path("report.json").read_text())["total"] == 12
"#;

#[test]
fn an_author_with_no_store_is_shown_what_the_checker_misses_in_this_folder() {
    let project = Project::bare();
    project
        .write("verify.py", CHECKER)
        .write("report.json", r#"{"total": 12, "rows": 3}"#)
        .write("ledger.csv", "a");
    let report = project.json(&["test", "verify.py", "--mutants"], 0);
    let changes: Vec<_> =
        report["unnoticed"].as_array().unwrap().iter().map(|it| it["change"].as_str().unwrap()).collect();
    assert!(changes.contains(&"`3` in `report.json` is changed to `4`"), "{changes:?}");
    assert!(!changes.iter().any(|change| change.contains("12") || change.contains("missing")), "{changes:?}");
    assert_eq!(report["unread"], json!(["ledger.csv"]));
    assert_eq!(report["cases"].as_u64().unwrap(), report["noticed"].as_u64().unwrap() + changes.len() as u64);
    project
        .run(&["test", "verify.py", "--mutants"])
        .exits(0)
        .says("It does not fail when")
        .says("ledger.csv");
}

#[test]
fn a_checker_that_passes_nothing_says_what_it_needs() {
    let project = Project::new();
    project
        .write("verify.py", CHECKER)
        .run(&["test", "verify.py", "--mutants"])
        .exits(1)
        .says("nothing to change");
}

#[test]
fn a_held_out_episode_is_not_changed_for_a_proposer() {
    let project = Project::new();
    project.write("verify.py", CHECKER).write("after/report.json", r#"{"total": 12}"#);
    project.import([json!({"name": "hidden", "workspace": "after", "events": []})]);
    project.run(&["config", "set", "holdout", "1"]).exits(0);
    let arguments = ["test", "verify.py", "--mutants"];
    assert_eq!(project.json(&arguments, 0)["episodes"], json!(["hidden"]));
    let output = project.command(&arguments).env("SPRAG_ROLE", "proposer").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
}
