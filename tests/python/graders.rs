//! Checker scripts in the styles of real ones score as they do under CPython and pytest.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use sprag_files::{Folder, Policy, Recorder};
use sprag_model::{Kind, Workspace};
use sprag_toolchain::Source;
use tempfile::TempDir;

use super::rig::*;
use crate::support::repository;

/// Each script, with the workspaces in which it should find a flaw.
const GRADERS: [(&str, &[&str]); 12] = [
    ("bare_functions.py", &["empty", "wrong-total", "broken-json"]),
    ("fixtures_and_params.py", &["empty", "lost-row"]),
    ("classes.py", &["empty", "wrong-port", "wrong-xml"]),
    ("imports_the_solution.py", &["buggy-code", "unparsable-code", "no-code"]),
    ("archives.py", &["bad-archives", "lost-row"]),
    ("unittest_cases.py", &["empty", "lost-row"]),
    ("with_conftest/test_outputs.py", &["wrong-total", "broken-json"]),
    ("exit_code.py", &["empty", "no-usage", "litter"]),
    ("top_level_asserts.py", &["empty", "lost-row", "litter"]),
    ("loads_by_path.py", &["buggy-code", "unparsable-code", "no-code"]),
    ("reward_text.py", &["unparsable-code", "no-code"]),
    ("reward_json.py", &["empty", "lost-row"]),
];

pub fn workspaces() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    output(native_python().arg(repository("tests/python/workspaces.py")).arg(folder.path()));
    folder
}

fn live(folder: &Path) -> Option<Arc<dyn Workspace>> {
    Some(Arc::new(Recorder::new(Folder::open_ambient(folder).unwrap(), Policy::default())))
}

/// The score, and the names of the tests that failed.
fn oracle(script: &Path, workspace: &Path) -> (f64, BTreeSet<String>) {
    let (folder, entry) = (script.parent().unwrap(), script.file_name().unwrap());
    let said = output(
        native_python().arg(repository("tests/python/oracle.py")).arg(folder).arg(entry).arg(workspace),
    );
    let mut lines = said.lines();
    (lines.next().unwrap().parse().unwrap(), lines.map(str::to_owned).collect())
}

#[test]
fn graders_agree_with_cpython_and_pytest() {
    let workspaces = workspaces();
    for (name, flawed) in GRADERS {
        let script = Path::new(&repository("tests/python/graders")).join(name);
        let guest = load_in(&SANDBOX, &Source::read(&script).unwrap().package);
        let manifest = guest.describe().unwrap().answer.unwrap();
        assert_eq!((manifest.kind, manifest.workspace), (Kind::Checker, true));
        for &case in ["good"].iter().chain(flawed) {
            let folder = workspaces.path().join(case);
            let (score, reason) = scored(guest.check(episode(case), live(&folder)).unwrap());
            let (expected, failed) = oracle(&script, &folder);
            assert!((score - expected).abs() < 1e-4, "{name} on {case}: {score}, not {expected}\n{reason}");
            assert_eq!(
                (score == 1.0, reason.is_empty()),
                (case == "good", case == "good"),
                "{name} on {case}"
            );
            let named = |test: &String| reason.contains(test.split('[').next().unwrap());
            assert!(failed.iter().all(named), "{name} on {case}: {failed:?}\n{reason}");
        }
    }
}

#[test]
fn the_same_tests_fail_as_under_pytest_in_wasm_and_outside_it() {
    let (folder, empty) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (script, result) = (folder.path().join("test_features.py"), folder.path().join("result.json"));
    let source = include_str!("pytest_features.py");
    std::fs::write(&script, source).unwrap();
    let (expected, failed) = oracle(&script, empty.path());

    let guest = load_in(&SANDBOX, &package(&[("test_features.py", source)]));
    let (score, reason) = scored(guest.check(episode(""), workspace(&[])).unwrap());
    assert!(reason.starts_with(&format!("{} of ", failed.len())), "{failed:#?}\n{reason}");
    assert!(failed.len() > 20 && failed.iter().all(|test| reason.contains(test)), "{failed:#?}\n{reason}");
    assert!((score - expected).abs() < 1e-4, "{score}, not {expected}");

    let mut native = native_python();
    native.env("PYTHONPATH", repository("guest-sdk/python/interpreter")).current_dir(empty.path());
    output(native.args(["-m", "sprag_runner"]).args([folder.path(), &script, &result]));
    let result: serde_json::Value = serde_json::from_slice(&std::fs::read(result).unwrap()).unwrap();
    assert!((result["score"].as_f64().unwrap() - expected).abs() < 1e-9, "{result}");
}
