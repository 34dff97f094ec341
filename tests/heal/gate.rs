//! `mcp gate`.

use serde_json::{Value, json};

use crate::live::agent::promote;
use crate::support::{Project, demo};

/// Whether the tool failed, and what it said.
fn call(project: &Project, tool: &str, arguments: Value) -> (bool, String) {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
    let result = project.pipe(&["mcp", "gate"], format!("{request}\n")).exits(0).json()["result"].take();
    (result["isError"] == true, result["content"][0]["text"].as_str().unwrap().to_owned())
}

#[track_caller]
fn says(project: &Project, tool: &str, arguments: Value, words: &str) {
    let (failed, text) = call(project, tool, arguments);
    assert!(!failed && text.contains(words), "{text}");
}

fn module(name: &str) -> Value {
    let source = std::fs::read_to_string(demo(&format!("{name}.rs"))).unwrap();
    json!({"name": name, "files": {"rule.rs": source}, "fixes": ["asks-twice-1"]})
}

#[test]
fn an_agent_goes_from_a_notice_to_an_admission_with_the_tools_alone() {
    let project = Project::with_refunds();
    promote(&project, "host/cli/demo/refund-matches.rs");
    project.run(&["config", "set", "holdout", "0"]).exits(0);
    says(&project, "guide", json!({}), "#[checker]");
    says(&project, "notices", json!({}), "flagged by refund-matches");
    says(&project, "episodes", json!({"label": "fail", "name": "asks-*"}), "asks-twice-1");
    says(&project, "show", json!({"name": "asks-twice-1"}), "refund");
    says(&project, "replay", module("no-refunds"), "REJECTED");
    says(&project, "propose", module("refund-once"), "ADMITTED");
    assert_eq!(project.active(), ["refund-matches", "refund-once"]);
    project.run(&["log"]).says("proposer");
}

#[test]
fn the_rule_in_the_skill_file_works() {
    let project = Project::new();
    let skill = project.run(&["mcp", "gate", "--skill"]).exits(0).stdout;
    let rule = skill.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
    let refund =
        |expect| json!({"type": "call", "tool": "refund", "input": {"order": "A"}, "expect": expect});
    let example = json!({"name": "twice", "events": [refund("allow"), {"type": "result", "output": "ok"}, refund("deny")]});
    let files = json!({"rule.py": rule, "examples.jsonl": example.to_string()});
    says(&project, "test", json!({"name": "once", "files": files}), "1 example");
}

#[test]
fn it_shows_nothing_held_out_and_writes_nowhere_else() {
    let project = Project::with_refunds();
    project.run(&["config", "set", "holdout", "1"]).exits(0);
    says(&project, "notices", json!({}), "No notices");
    for (tool, arguments) in [
        ("show", json!({"name": "asks-twice-1"})),
        ("why", json!({"name": "asks-twice-1"})),
        ("show", json!({"name": "--help"})),
        ("propose", json!({"name": "a", "files": {"../a.md": "x", "b.md": "y"}})),
        ("propose", json!({"name": "../a", "files": {"a.md": "x"}})),
        ("propose", json!({"name": "a", "path": "sprag.toml"})),
    ] {
        assert!(call(&project, tool, arguments.clone()).0, "{tool} {arguments}");
    }
}
