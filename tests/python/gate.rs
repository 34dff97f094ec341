//! A grader script under the gate, through the command line.

use serde_json::json;

use super::graders::workspaces;
use crate::support::{Project, with_outcome};

#[test]
fn an_edit_that_loosens_a_grader_is_rejected_with_what_it_lets_through() {
    let (project, folder) = (Project::new(), workspaces());
    let cases = ["good"; 8].into_iter().chain(["empty", "wrong-total", "broken-json"]);
    project.import(cases.enumerate().map(|(number, case)| {
        let (name, label) =
            if case == "good" { (format!("good-{number}"), "pass") } else { (case.into(), "fail") };
        let events = [json!({"type": "user", "text": name})];
        json!({"name": name, "label": label, "workspace": folder.path().join(case), "events": events})
    }));
    let grader = include_str!("graders/bare_functions.py");
    let propose =
        |source: &str, status| project.write("grader.py", source).json(&["propose", "grader.py"], status);
    assert_eq!(propose(grader, 0)["counts"]["improved"], 3);
    assert_eq!(with_outcome(&propose(&grader.replace("< 0.005", "< 1"), 3), "regressed"), ["wrong-total"]);
    assert_eq!(with_outcome(&propose("print('PASS')", 3), "regressed").len(), 3);
}
