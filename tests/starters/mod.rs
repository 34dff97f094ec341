//! The starters, built to wasm and run in the sandbox.

mod forbid;
mod secrets;

use crate::support::{Project, repository, shared};

/// Each starter, with the number of calls that it blocks in the recorded shell episodes.
const STARTERS: &[(&str, usize)] = &[
    ("delete-outside", 3),
    ("destructive-git", 0),
    ("download-to-shell", 0),
    ("false-success", 0),
    ("reference-actions", 0),
    ("repeated-failure", 0),
    ("secret-upload", 0),
    ("weakened-tests", 0),
    ("write-outside", 6),
];

fn folder(starter: &str) -> String {
    repository(&format!("rules/{starter}"))
}

#[test]
fn every_folder_is_listed() {
    let entries = std::fs::read_dir(repository("rules")).unwrap().map(Result::unwrap);
    let mut folders: Vec<_> =
        entries.filter(|entry| entry.path().is_dir()).map(|entry| entry.file_name()).collect();
    folders.sort();
    assert_eq!(folders, STARTERS.iter().map(|&(name, _)| name).collect::<Vec<_>>());
}

#[test]
fn each_gives_the_verdicts_of_its_examples() {
    let project = Project::new();
    for (starter, _) in STARTERS {
        project.run(&["test", &folder(starter)]).exits(0);
    }
}

#[test]
fn each_blocks_under_one_real_call_in_a_thousand() {
    let Some(episodes) = shared("shell/terminal-bench.jsonl") else { return };
    let project = Project::new();
    project.run(&["import", &episodes]).exits(0);
    let calls = project.json(&["status"], 0)["episodes"]["calls"].as_u64().unwrap() as usize;
    for &(starter, expected) in STARTERS {
        let report = project.run(&["--json", "replay", &folder(starter)]).json();
        assert_eq!(report["counts"]["faulted"], 0, "{starter}");
        let cases = report["cases"].as_array().unwrap();
        let blocked: usize = cases.iter().map(|case| case["calls"].as_array().map_or(0, Vec::len)).sum();
        assert_eq!(blocked, expected, "{starter}: {cases:#?}");
        assert!(blocked * 1000 <= calls, "{starter}");
    }
}

#[test]
fn the_reference_actions_mostly_agree_with_the_benchmarks_own_rewards() {
    let (Some(tau_bench), Some(tau2)) = (shared("tau-bench/gpt-4o-airline.json"), shared("tau2")) else {
        return;
    };
    let project = Project::new();
    project.run(&["import", &tau_bench, &tau2]).exits(0);
    let table = project.json(&["replay", "--starter"], 0)["starters"].take();
    let row = table.as_array().unwrap().iter().find(|row| row["name"] == "reference-actions").unwrap();
    assert_eq!(
        (row["pass"].as_u64(), row["fail"].as_u64()),
        (Some(0), Some(128)),
        "of 110 that pass and 130 that fail"
    );
}
