//! What the program carries, and what is generated from it.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::support::{Project, repository};

#[test]
fn the_command_reference_is_current() {
    let generated = Project::bare().run(&["reference"]).exits(0).stdout;
    let page = fs::read_to_string(repository("docs/commands.md")).unwrap();
    assert!(generated == page, "docs/commands.md is out of date; run .ci/reference");
}

#[test]
fn every_starter_is_linked_into_the_program() {
    let folders = |path| -> BTreeSet<_> {
        let entries = fs::read_dir(repository(path)).unwrap().map(Result::unwrap);
        entries.filter(|entry| entry.path().is_dir()).map(|entry| entry.file_name()).collect()
    };
    assert_eq!(folders("rules"), folders("host/cli/templates/starters"));
}

#[test]
fn bash_completes_commands_and_their_options() {
    let project = Project::bare();
    project.write("complete.sh", project.run(&["completions", "bash"]).exits(0).stdout);
    let offered = |words: &[&str]| {
        let script = r#"source complete.sh; COMP_WORDS=(sprag "$@"); COMP_CWORD=$#
            _sprag sprag "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        let output = Command::new("bash")
            .args(["-c", script, "bash"])
            .args(words)
            .current_dir(project.path(""))
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim().to_owned()
    };
    assert_eq!(offered(&["prop"]), "propose");
    assert_eq!(offered(&["shard", "split", "--ep"]), "--episodes");
    assert_eq!(offered(&["status", "--js"]), "--json");
    assert_eq!(offered(&["prebu"]), "");
}
