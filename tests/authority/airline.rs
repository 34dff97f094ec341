//! Eight rules that were written from the airline's policy, on 200 real runs of tau-bench.

use super::*;
use crate::cli::airline::imported;
use crate::support::{shared, with_outcome};

const RULES: [&str; 8] = [
    "payment-limits.rs",
    "bag-allowance.py",
    "basic-economy.py",
    "cancel-conditions.py",
    "certificate.py",
    "change-payment.py",
    "confirm-write.py",
    "passenger-count.rs",
];

fn module(file: &str) -> Option<String> {
    shared(&format!("../faults/airline-rules/{file}"))
}

fn scored_by(checker: &str) -> Option<Project> {
    let (checker, project) = (module(checker)?, imported()?);
    project.json(&["promote", &checker, "--reason", "a test"], 0);
    Some(project)
}

#[test]
fn a_mark_outranks_a_checker() {
    let Some(project) = scored_by("db-match.py") else { return };
    let regressed = || {
        let report = project.json(&["replay", &module("cancel-conditions.py").unwrap()], 3);
        with_outcome(&report, "regressed").contains(&"gpt-4o-airline/26.0")
    };
    assert!(regressed());
    project.json(&["label", "gpt-4o-airline/26.0", "--bad", "4"], 0);
    assert!(!regressed());
}

#[test]
fn one_correct_rule_does_not_block_the_next() {
    let Some(project) = scored_by("extra-writes.py") else { return };
    project.json(&["promote", &module("payment-limits.rs").unwrap(), "--reason", "a test"], 0);
    assert_eq!(project.json(&["propose", &module("bag-allowance.py").unwrap()], 0)["authority"], "firm");
}

#[test]
fn with_labels_each_rule_gets_in_by_one_review_pass_at_most() {
    let Some(project) = scored_by("db-match.py") else { return };
    for path in RULES.map(|file| module(file).unwrap()) {
        if project.run(&["propose", &path]).status != Some(0) {
            project.pipe(&["review", &path], "b").exits(0).says("ADMITTED");
        }
    }
    assert_eq!(project.active().len(), 1 + RULES.len());
}

#[test]
fn with_no_labels_each_rule_is_provisional_or_waits() {
    let Some(project) = imported() else { return };
    let store = sprag_store::Store::open(&project.store()).unwrap();
    let episodes = store.episodes_in(store.episode_ids().unwrap()).unwrap().into_iter();
    store.write().unwrap().annotate(episodes.map(|it| (it.name, Default::default())).collect()).unwrap();
    let admitted =
        RULES.iter().filter(|file| project.run(&["propose", &module(file).unwrap()]).status == Some(0));
    let (admitted, status) = (admitted.count(), project.json(&["status"], 0));
    assert_eq!(
        (status["provisional"].as_array().unwrap().len(), &status["waiting"]),
        (admitted, &(8 - admitted).into())
    );
    assert!(admitted >= 6, "{admitted}");
}
