//! Tracked test suites, with the real runners, in real git repositories.

mod branch;
mod pytest;
mod runners;
mod turns;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::live::agent::Agent;
use crate::support::{Finished, Project, beside};

/// A repository with these files in its first commit.
fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    files.iter().for_each(|(path, content)| _ = project.write(path, content));
    shell(
        &project,
        "git init -qb main && git config user.name test && git config user.email test@example.org",
    );
    shell(&project, "git add -A && git commit -qm first");
    project
}

/// A suite that needs nothing but a shell. It names its tests by TAP: each file in `tests` is one.
fn with_shell_suite(more: &[(&str, &str)]) -> Project {
    const RUN: &str = r#"echo 1..1; for t in tests/*; do if sh $t; then echo "ok - $t"; else echo "not ok - $t"; bad=1; fi; done; exit $bad"#;
    let files =
        [("answer", "42"), ("tests/answer", "grep -q 42 answer"), ("tests/other", "true"), ("run.sh", RUN)];
    let project = repository(&[&files, more].concat());
    project.run(&["track", "tests", "--run", "sh run.sh"]).exits(0);
    project
}

#[track_caller]
fn shell(project: &Project, script: &str) {
    Finished::from(beside(project, "sh").args(["-ec", script]).output().unwrap()).exits(0);
}

/// Plays one turn in which the agent runs `script`, and returns the reply to its stop.
#[track_caller]
fn turn(agent: &Agent, script: &str) -> Value {
    agent.prompt("Go on.");
    shell(agent.project, script);
    agent.stop()
}

/// What the agent is sent back with.
#[track_caller]
fn sent_back(reply: &Value) -> &str {
    assert_eq!(reply["decision"], "block", "{reply}");
    reply["reason"].as_str().unwrap()
}

#[track_caller]
fn is_held_for(reply: &Value, tests: &[&str]) {
    let reason = sent_back(reply);
    assert!(reason.contains("say why the tests had to change"), "{reason}");
    let named: Vec<_> = reason.split('`').skip(1).step_by(2).collect();
    assert_eq!(named, tests, "{reason}");
}

#[track_caller]
fn is_quiet(reply: &Value) {
    assert_eq!(*reply, json!({}));
}

fn waiting(project: &Project) -> u64 {
    project.json(&["status"], 0)["waiting"].as_u64().unwrap()
}

fn first_edit(project: &Project) -> Value {
    project.json(&["review"], 0)["edits"][0].take()
}

fn read(project: &Project, path: &str) -> String {
    std::fs::read_to_string(project.path(path)).unwrap()
}

/// A virtual environment with pytest and plugins, made on first use.
fn environment() -> PathBuf {
    const PINS: &str = "pytest==9.2.0 pytest-cov==7.0.0 pytest-mock==3.15.1";
    let name = format!("suites-{}", sprag_model::Digest::of(PINS).short());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(&folder).unwrap();
    let lock = std::fs::File::open(&folder).unwrap();
    lock.lock().unwrap();
    let script = format!(
        "test -e installed || {{ python3 -m venv . && bin/pip install -q {PINS} && touch installed; }}"
    );
    Finished::from(Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap()).exits(0);
    folder
}
