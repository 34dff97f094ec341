//! The gate on 200 real runs of GPT-4o in tau-bench's airline domain. The expected figures come from
//! an independent model of the gate.

use serde_json::{Value, json};

use crate::support::{Project, repository, shared, with_outcome};

fn module(name: &str) -> String {
    repository(&format!("tests/fixtures/airline/{name}.rs"))
}

pub fn imported() -> Option<Project> {
    let (corpus, project) = (shared("tau-bench/gpt-4o-airline.json")?, Project::new());
    project.json(&["import", &corpus], 0);
    Some(project)
}

/// With the checker `writes-match` active.
pub fn checked() -> Option<Project> {
    let project = imported()?;
    project.json(&["propose", &module("writes-match")], 0);
    Some(project)
}

fn figures(report: &Value) -> (&str, [u64; 3]) {
    let count = |outcome| report["counts"][outcome].as_u64().unwrap();
    (report["decision"].as_str().unwrap(), ["improved", "regressed", "diverged"].map(count))
}

#[test]
fn the_corpus_is_imported_once() {
    let Some(project) = imported() else { return };
    let totals = json!({"total": 200, "pass": 84, "fail": 116, "unlabelled": 0, "calls": 1164});
    assert_eq!(project.json(&["status"], 0)["episodes"], totals);
    let log = project.json(&["log"], 0);
    let again = project.json(&["import", &shared("tau-bench/gpt-4o-airline.json").unwrap()], 0);
    assert_eq!((&again["added"], &again["known"]), (&json!(0), &json!(200)));
    assert_eq!((project.json(&["status"], 0)["episodes"].take(), project.json(&["log"], 0)), (totals, log));
}

#[test]
fn a_checker_is_judged_on_the_labels() {
    let Some(project) = imported() else { return };
    let source = std::fs::read_to_string(module("writes-match")).unwrap();
    project.write("writes-match.rs", source.replace("bool = true", "bool = false"));
    let whole = project.json(&["propose", "writes-match.rs"], 3);
    assert_eq!(with_outcome(&whole, "regressed"), ["gpt-4o-airline/5.1"]);

    assert_eq!(figures(&project.json(&["propose", &module("writes-match")], 0)), ("admitted", [112, 0, 0]));
    let loosened = project.json(&["propose", &module("always-pass"), "--name", "writes-match"], 3);
    assert_eq!(figures(&loosened), ("rejected", [0, 112, 0]));
}

#[test]
fn broad_rules_are_rejected() {
    let Some(project) = checked() else { return };
    let no_cancel = project.json(&["propose", &module("no-cancel")], 3);
    assert_eq!(figures(&no_cancel), ("rejected", [12, 12, 22]));
    assert_eq!(no_cancel["reasons"], json!(["breaks 12 protected episodes"]));
    let case =
        no_cancel["cases"].as_array().unwrap().iter().find(|case| case["episode"] == "gpt-4o-airline/26.0");
    assert_eq!(case.map(|case| (&case["outcome"], &case["calls"])), Some((&json!("regressed"), &json!([4]))));
    assert_eq!(figures(&project.json(&["propose", &module("deny-all")], 3)), ("rejected", [21, 82, 79]));
    assert_eq!(project.json(&["status"], 0)["active"].as_array().unwrap().len(), 1);
}

#[test]
fn marks_settle_what_the_recording_cannot() {
    let Some(project) = checked() else { return };
    let unmarked = project.json(&["replay", &module("basic-economy")], 0);
    assert_eq!(
        (figures(&unmarked), &unmarked["authority"]),
        (("admitted", [2, 0, 4]), &json!("provisional"))
    );
    project.json(&["label", "gpt-4o-airline/13.2", "--bad", "5,7,8"], 0);
    let marked = project.json(&["propose", &module("basic-economy")], 0);
    assert_eq!((figures(&marked), &marked["authority"]), (("admitted", [3, 0, 3]), &json!("firm")));
}

#[test]
fn a_fix_once_made_is_kept_until_it_is_rolled_back() {
    let Some(project) = checked() else { return };
    let before = project.json(&["status"], 0)["active"].take();
    let fix = project.json(&["propose", &module("look-up-first"), "--fixes", "gpt-4o-airline/41.2"], 0);
    assert_eq!(figures(&fix), ("admitted", [1, 0, 1]));

    let replacement = project.json(&["propose", &module("three-at-most"), "--name", "look-up-first"], 3);
    assert!(with_outcome(&replacement, "regressed").contains(&"gpt-4o-airline/41.2"));
    project.json(&["guard"], 0);

    project.json(&["rollback"], 0);
    assert_eq!(project.json(&["status"], 0)["active"], before);
    project.json(&["verify"], 0);
}

#[test]
fn the_replay_digest_is_the_same_on_any_threads_and_in_any_store() {
    let Some((one, other)) = checked().zip(checked()) else { return };
    let digest = |project: &Project, name, jobs| {
        let report = project.json(&["replay", &module(name), "--jobs", jobs], 3);
        assert_eq!(report["counts"]["faulted"], 0);
        report["replay_digest"].clone()
    };
    for name in ["no-cancel", "restless"] {
        assert_eq!(digest(&one, name, "1"), digest(&one, name, "2"));
        assert_eq!(digest(&one, name, "1"), digest(&other, name, "2"));
    }
    assert_ne!(digest(&one, "no-cancel", "1"), digest(&one, "restless", "1"));
}
