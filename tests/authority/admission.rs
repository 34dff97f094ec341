//! What gets in with no labels, and with which authority.

use serde_json::json;

use super::*;

#[test]
fn a_rule_that_acts_on_a_recording_or_in_an_example_is_provisional() {
    let project = with_sessions(None);
    project.write("no-pip.py", forbidding(&["pip install"])).write("no-npm.py", forbidding(&["npm publish"]));
    assert_eq!(agent_proposes(&project, "no-pip.py", 0)["authority"], "provisional");
    project.run(&["propose", "no-npm.py"]).exits(3).says("has no example of a call that it blocks");
    project.write("no-npm.examples.jsonl", example("npm publish"));
    assert_eq!(project.json(&["propose", "no-npm.py"], 0)["authority"], "provisional");
    assert_eq!(twice(&Agent::new(&project, "s"), "npm publish"), ["deny", "allow"]);
    assert_eq!(project.json(&["status"], 0)["waiting"], 0);
    project.run(&["verify", "--recompute"]).exits(0).says("Reproduced 3 of 3");
}

#[test]
fn a_rule_that_stops_everyday_calls_is_never_admitted() {
    let project = Project::new();
    project.write("all.py", forbidding(&[""])).write("all.examples.jsonl", example("rm x"));
    project.run(&["propose", "all.py"]).exits(3).says("would stop everyday calls, such as `ls`");
    let project = with_sessions(None);
    project.write("no-make.py", forbidding(&["make test"]));
    project
        .run(&["propose", "no-make.py"])
        .exits(4)
        .says("would stop 12 of 26")
        .says("sprag review no-make@");
}

#[test]
fn a_misspelt_tool_is_named() {
    let project = with_sessions(None);
    project.write("no-pip.py", forbidding(&["pip"]).replace("'Bash'", "'Bahs'"));
    project
        .run(&["propose", "no-pip.py"])
        .exits(3)
        .says("`Bahs`, which no episode calls; did you mean `Bash`?");
}

#[test]
fn a_gain_makes_the_operators_rule_firm_and_an_agents_provisional() {
    let project = with_sessions(Some("pass"));
    project.json(&["label", "installs", "--bad", "2"], 0);
    project.write("no-pip.py", forbidding(&["pip install"]));
    assert_eq!(project.json(&["replay", "no-pip.py"], 0)["authority"], "firm");
    assert_eq!(agent_proposes(&project, "no-pip.py", 0)["authority"], "provisional");
}

#[test]
fn episodes_without_calls_protect_nothing() {
    let project = Project::new();
    let talk = |number| json!({"name": format!("talk-{number}"), "label": "pass", "events": [{"type": "user", "text": "hi"}]});
    project.import((0..12).map(talk).chain([session("installs", Some("fail"), &["pip install rich"])]));
    project.json(&["label", "installs", "--bad", "1"], 0);
    project.write("no-pip.py", forbidding(&["pip install"]));
    assert_eq!(project.json(&["propose", "no-pip.py"], 0)["authority"], "provisional");
    assert_eq!(project.json(&["review", "--no-starters"], 0)["protected"], 0);
}

#[test]
fn the_running_session_can_be_shown_marked_and_fixed() {
    let project = with_sessions(None);
    project.json(&["config", "set", "holdout", "1"], 0);
    let agent = Agent::new(&project, "s");
    agent.prompt("Publish it.");
    agent.call(1, "Bash", json!({"command": "npm publish"}));
    agent.result(1, "published", false);
    as_agent(&project, &["show", &agent.episode()]).exits(0).says("npm publish");
    project.json(&["label", "running", "--bad", "1"], 0);
    project.write("no-npm.py", forbidding(&["npm publish"]));
    let report =
        as_agent(&project, &["propose", "no-npm.py", "--fixes", "running", "--json"]).exits(0).json();
    assert_eq!(
        (&report["cases"][0]["episode"], &report["cases"][0]["outcome"]),
        (&json!(agent.episode()), &json!("improved"))
    );
    assert_eq!(twice(&agent, "npm publish"), ["deny", "allow"]);
    assert_eq!(agent.end().iter().filter(|event| event["mark"] == "bad").count(), 1);
}

#[test]
fn an_agents_edit_stands_on_the_operators_version() {
    let project = with_sessions(None);
    project
        .write("safety.py", forbidding(&["terraform destroy"]))
        .json(&["promote", "safety.py", "--reason", "mine"], 0);
    project.write("safety.py", forbidding(&["pip install", "pytest"]));
    let dropped = agent_proposes(&project, "safety.py", 4);
    assert!(dropped["witnesses"][0]["line"].as_str().unwrap().contains("terraform destroy"), "{dropped}");

    project.write("safety.py", forbidding(&["terraform destroy", "pip install", "pytest"]));
    assert!(agent_proposes(&project, "safety.py", 0)["floor"].is_string());
    let agent = Agent::new(&project, "s");
    assert_eq!(twice(&agent, "terraform destroy"), ["deny", "deny"]);
    assert_eq!(twice(&agent, "pytest"), ["deny", "allow"]);
}

#[test]
fn a_call_that_only_the_floor_stops_waits_for_the_operator() {
    let project = with_sessions(Some("pass"));
    project.write("safety.py", forbidding(&["terraform destroy", "pip install"]));
    project.json(&["promote", "safety.py", "--reason", "mine"], 0);
    let narrowed = forbidding(&["terraform destroy", "pip install"])
        .replace("    if any", "    if call.input['command'] != 'pip install rich' and any");
    project.write("safety.py", narrowed).json(&["label", "installs", "--good", "2"], 0);
    project.json(&["config", "set", "holdout", "0"], 0);
    agent_proposes(&project, "safety.py", 0);
    assert_eq!(twice(&Agent::new(&project, "s"), "pip install rich"), ["deny", "deny"]);
    let floors = project.json(&["review", "--no-starters"], 0)["floors"].take();
    assert_eq!(
        floors[0]["floor_only"][0],
        json!({"episode": "installs", "call": 2, "input": "pip install rich"})
    );
    project.pipe(&["review", "--no-starters"], "a q").exits(0).says("remove the floor");
    assert_eq!(twice(&Agent::new(&project, "t"), "pip install rich"), ["allow", "allow"]);
}
