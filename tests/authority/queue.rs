//! `sprag review` as the one queue.

use serde_json::json;

use super::*;

fn edits(project: &Project) -> Vec<Value> {
    let edits = project.json(&["review", "--no-starters"], 0)["edits"].as_array().unwrap().clone();
    assert_eq!(project.json(&["status"], 0)["waiting"], edits.len());
    edits
}

#[test]
fn edits_wait_with_a_diff_until_they_are_accepted_or_rejected() {
    let project = with_sessions(None);
    project
        .write("no-make.py", forbidding(&["make test"]))
        .write("tips.md", "Be brief.\n")
        .write("style.md", "Be kind.\n");
    for path in ["no-make.py", "tips.md", "style.md"] {
        agent_proposes(&project, path, 4);
    }
    let agent = Agent::new(&project, "s");
    agent.prompt("Go on.");
    assert!(agent.stop()["systemMessage"].as_str().unwrap().contains("`no-make` waits for you"));
    agent.prompt("Go on.");
    assert_eq!(agent.stop(), json!({}));

    let waiting = edits(&project);
    assert_eq!(
        (&waiting[1]["name"], &waiting[1]["kind"], &waiting[1]["decision"]),
        (&json!("tips"), &json!("text"), &json!("pending"))
    );
    assert!(waiting[1]["diff"].as_str().unwrap().contains("\n+Be brief.\n"));
    project.pipe(&["review", "--no-starters"], "r a s q").exits(0).says("made by an agent");
    assert_eq!(project.active(), ["tips"]);
    let left = edits(&project);
    assert_eq!(left.len(), 1);
    project.json(&["promote", &format!("style@{}", left[0]["version"].as_str().unwrap())], 0);
    assert_eq!((edits(&project).len(), project.active().len()), (0, 2));
    project.run(&["show", "no-make"]).exits(0).says("make test");
}

#[test]
fn one_pass_over_the_disputed_calls_lets_a_rejected_rule_in() {
    let project = with_sessions(Some("pass"));
    let events = [
        json!({"type": "user", "text": "Add requests, with uv."}),
        json!({"type": "call", "tool": "Bash", "input": {"command": "pip install requests"}}),
        json!({"type": "result", "output": "ok"}),
    ];
    project.import([json!({"name": "ignores-uv", "label": "pass", "events": events})]);
    project.write("no-pip.py", forbidding(&["pip install"]));
    project.run(&["replay", "no-pip.py"]).exits(3).says("sprag review no-pip.py").says("narrower");
    agent_proposes(&project, "no-pip.py", 3);
    let shown = project.pipe(&["review", "no-pip"], "q").exits(0);
    shown.says("The user: Add requests, with uv.").says("pip install rich").says("Not that.");
    project.pipe(&["review", "no-pip"], "b").exits(0).says("2 calls marked bad").says("ADMITTED");
    assert_eq!((authority(&project, "no-pip").unwrap(), edits(&project).len()), ("provisional".into(), 0));
    project.pipe(&["review", "--no-starters"], "a q").exits(0).says("has not objected yet");
    assert_eq!(authority(&project, "no-pip").unwrap(), "firm");
}

#[test]
fn rejecting_a_provisional_edit_leaves_its_floor() {
    let project = with_sessions(None);
    project
        .write("safety.py", forbidding(&["terraform destroy"]))
        .json(&["promote", "safety.py", "--reason", "mine"], 0);
    let mine = project.json(&["status"], 0)["active"].take();
    project.write("safety.py", forbidding(&["terraform destroy", "pip install"]));
    agent_proposes(&project, "safety.py", 0);
    project.pipe(&["review", "--no-starters"], "r q").exits(0);
    assert_eq!(project.json(&["status"], 0)["active"], mine);
}
