//! What live episodes make of a provisional rule.

use serde_json::json;

use super::*;
use crate::ship::fleet::{Worker, export, source};

const PIP: &str = "pip install rich";

fn with_rule() -> Project {
    let project = with_sessions(None);
    project.write("no-pip.py", forbidding(&["pip install"]));
    agent_proposes(&project, "no-pip.py", 0);
    project
}

/// An episode in which the rule objects. It ends with the label, if one is given.
fn meet(project: &Project, session: &str, insists: bool, label: Option<&str>) {
    let agent = Agent::new(project, session);
    assert_eq!(verdict(&agent.call(1, "Bash", json!({"command": PIP}))).0, "deny");
    if insists {
        assert_eq!(verdict(&agent.call(2, "Bash", json!({"command": PIP}))).0, "allow");
        agent.result(2, "installed", false);
    }
    agent.stop();
    agent.end();
    label.iter().for_each(|label| _ = project.json(&["label", &agent.episode(), label], 0));
}

#[test]
fn a_rule_that_an_agent_was_right_to_insist_on_is_withdrawn() {
    let project = with_rule();
    meet(&project, "fails", true, Some("fail"));
    meet(&project, "unknown", true, None);
    assert_eq!(project.json(&["status"], 0)["provisional"][0]["insisted"], 2);
    project.json(&["label", "claude-code/unknown", "pass"], 0);
    assert_eq!(twice(&Agent::new(&project, "later"), PIP), ["allow", "allow"]);

    let notices = project.run(&["notices"]).says("no-pip, which was withdrawn");
    assert!(notices.stdout.contains("claude-code/unknown"), "{}", notices.stdout);
    project.run(&["log"]).says("withdraw");
    project.run(&["propose", "no-pip.py"]).exits(3);
    project.json(&["rollback"], 0);
    assert_eq!(authority(&project, "no-pip").unwrap(), "provisional");
    project.run(&["verify"]).exits(0);
}

#[test]
fn a_checker_is_enough_to_withdraw_a_rule_at_the_stop() {
    let project = with_rule();
    project.write("fine.py", "from sprag import checker\n\n@checker\ndef check(history):\n    return 1.0\n");
    project.json(&["promote", "fine.py", "--reason", "a test"], 0);
    let agent = Agent::new(&project, "s");
    assert_eq!(twice(&agent, PIP), ["deny", "allow"]);
    agent.result(format!("again {PIP}"), "installed", false);
    assert!(agent.stop()["systemMessage"].as_str().unwrap().contains("`no-pip` was withdrawn"));
    assert_eq!(twice(&Agent::new(&project, "later"), PIP), ["allow", "allow"]);
}

#[test]
fn a_rule_that_is_heeded_in_vain_is_withdrawn_and_cannot_come_back_unasked() {
    let project = with_rule();
    meet(&project, "1", false, Some("fail"));
    assert_eq!(authority(&project, "no-pip").unwrap(), "provisional");
    meet(&project, "2", false, Some("fail"));
    assert_eq!(authority(&project, "no-pip"), None);
    as_agent(&project, &["propose", "no-pip.py"]).exits(4).says("was withdrawn");
}

#[test]
fn a_rule_that_was_retired_comes_back_only_at_the_operators_word() {
    let project = with_rule();
    project.run(&["retire", "no-pip", "--reason", "pip is fine here"]).exits(0);
    as_agent(&project, &["propose", "no-pip.py"]).exits(4).says("was in force before");
    project.run(&["propose", "no-pip.py"]).exits(0);
    project.write("no-pip.py", format!("# A comment.\n{}", forbidding(&["pip install"])));
    agent_proposes(&project, "no-pip.py", 0);
    agent_proposes(project.write("no-pip.py", forbidding(&["pip install"])), "no-pip.py", 0);
}

#[test]
fn a_rule_that_is_heeded_in_episodes_that_end_well_becomes_firm() {
    let project = with_rule();
    for session in ["1", "2", "3"] {
        assert_eq!(authority(&project, "no-pip").unwrap(), "provisional");
        meet(&project, session, false, Some("pass"));
    }
    assert_eq!(twice(&Agent::new(&project, "later"), PIP), ["deny", "deny"]);
    assert_eq!(authority(&project, "no-pip").unwrap(), "firm");
}

#[test]
fn authority_and_floors_travel_and_a_signed_only_worker_only_reports() {
    let source = source();
    source
        .write("safety.py", forbidding(&["terraform destroy"]))
        .json(&["promote", "safety.py", "--reason", "mine"], 0);
    source.write("safety.py", forbidding(&["terraform destroy", "pip install"]));
    agent_proposes(&source, "safety.py", 0);
    let worker = Worker::trusting(&source);
    let bundle = export(&source, "b");
    let pull = ["pull", &bundle, "--trust", "k.pub"];
    worker.0.run(&pull).exits(0);
    worker.0.json(&["config", "set", "signed_only", "on"], 0);
    assert_eq!(twice(&Agent::new(&worker.0, "s"), "terraform destroy"), ["deny", "deny"]);
    meet(&worker.0, "insists", true, Some("pass"));
    assert_eq!(worker.0.json(&["status"], 0)["provisional"][0]["due"], "withdrawn");
    assert_eq!(authority(&worker.0, "safety").unwrap(), "provisional");
    worker.0.run(&["verify"]).exits(0);
}
