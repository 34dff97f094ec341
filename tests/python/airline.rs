//! The modules of the gate's airline tests, rewritten in Python.

use crate::support::{Project, repository, shared};

fn airline() -> Option<Project> {
    let project = Project::new();
    project.run(&["import", &shared("tau-bench/gpt-4o-airline.json")?]).exits(0);
    Some(project)
}

/// Gives the Rust module and the Python one to the gate, and returns how many episodes they change.
fn agree(project: &Project, rust: &str, python: &str) -> usize {
    let [rust, python] =
        [rust, python].map(|path| project.run(&["replay", "--json", &repository(path)]).json());
    for field in ["decision", "kind", "counts", "cases"] {
        assert_eq!(rust[field], python[field], "the {field} of {}", python["name"]);
    }
    python["cases"].as_array().unwrap().len()
}

fn agree_on(project: &Project, name: &str) -> usize {
    agree(project, &format!("tests/fixtures/airline/{name}.rs"), &format!("tests/python/airline/{name}.py"))
}

#[test]
fn each_rule_gives_the_same_outcome_for_every_episode() {
    let Some(project) = airline() else { return };
    project.run(&["propose", &repository("tests/python/airline/writes-match.py")]).exits(0);
    for name in ["no-cancel", "deny-all", "basic-economy", "look-up-first", "three-at-most"] {
        assert!(agree_on(&project, name) > 0, "{name}");
    }
    assert!(agree(&project, "benches/rules/w.rs", "benches/rules/w.py") > 0);
}

#[test]
fn each_checker_gives_the_same_outcome_for_every_episode() {
    let Some(project) = airline() else { return };
    assert_eq!(agree_on(&project, "writes-match"), 112);
    project.json(&["propose", &repository("tests/python/airline/writes-match.py")], 0);
    let always = repository("tests/python/airline/always-pass.py");
    assert_eq!(project.json(&["propose", &always, "--name", "writes-match"], 3)["counts"]["regressed"], 112);
}
