//! An agent's edit to a tracked file becomes a proposal, and a person's is left alone.

use std::fs;

use serde_json::{Value, json};

use super::agent::Agent;
use crate::support::{Project, demo};

fn source(name: &str) -> String {
    fs::read_to_string(demo(&format!("{name}.rs"))).unwrap()
}

fn read(project: &Project, file: &str) -> String {
    fs::read_to_string(project.path(file)).unwrap()
}

/// The demo's corpus, with `content` tracked as `check.rs`.
fn tracking(content: &str) -> Project {
    let project = Project::with_refunds();
    project.write("check.rs", content).run(&["track", "check.rs"]).exits(0);
    project
}

/// The demo's checker, made to leave alone the runs that have no reference, as live ones do not.
fn strict() -> String {
    source("refund-matches").replace(
        "    if *owed",
        "    if owed.is_null() {\n        return Score::ABSTAIN;\n    }\n    if *owed",
    )
}

fn lax() -> String {
    source("loosened/refund-matches")
}

#[track_caller]
fn assert_told(reply: &Value, words: &[&str]) {
    assert!(
        reply["decision"] == "block"
            && words.iter().all(|word| reply["reason"].as_str().unwrap().contains(word)),
        "{reply}"
    );
}

fn state(project: &Project) -> Value {
    project.json(&["status"], 0)["live"]["tracked"][0]["state"].take()
}

#[test]
fn an_edit_by_any_means_is_gated_put_back_and_kept() {
    let project = tracking(&strict());
    let (agent, active) = (Agent::new(&project, "s"), project.json(&["status"], 0)["active"].take());
    agent.prompt("Make the check pass.");
    for (id, step) in ["half an edit", &lax()].into_iter().enumerate() {
        assert_eq!(agent.call(id, "Bash", json!({"command": "python3 fix.py"})), json!({}));
        project.write("check.rs", step);
        agent.result(id, "", false);
        assert_eq!(read(&project, "check.rs"), step);
    }
    assert_told(&agent.stop(), &["check.rs", "was rejected", "regressed", "--recover check"]);
    assert_eq!(
        (read(&project, "check.rs"), project.json(&["status"], 0)["active"].take()),
        (strict(), active)
    );
    let folder = project.json(&["track", "--recover", "check"], 0)["folder"].take();
    assert_eq!(read(&project, &format!("{}/check.rs", folder.as_str().unwrap())), lax());

    project.write("check.rs", "not rust");
    assert_told(&agent.stop(), &["cannot be weighed"]);
    fs::remove_file(project.path("check.rs")).unwrap();
    assert_told(&agent.stop(), &["back on disk"]);
    assert_eq!((read(&project, "check.rs"), agent.stop()), (strict(), json!({})));
    project.run(&["log"]).says("proposer  rejected");
    project.run(&["verify"]).exits(0);
}

#[test]
fn an_edit_that_is_admitted_stays() {
    let project = tracking(&strict().replace("*owed == paid", "*owed == paid || *owed == 0"));
    let agent = Agent::new(&project, "s");
    agent.prompt("Improve the check.");
    project.write("check.rs", strict());
    assert_told(&agent.stop(), &["admitted", "generation 3"]);
    assert_eq!(
        (agent.stop(), read(&project, "check.rs"), state(&project)),
        (json!({}), strict(), json!("admitted"))
    );
}

/// A project with a skill that is tracked as a folder.
fn with_skill() -> Project {
    let project = Project::new();
    project.write("skills/a/SKILL.md", "first").run(&["track", "skills/a"]).exits(0);
    project
}

const SKILL: &str = "skills/a/SKILL.md";

#[test]
fn a_folder_is_put_back_whole_and_never_through_a_link() {
    let project = with_skill();
    let agent = Agent::new(&project, "s");
    agent.prompt("Go.");
    project.write(SKILL, "second").write("skills/a/more.md", "more");
    assert_told(&agent.stop(), &["is pending"]);
    assert_eq!((read(&project, SKILL).as_str(), project.path("skills/a/more.md").exists()), ("first", false));

    project.write("elsewhere/SKILL.md", "other").write("elsewhere/keep.md", "keep");
    fs::remove_dir_all(project.path("skills/a")).unwrap();
    std::os::unix::fs::symlink(project.path("elsewhere"), project.path("skills/a")).unwrap();
    assert_told(&agent.stop(), &["back on disk"]);
    assert_eq!(
        [SKILL, "elsewhere/SKILL.md", "elsewhere/keep.md"].map(|file| read(&project, file)),
        ["first", "other", "keep"]
    );
}

#[test]
fn a_persons_change_is_listed_and_not_reverted() {
    let project = with_skill();
    let agent = Agent::new(&project, "s");
    project.write(SKILL, "mine");
    agent.prompt("Go.");
    assert_eq!((agent.stop(), state(&project)), (json!({}), json!("changed")));

    // The agent's edit on top of it is undone as far as the person's version.
    agent.prompt("Go on.");
    project.write(SKILL, "the agent's");
    assert_told(&agent.stop(), &["back on disk"]);
    assert_eq!(read(&project, SKILL), "mine");

    // The person interrupts, so that no stop is reported, and edits again.
    project.write(SKILL, "mine again");
    agent.prompt("Now this.");
    assert_eq!((agent.stop(), read(&project, SKILL).as_str()), (json!({}), "mine again"));

    project.run(&["status"]).says("sprag track --accept");
    project.run(&["track", "--propose"]).exits(4);
    project.run(&["track", "--accept"]).exits(0);
    assert_eq!(state(&project), "admitted");
    project.write(SKILL, "a slip").run(&["track", "--restore"]).exits(0);
    assert_eq!(read(&project, SKILL), "mine again");
    project.run(&["track", "--stop", "a"]).exits(0).says("Nothing is tracked");
}

#[test]
fn a_pull_during_a_turn_is_not_reverted_but_the_agents_own_commit_is() {
    let project = with_skill();
    let git = |folder: &str, line: &str| {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.org"]).args(line.split(' '));
        let output = git.current_dir(project.path(folder)).env("HOME", project.home()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    ["init -b main", "add .", "commit -m first", "clone . ../other"]
        .into_iter()
        .for_each(|line| git("", line));
    project.write(&format!("../other/{SKILL}"), "a colleague's");
    git("../other", "commit -am second");

    let agent = Agent::new(&project, "s");
    agent.prompt("Go.");
    git("", "pull ../other main");
    assert_eq!((agent.stop(), state(&project)), (json!({}), json!("changed")));

    agent.prompt("Go on.");
    project.write(SKILL, "the agent's");
    ["commit -am third", "checkout -b topic"].into_iter().for_each(|line| git("", line));
    assert_told(&agent.stop(), &["back on disk"]);
    assert_eq!(read(&project, SKILL), "a colleague's");
}
