//! Verdicts on the real bytes, folder and time, and the authority that they have.

mod bytes;
mod folder;
mod generated;
mod long;
mod objections;

use std::path::Path;

use serde_json::Value;

use crate::support::Project;

/// Puts a Python module in force. Its source lies outside the project.
fn enforce(project: &Project, name: &str, source: &str) {
    let path = project.home().join(format!("{name}.py"));
    std::fs::write(&path, source).unwrap();
    project.run(&["promote", path.to_str().unwrap(), "--reason", "a test"]).exits(0);
}

/// The source of a Python rule for `tool` that denies where `condition` holds.
fn rule(tool: &str, condition: &str, reason: &str) -> String {
    format!(
        "import datetime, hashlib, re\nfrom sprag import deny, rule\n\n@rule(tools=['{tool}'])\n\
         def judge(call, history):\n    if {condition}:\n        return deny({reason})\n"
    )
}

/// The source of a Python test of the workspace.
fn check(assertion: &str) -> String {
    format!("import hashlib, re\nfrom pathlib import Path\n\ndef test_it():\n    assert {assertion}\n")
}

fn is_sent_back(reply: &Value) -> bool {
    reply["decision"] == "block"
}

fn any_file_holds(folder: &Path, text: &str) -> bool {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| match path.is_dir() {
        true => any_file_holds(&path, text),
        false => String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text),
    })
}
