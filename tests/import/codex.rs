//! Codex's code mode, forks and compressed rollouts.

use serde_json::{Value, json};

use super::{episode, import, lines, names, outline, read};
use crate::support::Project;

const TIME: &str = "2026-08-01T10:00:00Z";

pub fn header(id: &str, parent: Option<&str>) -> Value {
    json!({"type": "session_meta", "payload": {"id": id, "cwd": "/w", "forked_from_id": parent}})
}

fn item(payload: Value) -> Value {
    json!({"timestamp": TIME, "type": "response_item", "payload": payload})
}

pub fn said(role: &str, text: &str) -> Value {
    item(json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}))
}

pub fn exec(id: &str, script: &str) -> Value {
    let input = script.replace("RUN", "await tools.exec_command");
    item(json!({"type": "custom_tool_call", "name": "exec", "call_id": id, "input": input}))
}

pub fn printed(id: &str, state: &str, texts: &[&str]) -> Value {
    let header = format!("Script {state}\nWall time 0.1 seconds\nOutput:\n");
    let parts =
        [&[&*header], texts].concat().into_iter().map(|text| json!({"type": "input_text", "text": text}));
    item(json!({"type": "custom_tool_call_output", "call_id": id, "output": Vec::from_iter(parts)}))
}

fn ended(item: Value) -> Value {
    json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
}

#[test]
fn a_script_gives_its_calls_and_only_the_outcomes_that_it_printed() {
    let events = read(&[
        header("s", None),
        said("user", "<environment_context>"),
        exec("a", "const x = RUN({cmd: 'make'}), y = RUN({cmd: 'cat log'}); text(x); text(y.output)"),
        printed("a", "completed", &[r#"{"exit_code":2,"output":""}"#, r#"{"exit_code":0}"#]),
        exec("b", "text(await tools.apply_patch('*** Begin Patch'))"),
        json!({"type": "event_msg", "payload": {"type": "patch_apply_end", "call_id": "exec-1", "success": true}}),
        printed("b", "completed", &["{}"]),
        exec("c", "RUN({cmd: load('x')})"),
        printed("c", "completed", &[]),
    ]);
    let opaque = r#"c exec "await tools.exec_command({cmd: load('x')})""#;
    let expected = [
        "system: <environment_context>",
        "a.1 exec_command make",
        "a.2 exec_command cat log",
        "a.1 failed",
        "a.2 unknown",
        "b apply_patch *** Begin Patch",
        "b ok",
        opaque,
        "c unknown",
    ];
    assert_eq!(events, expected);
}

#[test]
fn a_nested_command_ends_when_a_later_wait_or_poll_says_so() {
    let events = read(&[
        header("s", None),
        exec("a", "text(RUN({cmd: 'make'}))"),
        printed("a", "running with cell ID 4", &[]),
        item(
            json!({"type": "function_call", "name": "wait", "call_id": "w", "arguments": r#"{"cell_id":"4"}"#}),
        ),
        printed("w", "completed", &[r#"{"session_id":7,"output":""}"#]),
        exec("b", "text(await tools.write_stdin({session_id: 7}))"),
        printed("b", "completed", &[r#"{"exit_code":1,"output":""}"#]),
    ]);
    let results: Vec<_> = events.iter().filter(|line| line.split(' ').count() == 2).collect();
    assert_eq!(results, ["w ok", "a failed", "b failed"]);
}

#[test]
fn a_paginated_history_gives_outcomes_and_the_commands_that_a_script_hid() {
    let command = |id, command, code| {
        ended(
            json!({"type": "CommandExecution", "id": id, "command": ["/bin/sh", "-lc", command], "exit_code": code}),
        )
    };
    let events = read(&[
        header("s", None),
        exec("a", "const r = RUN({cmd: 'ls'}); RUN({cmd: 'rm ' + r.output})"),
        command("exec-1", "ls", 0),
        command("exec-2", "rm x", 1),
        printed("a", "completed", &[]),
    ]);
    assert_eq!(
        events[1..],
        ["a.1 exec_command ls", "a.1 ok", "exec-2 exec_command rm x", "exec-2 failed", "a unknown"]
    );
}

fn turn(id: &str) -> Vec<Value> {
    let script = format!("text(RUN({{cmd: 'echo {id}'}}))");
    let output = printed(id, "completed", &[r#"{"exit_code":0}"#]);
    vec![said("user", &format!("Say {id}.")), exec(id, &script), output, said("assistant", "Done.")]
}

#[test]
fn what_a_fork_copied_is_counted_once_in_whatever_order_the_files_come() {
    let parent = [vec![header("p", None)], turn("p1")].concat();
    let fork = [vec![header("f", Some("p"))], parent.clone(), turn("f1")].concat();
    let second = [vec![header("g", Some("f"))], fork.clone(), turn("g1")].concat();
    let project = Project::new();
    project.write("all/1.jsonl", lines(&second)).write("all/2.jsonl", lines(&fork));
    project.write("all/3.jsonl", lines(&[parent, turn("p2")].concat()));
    let summary = project.json(&["import", "all"], 0);
    assert_eq!([&summary["added"], &summary["calls"], &summary["copied"]], [3, 4, 3]);
    let own = ["user: Say g1.", "g1 exec_command echo g1", "g1 ok", "assistant: Done."];
    assert_eq!(outline(&episode(&project, "codex/g")), own);
    assert_eq!(project.json(&["import", "all"], 0)["known"], 3);

    let summary = import(&project, "all/2.jsonl", &[fork.clone(), turn("f2")].concat(), &[]);
    assert_eq!([&summary["grown"], &summary["calls"]], [1, 2]);
    assert_eq!(import(&Project::new(), "alone.jsonl", &fork, &[])["calls"], 2);
    project.run(&["verify"]).exits(0);
}

#[test]
fn a_compressed_rollout_is_the_same_episode() {
    let (project, rollout) = (Project::new(), lines(&[vec![header("old", None)], turn("a")].concat()));
    // A Zstandard frame with a window of 128 KiB and one last block, which is stored raw.
    let block = ((rollout.len() as u32) << 3 | 1).to_le_bytes();
    let frame = [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x38], &block[..3], rollout.as_bytes()].concat();
    let folder = project.home().join(".codex/sessions/2026");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("rollout-old.jsonl.zst"), &frame).unwrap();
    assert_eq!(project.json(&["import", "--from", "codex"], 0)["calls"], 1);
    assert_eq!(project.write("plain.jsonl", rollout).json(&["import", "plain.jsonl"], 0)["known"], 1);
    assert_eq!(names(&project), ["codex/old"]);
    assert_eq!(episode(&project, "codex/old")["events"][1]["time"], TIME);
    project.write("cut.zst", &frame[..frame.len() - 9]).run(&["import", "cut.zst"]).exits(1).says("cut.zst");
}
