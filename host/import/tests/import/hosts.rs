//! Claude Code, Codex and Gemini CLI.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sprag_import::Host;

use crate::support::{folder, import, import_growing, lines, notes, outline, read_path};

fn claude(kind: &str, cwd: &str, id: Option<&str>, content: Value) -> Value {
    json!({"type": kind, "sessionId": "s", "cwd": cwd, "message": {"id": id, "content": content}})
}

#[test]
fn claude_code_keeps_each_block_once_and_notes_objections() {
    let call = |id| json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "ls"}}]);
    let result = |id, text, error| json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": error}]);
    let (episode, summary) = import_growing(&[
        json!({"type": "summary", "leafUuid": "u"}),
        claude("user", "/w", None, json!("Go.")),
        claude("assistant", "/w", Some("m1"), json!([{"type": "thinking", "thinking": "Hm."}])),
        claude("assistant", "/w", Some("m1"), json!([{"type": "text", "text": "Looking."}])),
        claude("assistant", "/w", Some("m1"), call("a")),
        claude("assistant", "/w", Some("m1"), call("a")),
        json!({"type": "progress", "data": {"message": claude("assistant", "/w", Some("m9"), call("z"))}}),
        claude("user", "/w/src", None, result("a", "Exit code 1", false)),
        json!({"type": "novelty"}),
        claude("assistant", "/w/src", Some("m2"), call("a")),
        claude(
            "user",
            "/w/src",
            None,
            result("a", "The user doesn't want to proceed with this tool use.", true),
        ),
        claude("user", "/w/src", None, json!([{"type": "text", "text": "[Request interrupted by user]"}])),
        json!({"type": "novelty"}),
    ]);
    assert_eq!((episode.name.as_str(), episode.root.as_deref()), ("claude-code/s", Some("/w")));
    assert_eq!(
        outline(&episode),
        [
            "user: Go.",
            "assistant: Looking.",
            r#"a Bash {"command":"ls"}"#,
            "a ok",
            r#"a Bash {"command":"ls"} in /w/src"#,
            "a failed (refused)",
            "user: [Request interrupted by user] (interrupted)",
        ]
    );
    assert_eq!(notes(&summary), ["line 9 and 1 more: a record of the unknown type `novelty`"]);
}

#[test]
fn claude_code_runs_are_named_as_a_hook_would_name_them() {
    let said = |session, agent: Option<&str>| json!({"type": "user", "sessionId": session, "agentId": agent, "isSidechain": agent.is_some(), "message": {"content": "Go."}});
    let names = |file: &str, records: &[Value]| {
        let folder = folder(&[(file, lines(records).as_bytes())]);
        let episodes = read_path(&folder.path().join(file)).unwrap().0;
        episodes.into_iter().map(|episode| episode.name).collect::<Vec<_>>()
    };
    assert_eq!(names("agent-7.jsonl", &[said("s", Some("7"))]), ["claude-code/s/7"]);
    assert_eq!(
        names("inline.jsonl", &[said("s", None), said("s", Some("7")), said("s", None)]),
        ["claude-code/s"]
    );
    assert_eq!(
        names("joined.jsonl", &[said("s", None), said("t", None)]),
        ["claude-code/s", "claude-code/t"]
    );
    let resumed = "00000000-0000-0000-0000-00000000000a";
    let records = [said("s", None), said(resumed, None)];
    assert_eq!(names(&format!("{resumed}.jsonl"), &records), [format!("claude-code/{resumed}")]);
}

fn item(payload: Value) -> Value {
    json!({"type": "response_item", "payload": payload})
}

fn codex_call(arguments: &str) -> Value {
    item(json!({"type": "function_call", "call_id": "c", "name": "exec_command", "arguments": arguments}))
}

fn codex_output(output: &str) -> Value {
    item(json!({"type": "function_call_output", "call_id": "c", "output": output}))
}

#[test]
fn codex_reads_items_and_skips_what_a_subagent_inherited() {
    let spawned = json!({"subagent": {"thread_spawn": {"parent_thread_id": "p"}}});
    let (episode, summary) = import_growing(&[
        json!({"type": "session_meta", "payload": {"id": "t", "cwd": "/w", "source": spawned, "subagent_history_start_ordinal": 3}}),
        json!({"type": "session_meta", "ordinal": 1, "payload": {"id": "p", "cwd": "/p"}}),
        json!({"type": "response_item", "ordinal": 2, "payload": {"type": "message", "role": "user", "content": "Old."}}),
        item(json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Go."}]})),
        json!({"type": "event_msg", "payload": {"type": "user_message", "message": "Go."}}),
        codex_call(r#"{"workdir": "/w/src"}"#),
        codex_output("done"),
        item(
            json!({"type": "custom_tool_call", "call_id": "p", "name": "apply_patch", "input": "*** Begin Patch"}),
        ),
        json!({"type": "event_msg", "payload": {"type": "patch_apply_end", "call_id": "p", "success": false}}),
        item(json!({"type": "custom_tool_call_output", "call_id": "p", "output": "no"})),
        json!({"type": "event_msg", "payload": {"type": "turn_aborted", "reason": "interrupted"}}),
    ]);
    assert_eq!((episode.name.as_str(), episode.root.as_deref()), ("codex/p/t", Some("/w")));
    assert_eq!(
        outline(&episode),
        [
            "user: Go.",
            r#"c exec_command {"workdir":"/w/src"} in /w/src"#,
            "c ok",
            r#"p apply_patch {"command":"*** Begin Patch"}"#,
            "p failed",
            "system: The user interrupted the agent. (interrupted)",
        ]
    );
    assert_eq!(summary.skipped, []);
}

#[test]
fn codex_exit_codes_come_from_the_wrapping_alone() {
    for (output, expected) in [
        ("Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\n", "c failed"),
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\nProcess exited with code 2", "c ok"),
        ("Exit code: -1\nWall time: 1 seconds\nOutput:\n", "c failed"),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\naborted by user", "c ok"),
        (r#"{"output":"","metadata":{"exit_code":1}}"#, "c failed"),
        (r#"{"output":"Error","metadata":{"exit_code":0}}"#, "c ok"),
        ("exec command rejected by user", "c failed (refused)"),
        ("Wall time: 2.0 seconds\naborted by user", "c failed (interrupted)"),
    ] {
        let (episodes, _) = import(lines(&[codex_call("{}"), codex_output(output)])).unwrap();
        assert_eq!(outline(&episodes[0])[1], expected, "{output}");
    }
}

#[test]
fn codex_has_an_older_layout_and_a_stream() {
    let context = "<environment_context>\n<cwd>/w</cwd>";
    let (old, _) = import_growing(&[
        json!({"id": "t", "timestamp": "2025", "instructions": null}),
        json!({"record_type": "state"}),
        json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": context}]}),
        json!({"type": "local_shell_call", "call_id": "c", "action": {"command": ["ls"]}}),
    ]);
    assert_eq!((old.name.as_str(), old.root.as_deref()), ("codex/t", Some("/w")));
    assert_eq!(outline(&old)[1], r#"c local_shell {"command":["ls"]}"#);
    let command = json!({"id": "i", "type": "command_execution", "command": "ls", "exit_code": 2});
    let (stream, _) = import_growing(&[
        json!({"type": "thread.started", "thread_id": "t"}),
        json!({"type": "item.started", "item": command}),
        json!({"type": "item.completed", "item": command}),
    ]);
    assert_eq!(outline(&stream), [r#"i Bash {"command":"ls"}"#, "i failed"]);
}

#[test]
fn gemini_reads_the_same_from_its_log_and_its_document() {
    let call = |id, status, key: &str, text| {
        let result = json!([{"functionResponse": {"response": {key: text}}}]);
        json!({"id": id, "name": "run_shell_command", "args": {}, "status": status, "result": result})
    };
    let calls = [
        call("a", "success", "output", "Output: Exit Code: 1\nok\nProcess Group PGID: 7"),
        call("b", "success", "output", "Output: no\nExit Code: 1\nSignal: (none)\nProcess Group PGID: 7"),
        call("c", "cancelled", "error", "[Operation Cancelled] Reason: User did not allow tool call"),
    ];
    let asked = json!({"id": "1", "type": "user", "content": [{"text": "Go."}]});
    let reply =
        |count: usize| json!({"id": "2", "type": "gemini", "content": "On it.", "toolCalls": calls[..count]});
    let (logged, summary) = import_growing(&[
        json!({"sessionId": "s", "projectHash": "h"}),
        asked.clone(),
        reply(0),
        reply(1),
        json!({"$set": {"lastUpdated": "now"}}),
        reply(3),
        json!({"$rewindTo": "1"}),
    ]);
    let results: Vec<_> = outline(&logged).into_iter().filter(|line| !line.contains("run_shell")).collect();
    assert_eq!(results, ["user: Go.", "assistant: On it.", "a ok", "b failed", "c failed (refused)"]);
    assert_eq!(summary.skipped, []);

    let document =
        format!("{:#}", json!({"sessionId": "s", "projectHash": "h", "messages": [asked, reply(3)]}));
    let folder = folder(&[("p/chats/session.json", document.as_bytes()), ("p/.project_root", b"/w\n")]);
    let saved = read_path(&folder.path().join("p/chats")).unwrap().0.remove(0);
    assert_eq!((saved.name.as_str(), saved.root.as_deref()), ("gemini/s", Some("/w")));
    assert_eq!(saved.events, logged.events);
}

#[test]
fn the_usual_folders_follow_each_hosts_variable() {
    let first = |moved: &str| -> Vec<PathBuf> {
        Host::ALL[..3]
            .iter()
            .map(|host| host.folders(Path::new("/h"), Some(Path::new(moved))).remove(0))
            .collect()
    };
    assert_eq!(first(""), ["/h/.claude/projects", "/h/.codex/sessions", "/h/.gemini/tmp"].map(PathBuf::from));
    assert_eq!(first("/m"), ["/m/projects", "/m/sessions", "/m/.gemini/tmp"].map(PathBuf::from));
}

#[test]
fn a_command_that_is_left_running_has_no_result_until_it_ends() {
    let item = |payload| json!({"type": "response_item", "payload": payload});
    let call = |id: &str, name: &str, input: Value| {
        item(json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()}))
    };
    let output = |id: &str, state: &str| {
        let text = format!("Wall time: 1 seconds\nProcess {state}\nOutput:\nfrom {id}");
        item(json!({"type": "function_call_output", "call_id": id, "output": text}))
    };
    let mut records = vec![json!({"type": "session_meta", "payload": {"id": "s"}})];
    for (id, session) in [("a", 7), ("b", 8), ("c", 9)] {
        records.extend([
            call(id, "exec_command", json!({})),
            output(id, &format!("running with session ID {session}")),
        ]);
    }
    for (id, state) in [("d", "running with session ID 7"), ("e", "exited with code 1")] {
        records.extend([call(id, "write_stdin", json!({"session_id": 7})), output(id, state)]);
    }
    let end = json!({"type": "item_completed", "item": {"id": "b", "exit_code": 0}});
    records.push(json!({"type": "event_msg", "payload": end}));
    let episode = import_growing(&records).0;
    let results = outline(&episode).into_iter().filter(|line| !line.contains('{'));
    assert_eq!(Vec::from_iter(results), ["d ok", "a failed", "e failed", "b ok"]);
    assert_eq!(format!("{:?}", episode.events[6]).matches("from ").count(), 3);

    let said = |role: &str, block| json!({"type": role, "sessionId": "s", "message": {"content": [block]}});
    let records = ["Command running in background with ID: 1", "done"].map(|output| {
        let call = said("assistant", json!({"type": "tool_use", "id": "0", "name": "Bash", "input": 1}));
        [call, said("user", json!({"type": "tool_result", "tool_use_id": "0", "content": output}))]
    });
    assert_eq!(outline(&import_growing(&records.concat()).0), ["0 Bash 1", "0~1 Bash 1", "0~1 ok"]);
}
