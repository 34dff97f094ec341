//! Payloads that real hosts sent, as `ScriptedAlchemy/agent-bundle` published them.

use serde_json::{Value, json};

use crate::live::agent::{command, finish, merged, start};
use crate::support::{Project, shared};

/// Sends each captured payload to the hook, and gives the events of the one episode that they make.
fn replay(host: &str, end: &str) -> Option<Vec<Value>> {
    let lines = std::fs::read_to_string(shared(&format!("../captures/{host}.ndjson"))?).unwrap();
    let project = Project::new();
    let own = lines.replace(
        &format!("/tmp/host-test/{}-workspace", host.trim_end_matches("-code")),
        project.path("").to_str().unwrap().trim_end_matches('/'),
    );
    let native =
        |line| serde_json::from_str::<Value>(line).unwrap()["event"].get_mut("native").map(Value::take);
    let payloads: Vec<_> = own.lines().filter_map(native).collect();
    let ending = merged(payloads[0].clone(), json!({"hook_event_name": end}));
    for payload in payloads.iter().chain([&ending]) {
        let reply = finish(start(command(&project, &["hook", host]), payload.to_string())).exits(0).json();
        assert!(
            [json!({}), json!({"permission": "allow"}), json!({"continue": true})].contains(&reply),
            "{reply}"
        );
    }
    assert_eq!(project.json(&["status"], 0)["episodes"]["total"], 1);
    let name = format!("{host}/{}", payloads[0]["session_id"].as_str().unwrap());
    let events = project.json(&["show", &name], 0)["events"].as_array().unwrap().clone();
    for (event, kind) in [("pretooluse", "call"), ("posttooluse", "result")] {
        let sent = payloads
            .iter()
            .filter(|payload| payload["hook_event_name"].as_str().unwrap().eq_ignore_ascii_case(event));
        let mut sent: Vec<_> = sent.map(|payload| payload["tool_use_id"].to_string()).collect();
        let mut recorded: Vec<_> = events
            .iter()
            .filter(|event| event["type"] == kind)
            .map(|event| event["id"].to_string())
            .collect();
        sent.sort();
        recorded.sort();
        assert_eq!(sent, recorded);
    }
    assert_eq!(events.iter().filter(|event| event["type"] == "user").count(), 1);
    Some(events)
}

/// The result of the first call whose input holds `text`.
fn result_of<'a>(events: &'a [Value], text: &str) -> &'a Value {
    let call = events.iter().find(|event| event["input"].to_string().contains(text)).unwrap();
    events.iter().find(|event| event["type"] == "result" && event["id"] == call["id"]).unwrap()
}

fn has_succeeded(result: &Value) -> bool {
    result["failed"] == false && result["unknown"].is_null()
}

#[test]
fn claude_code() {
    let Some(events) = replay("claude-code", "SessionEnd") else { return };
    assert!(has_succeeded(result_of(&events, "pwd")));
    assert!(events.iter().any(|event| event["type"] == "system" && event["text"].to_string().contains("task-notification")));
    assert_eq!(events.last().unwrap()["type"], "assistant");
}

#[test]
fn codex() {
    let Some(events) = replay("codex", "SessionEnd") else { return };
    assert_eq!(result_of(&events, "pwd")["unknown"], true);
    assert!(has_succeeded(result_of(&events, "Begin Patch")));
}

#[test]
fn cursor() {
    let Some(events) = replay("cursor", "sessionEnd") else { return };
    let result = result_of(&events, "\"pwd\"");
    assert!(has_succeeded(result) && result["output"].as_str().unwrap().ends_with("/project\n"));
}
