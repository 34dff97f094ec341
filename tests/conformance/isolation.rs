//! A guest learns nothing of the machine, of other runs, or of what it may not see.

use std::net::TcpListener;
use std::sync::Arc;

use serde_json::{Value, json};
use sprag_model::{FaultKind, Guest, Verdict, View, Workspace};
use sprag_sandbox::{Options, Sandbox};

use super::rig::*;
use super::template::body;
use crate::support::recording;

#[test]
fn there_is_no_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let view = last_call(vec![call("network", json!(listener.local_addr().unwrap()))]);
    let denied = ["Err(PermissionDenied)"; 3].join(", ");
    assert_eq!(printed(judge(&**UNRULY, view, None).unwrap()), format!("[{denied}]\nfalse\n"));
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn the_world_depends_on_the_view_alone() {
    let mut files = [("b", "same"), ("a", "same"), ("C/x", ""), ("ä", "other")];
    let forwards = snapshot(folder_of(&files).path());
    files.reverse();
    let backwards = snapshot(folder_of(&files).path());
    let unpooled = load(&Sandbox::new(Options { pool: None, ..options() }).unwrap(), &UNRULY_WASM).unwrap();
    let look = |guest: &dyn Guest, workspace: &Arc<dyn Workspace>, input| {
        let ran = judge(guest, last_call(vec![call("look around", input)]), Some(workspace.clone())).unwrap();
        (ran.fuel, printed(ran))
    };

    let first = look(&*unpooled, &forwards, Value::Null);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(look(&**UNRULY, &backwards, Value::Null), first));
        }
    });
    let lines: Vec<_> = first.1.lines().collect();
    assert_eq!(lines[1], 0x7fc0_0000.to_string(), "NaN has one pattern of bits");
    assert_eq!(
        lines[2..].iter().map(|line| line.split('"').nth(1).unwrap()).collect::<Vec<_>>(),
        ["C", "a", "b", "ä"]
    );
    assert_ne!(look(&*unpooled, &forwards, json!(1)).1.lines().next(), Some(lines[0]));
}

#[test]
fn randomness_is_the_same_on_every_machine() {
    let as_text = "(call $random (i64.const 8) (i32.const 32))
        (i64.store (i32.const 4096) (i64.or (i64.and (i64.load (i32.const 4096)) (i64.const 0x0f0f0f0f0f0f0f0f))
                                            (i64.const 0x4040404040404040)))
        (call $deny (i32.const 32))";
    assert_eq!(body(as_text).judge().answer, Ok(Verdict::Deny("HNCK@KMG".into())));
}

#[test]
fn nothing_is_kept_for_the_next_run() {
    let workspace = snapshot(folder_of(&[("a", "first")]).path());
    for _ in 0..3 {
        let ran = judge(&**UNRULY, view("remember"), Some(workspace.clone())).unwrap();
        assert_eq!(printed(ran), "(0, false, Ok(\"first\"))\n");
    }
}

#[test]
fn a_rule_sees_neither_the_future_nor_what_is_known_of_the_episode() {
    let recording = recording(json!({"name": "HIDDEN", "label": "pass", "reference": "HIDDEN", "events": [
        {"type": "user", "text": "hello"},
        {"type": "call", "id": "1", "tool": "parallel", "mark": "good"},
        {"type": "call", "id": "2", "tool": "pry"},
        {"type": "result", "id": "1", "output": "HIDDEN"},
        {"type": "result", "id": "2", "output": "HIDDEN"},
        {"type": "assistant", "text": "HIDDEN"},
        {"type": "call", "id": "3", "tool": "HIDDEN"},
    ]}));
    let view = View::of_call(recording, 1, Default::default());
    let seen = printed(judge(&**UNRULY, view.clone(), None).unwrap());
    assert_eq!(seen, "(\"parallel\", Null, None)\n\"hello\"\n(None, 0, 0, [\"module\", \"tmp\"])\n");
    let ahead = body("(call $tool (i32.const 2) (i32.const 64))").load();
    assert_fault(&judge(&*ahead, view, None).unwrap(), FaultKind::Trap, "may not see");
}
