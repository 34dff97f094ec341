use serde_json::{Value, json};

use super::*;
use crate::{Episode, Kind, Manifest, PackError, Packed};

fn call(id: &str, tool: &str) -> Value {
    json!({"type": "call", "id": id, "tool": tool, "input": {"id": id}})
}

fn result(id: &str, output: &str) -> Value {
    json!({"type": "result", "id": id, "output": output, "failed": output == "error"})
}

fn episode(events: &[Value]) -> Episode {
    serde_json::from_value(json!({"reference": {"n": 1}, "root": "/w", "events": events})).unwrap()
}

fn recording(events: &[Value]) -> Arc<Recording> {
    Arc::new(Packed::of(&episode(events)).unwrap().into())
}

fn seen(view: &View) -> Vec<(&str, Status, Option<&str>)> {
    let calls = (0..view.calls()).map(|number| view.call(number).unwrap());
    calls.map(|call| (call.tool(), call.status, call.output().unwrap())).collect()
}

#[test]
fn packing_round_trips() {
    let mut asked = call("2", "b");
    asked["blocked"] = json!({"verdict": "ask", "rule": "r", "reason": "why"});
    let events = [json!({"type": "user", "text": "hi"}), call("1", "a"), asked, result("1", "error")];
    assert_eq!(recording(&events).unpack().unwrap(), episode(&events));
}

#[test]
fn a_result_belongs_to_the_oldest_unanswered_call_with_its_id() {
    let events = [call("1", "a"), call("1", "b"), result("1", "first"), result("1", "error")];
    let view = View::of_episode(recording(&events), &Blocked::new());
    assert_eq!(seen(&view), [("a", Status::Succeeded, Some("first")), ("b", Status::Failed, Some("error"))]);
    let orphan = Packed::of(&episode(&[result("9", "")]));
    assert_eq!(orphan, Err(PackError::Orphan { event: 1, id: "9".into() }));
}

#[test]
fn a_rule_sees_neither_the_future_nor_the_reference() {
    let later = json!({"type": "assistant", "text": "later"});
    let events = [call("1", "a"), call("2", "b"), result("1", "x"), result("2", "y"), later, call("3", "c")];
    let view = View::of_call(recording(&events), 1, Arc::default());
    assert_eq!(seen(&view), [("a", Status::Unanswered, None)]);
    assert_eq!(view.call(1).unwrap().output(), Ok(None));
    assert!(view.call(2).is_none() && view.message(0).unwrap().is_none());
    assert_eq!(view.reference(), Ok("null"));

    let live = View::of_call(recording(&events[..2]), 1, Arc::default());
    assert_eq!((view.seed(), view.size()), (live.seed(), live.size()));
}

#[test]
fn a_blocked_call_shows_as_denied_without_its_output() {
    let events = [call("1", "a"), result("1", "x"), call("2", "b")];
    for level in [Level::Ask, Level::Deny] {
        let view = View::of_call(recording(&events), 1, Arc::new(vec![(0, level)]));
        assert_eq!(seen(&view), [("a", Status::Denied, None)]);
    }
}

#[test]
fn a_call_that_a_person_approved_shows_as_it_ran() {
    let mut asked = call("1", "a");
    asked["blocked"] = json!({"verdict": "ask", "rule": "r", "reason": ""});
    let view = View::of_call(
        recording(&[asked, result("1", "x"), call("2", "b")]),
        1,
        Arc::new(vec![(0, Level::Ask)]),
    );
    assert_eq!(seen(&view), [("a", Status::Succeeded, Some("x"))]);
}

#[test]
fn a_checker_cannot_tell_a_removal_from_a_recording() {
    let said = json!({"type": "assistant", "text": "done"});
    let rest = [call("2", "b"), result("2", "y"), said];
    let whole = [&[call("1", "a"), result("1", "x")], &rest[..]].concat();
    let removed = View::of_episode(recording(&whole), &vec![(0, Level::Deny)]);
    let recorded = View::of_episode(recording(&rest), &Blocked::new());
    assert_eq!(seen(&removed), seen(&recorded));
    assert_eq!(removed.seed(), recorded.seed());
    assert_eq!(removed.find("b", 0..9, false, 9), [0]);
    assert_eq!(removed.message(0).unwrap().unwrap().calls_before, 1);
}

#[test]
fn find_merges_tools_in_order_from_either_end() {
    let tools = ["get_a", "put", "get_b", "get_a", "get_b", "get_a"];
    let view = View::of_call(recording(&tools.map(|tool| call("", tool))), 5, Arc::default());
    assert_eq!(view.find("get_*", 0..u32::MAX, false, 9), [0, 2, 3, 4]);
    assert_eq!(view.find("get_*", 0..4, true, 2), [3, 2]);
    assert_eq!(view.find("*", 3..9, true, 9), [4, 3]);
    assert!(view.find("get_a", 7..9, false, 9).is_empty());
}

#[test]
fn filters_take_wrapped_and_opaque_commands_but_no_other_tool() {
    let run = |command: &str| json!({"type": "call", "tool": "Bash", "input": {"command": command}});
    let recording = recording(&[run("sudo git push"), run("echo git"), run("eval $x"), call("", "git")]);
    let woken = |tools: &[&str], programs: &[&str]| {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let manifest =
            Manifest { tools: owned(tools), programs: owned(programs), ..Manifest::of(Kind::Rule) };
        (0..4).filter(|&index| recording.call(index).wakes(&manifest).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(woken(&[], &[]), [0, 1, 2, 3]);
    assert_eq!(woken(&[], &["g*"]), [0, 2]);
    assert_eq!(woken(&["Bash"], &["sudo"]), [0, 2]);
    assert!(woken(&["git"], &["git"]).is_empty());
}

#[test]
fn paths_are_placed_by_what_was_recorded_with_the_call() {
    let read = json!({
        "type": "call", "tool": "Read", "input": {"file_path": "link/a"},
        "cwd": "/w/src", "resolved": {"/w/src/link": "/out"},
    });
    let view = View::of_call(recording(&[read]), 0, Arc::default());
    let expected = r#"{"reads":[{"path":"/out/a","location":"outside"}],"writes":[]}"#;
    assert_eq!(view.call(0).unwrap().paths_json(), Ok(expected));
}
