//! An objection reaches the agent, and only an agent that has seen it can insist.

use serde_json::json;
use sprag_model::{Authority, Module};
use sprag_store::{Actor, Change, Store};

use super::stand_in::{Client, Heard, Session};
use crate::live::agent::{Agent, project_with, verdict};
use crate::serve::rig::{Process, outcome, tool_call};
use crate::support::Project;

fn with_provisional(name: &str) -> Project {
    let project = project_with(&[name]);
    let store = Store::open(&project.store()).unwrap();
    let (set, mut writing) = (store.active().unwrap().set, store.write().unwrap());
    let module = Module { authority: Authority::Provisional, ..set.get(name).unwrap().clone() };
    writing.activate(set.with(module), None).unwrap();
    writing.commit(Actor::Operator, Change::Rollback { to: 1 }).unwrap();
    project
}

#[test]
fn the_agent_of_every_host_is_told_how_to_insist_and_can() {
    let project = with_provisional("no-push");
    for client in Client::ALL {
        let mut session = Session::new(&project, client);
        let objection = session.shell("git push").denied.unwrap();
        assert!(objection.contains("Do not push.") && objection.contains("repeat it"), "{client:?}");
        assert_eq!(session.shell("git push"), Heard::default(), "{client:?}");
    }
}

#[test]
fn two_calls_of_one_response_do_not_insist() {
    let project = with_provisional("no-push");
    let made =
        |(response, id)| format!("{}\n", json!({"message": {"id": response, "content": [{"id": id}]}}));
    project.write("transcript", [("a", "call-1"), ("a", "call-2"), ("b", "call-3")].map(made).concat());
    let is_stopped = |id| {
        let call = json!({
            "tool_name": "Bash", "tool_input": {"command": "git push"}, "tool_use_id": id,
            "transcript_path": project.path("transcript"),
        });
        verdict(&Agent::new(&project, "s").send("PreToolUse", call)).0 == "deny"
    };
    assert_eq!(["call-1", "call-2", "call-3"].map(is_stopped), [true, true, false]);
}

#[test]
fn two_calls_that_an_mcp_client_sent_together_do_not_insist() {
    let project = with_provisional("as-told");
    let (mut process, mut lines) = Process::start(&mut project.command(&["mcp", "proxy", "--", "cat"]));
    let call = |id| tool_call(id, "act", json!({"do": "deny"}));
    lines.send(format!("{}\n{}", call(1), call(2)));
    for _ in 0..2 {
        assert!(outcome(&serde_json::from_str(&lines.raw()).unwrap()).is_err());
    }
    assert_eq!(lines.ask(call(3)), call(3));
    drop(lines);
    assert_eq!(process.status(), Some(0));
}
