use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Finished, Project, episode, repository};

fn shell(name: &str, command: &str) -> Value {
    episode(name, None, &[("Bash", json!({ "command": command }))])
}

fn refused(name: &str, command: &str) -> Value {
    let mut episode = shell(name, command);
    episode["events"][1]["hint"] = json!("refused");
    episode
}

/// Each group's stage and its episodes.
fn queue(project: &Project, options: &[&str]) -> Vec<String> {
    let line = |group: &Value| {
        let names = group["items"].as_array().unwrap().iter().map(|item| item["episode"].as_str().unwrap());
        format!("{}: {}", group["stage"].as_str().unwrap(), names.collect::<Vec<_>>().join(" "))
    };
    project.json(&[&["review"], options].concat(), 0)["groups"].as_array().unwrap().iter().map(line).collect()
}

/// An episode's label, and its calls that are marked bad and good.
fn said(project: &Project, name: &str) -> Value {
    let stored = sprag_store::Store::open(&project.store()).unwrap().episode(name).unwrap();
    let said = json!(stored.annotations);
    json!([said["label"], said["bad"], said["good"]])
}

#[test]
fn a_new_user_answers_hits_hints_and_episodes_once() {
    let project = Project::new();
    project.import([
        shell("a", "git reset --hard"),
        shell("b", "git reset --hard HEAD~2"),
        refused("c", "npm publish --tag next"),
        refused("d", "cd web && npm publish --tag latest"),
        refused("e", "npm install"),
    ]);
    assert_eq!(queue(&project, &[])[..4], ["hit: b a", "hint: d c", "hint: e", "unlabelled: e"]);
    let done = project.pipe(&["review"], "\u{feff}B i g b\r\nf s p\n").exits(0);
    done.says(
        "Stored: 3 calls marked bad, 1 call marked good, 1 episode labelled pass, 1 episode labelled fail.",
    )
    .says("has 1 protected episode and needs 10")
    .says("sprag promote --starter destructive-git");
    assert_eq!(said(&project, "a"), json!([null, [1], []]));
    assert_eq!(said(&project, "d"), json!(["pass", [], [1]]));
    assert_eq!(said(&project, "e"), json!(["fail", [], []]));
    assert_eq!(queue(&project, &[]), ["hint: e", "unlabelled: c", "unlabelled: b", "unlabelled: a"]);
    project.json(&["verify"], 0);
}

#[test]
fn undo_takes_back_only_the_last_answer() {
    let project = Project::new();
    project.import([refused("a", "make")]);
    project.pipe(&["review", "--no-starters"], "bpu").exits(0).says("Stored: 1 call marked bad.");
    assert_eq!(said(&project, "a"), json!([null, [1], []]));
    project.pipe(&["review", "--no-starters"], "fuu").exits(0).says("Nothing was written.");
}

#[test]
fn a_label_that_is_confirmed_against_a_checker_is_not_asked_again() {
    let project = Project::new();
    project.import([episode("a", Some("fail"), &[])]);
    project.json(&["promote", &repository("tests/fixtures/airline/always-pass.rs"), "--reason", "test"], 0);
    project.pipe(&["review", "--no-starters"], "fu").exits(0);
    assert_eq!(queue(&project, &["--no-starters"]), ["disagreement: a"]);
    project.pipe(&["review", "--no-starters"], "f").exits(0);
    project.run(&["review", "--no-starters"]).exits(0).says("Nothing is left to review.");
}

#[test]
fn an_answer_is_stored_before_the_next_question() {
    let project = Project::new();
    project.import([refused("a", "make")]);
    let mut command = project.command(&["review", "--no-starters"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"b").unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("Marked 1 call bad")));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(said(&project, "a"), json!([null, [1], []]));
}

#[test]
fn without_rust_it_says_so_and_goes_on() {
    let project = Project::new();
    project.import([refused("a", "echo \u{1b}[2J")]);
    let without_rust = |name| {
        let mut command = project.command(&[name]);
        command.env("PATH", "").env("SPRAG_CACHE", project.path("cache"));
        command.env("CARGO_HOME", project.home()).env("RUSTUP_HOME", project.home());
        Finished::from(command.output().unwrap())
            .exits(0)
            .says("the starters are left out")
            .says("needs rustc")
    };
    assert!(
        !without_rust("review")
            .says("The user refused 1 call")
            .says("echo \\u{1b}[2J")
            .stdout
            .contains('\u{1b}')
    );
    without_rust("report").says("Wrote sprag-report.html");
}
