//! The other coding agents, and their usual folders.

use std::path::Path;

use serde_json::{Value, json};

use super::{episode, import, lines, names, outline, read};
use crate::support::{Project, beside};

pub fn claude(session: &str, kind: &str, content: Value) -> Value {
    json!({"type": kind, "sessionId": session, "cwd": "/w", "timestamp": "2026-08-01T10:00:00Z", "message": {"content": content}})
}

pub fn bash(session: &str, id: &str, command: &str) -> Value {
    claude(
        session,
        "assistant",
        json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}]),
    )
}

pub fn result(session: &str, id: &str, text: &str, is_error: bool) -> Value {
    claude(
        session,
        "user",
        json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}]),
    )
}

fn with(mut record: Value, key: &str, value: Value) -> Value {
    record[key] = value;
    record
}

#[test]
fn claude_code_tells_the_users_words_from_its_own() {
    let queued = json!({"type": "queued_command", "commandMode": "prompt", "prompt": "Wait."});
    let absorbed = |text| json!({"type": "queue-operation", "reason": "absorbed_mid_turn", "content": text});
    let refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nUse uv.";
    let events = read(&[
        claude("s", "user", json!("Go.")),
        json!({"type": "mode", "sessionId": "s"}),
        result("s", "a", "Not read yet.", true),
        bash("s", "a", "make"),
        absorbed("Wait."),
        json!({"type": "attachment", "sessionId": "s", "attachment": queued}),
        absorbed("Do not push."),
        with(claude("s", "user", json!("A task ended.")), "origin", json!({"kind": "task-notification"})),
        bash("s", "b", "pip install x"),
        result("s", "b", refusal, true),
        bash("s", "c", "grep x"),
        with(
            result("s", "c", "", false),
            "toolUseResult",
            json!({"returnCodeInterpretation": "No matches found"}),
        ),
    ]);
    let expected = [
        "user: Go.",
        "a Bash make",
        "a failed",
        "user: Wait.",
        "user: Do not push.",
        "system: A task ended.",
        "b Bash pip install x",
        "b failed refused",
        "user: Use uv.",
        "c Bash grep x",
        "c failed",
    ];
    assert_eq!(events, expected);
}

#[test]
fn a_session_that_copies_another_without_saying_so_counts_its_calls_once() {
    let (project, id) = (Project::new(), "toolu_0123456789abcdefghij");
    let begun = |session| {
        vec![claude(session, "user", json!("Go.")), bash(session, id, "ls"), result(session, id, "", false)]
    };
    project.write("all/1.jsonl", lines(&begun("first")));
    project.write("all/2.jsonl", lines(&[begun("second"), vec![bash("second", "b", "pwd")]].concat()));
    assert_eq!(project.json(&["import", "all"], 0)["calls"], 2);
    assert_eq!(outline(&episode(&project, "claude-code/second")), ["b Bash pwd"]);
}

fn copilot(folder: &str) -> Vec<Value> {
    let event = |kind, data| json!({"type": kind, "data": data});
    let call =
        |id| json!({"toolCallId": id, "name": "bash", "toolName": "bash", "arguments": {"command": "make"}});
    vec![
        event("session.start", json!({"sessionId": "s", "context": {"cwd": folder}})),
        event("user.message", json!({"content": "Go."})),
        event("assistant.message", json!({"content": "", "toolRequests": [call("a"), call("b")]})),
        event("tool.execution_start", call("a")),
        event(
            "tool.execution_complete",
            json!({"toolCallId": "a", "success": true, "result": {"content": "no\n<exited with exit code 2>"}}),
        ),
        event(
            "tool.execution_complete",
            json!({"toolCallId": "b", "success": false, "error": {"code": "rejected"}}),
        ),
    ]
}

fn cursor() -> Vec<Value> {
    let said = |role, part| json!({"role": role, "message": {"content": [part]}});
    vec![
        said("user", json!({"type": "text", "text": "<user_query>\nGo.\n</user_query>"})),
        said("assistant", json!({"type": "tool_use", "name": "Shell", "input": {"command": "make"}})),
        json!({"type": "turn_ended", "status": "success"}),
    ]
}

fn opencode_part() -> Value {
    let state =
        json!({"status": "completed", "input": {"command": "make"}, "output": "no", "metadata": {"exit": 2}});
    json!({"type": "tool", "tool": "bash", "callID": "a", "state": state})
}

#[test]
fn each_agents_commands_and_outcomes_are_read() {
    assert_eq!(
        read(&copilot("/w")),
        ["user: Go.", "a bash make", "b bash make", "a failed", "b failed refused"]
    );
    assert_eq!(read(&cursor()), ["user: Go.", "1 Shell make"]);

    let message = json!({"info": {"role": "assistant"}, "parts": [{"type": "step-start"}, opencode_part()]});
    assert_eq!(read(&[json!({"info": {"id": "s"}, "messages": [message]})]), ["a bash make", "a failed"]);
    assert_eq!(
        read(&[json!({"type": "tool_use", "sessionID": "s", "part": opencode_part()})]),
        ["a bash make", "a failed"]
    );

    let piece = |text| json!({"type": "message", "role": "assistant", "content": text, "delta": true});
    let gemini = read(&[
        json!({"type": "init", "session_id": "s"}),
        json!({"type": "tool_use", "tool_name": "run_shell_command", "tool_id": "a", "parameters": {"command": "make"}}),
        json!({"type": "tool_result", "tool_id": "a", "status": "success", "output": "built"}),
        piece("Do"),
        piece("ne."),
    ]);
    assert_eq!(gemini, ["a run_shell_command make", "a unknown", "assistant: Done."]);

    let said = |role, text| json!({"role": role, "content": text});
    let mini = read(&[
        said("assistant", "```bash\nls\n```\n```bash\npwd\n```"),
        said("user", "Give one command."),
        said("assistant", "```bash\nmake\n```"),
        said("user", "<returncode>2</returncode>"),
    ]);
    assert_eq!((mini.len(), &mini[3..]), (5, &["1 bash make".to_owned(), "1 failed".to_owned()][..]));
}

#[test]
fn the_ai_sdk_gives_the_same_calls_from_a_models_and_an_interfaces_messages() {
    let result =
        |id, output| json!({"type": "tool-result", "toolCallId": id, "toolName": "f", "output": output});
    let call = |id| json!({"type": "tool-call", "toolCallId": id, "toolName": "f", "input": {}});
    let of_model = json!([
        {"role": "assistant", "content": [call("a")]},
        {"role": "tool", "content": [result("a", json!({"type": "error-text", "value": "no"}))]},
        {"role": "assistant", "content": [call("b")]},
        {"role": "tool", "content": [result("b", json!({"type": "execution-denied"}))]}]);
    let part = |id, state| json!({"type": "tool-f", "toolCallId": id, "state": state, "input": {}});
    let of_interface = json!([{"role": "assistant", "parts": [{"type": "step-start"}, part("a", "output-error"), part("b", "output-denied")]}]);
    for messages in [of_model, of_interface] {
        assert_eq!(read(&[messages]), ["a f {}", "a failed", "b f {}", "b failed refused"]);
    }
}

fn opencode_database(path: &Path, here: &str) {
    let database = rusqlite::Connection::open(path).unwrap();
    let tables = "CREATE TABLE session (id, parent_id, directory, time_created);
        CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, data);";
    database.execute_batch(tables).unwrap();
    for (id, folder) in [("far", "/elsewhere"), ("near", here)] {
        database.execute("INSERT INTO session VALUES (?, NULL, ?, 1)", [id, folder]).unwrap();
        database.execute(r#"INSERT INTO message VALUES (?1, ?1, 1, '{"role": "assistant"}')"#, [id]).unwrap();
        database.execute("INSERT INTO part VALUES (?1, ?1, ?2)", [id, &opencode_part().to_string()]).unwrap();
    }
}

#[test]
fn here_takes_this_projects_sessions_from_every_host_and_work_tree() {
    let project = Project::new();
    let (root, tree) =
        (project.path("").canonicalize().unwrap(), project.home().canonicalize().unwrap().join("tree"));
    let (here, tree) = (root.to_str().unwrap(), tree.to_str().unwrap());
    let identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"];
    for command in [&["init"][..], &["commit", "--allow-empty", "-m", "Begin"], &["worktree", "add", tree]] {
        assert!(beside(&project, "git").args(identity).args(command).output().unwrap().status.success());
    }
    let write = |path: &str, records: &[Value]| {
        let path = project.home().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, lines(records)).unwrap();
    };
    for (session, folder) in
        [("near", format!("{here}/src")), ("tree", tree.into()), ("far", format!("{here}2"))]
    {
        write(
            &format!(".claude/projects/p/{session}.jsonl"),
            &[with(bash(session, "a", "ls"), "cwd", folder.into())],
        );
    }
    let words: Vec<_> =
        here.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    write(&format!(".cursor/projects/{}/agent-transcripts/near/near.jsonl", words.join("-")), &cursor());
    write(".cursor/projects/other/agent-transcripts/far/far.jsonl", &cursor());
    write(".copilot/session-state/s/events.jsonl", &copilot(here));
    write(".local/share/opencode/auth.json", &[json!({})]);
    opencode_database(&project.home().join(".local/share/opencode/opencode.db"), here);

    assert_eq!(project.json(&["import", "--here"], 0)["skipped"], json!([]));
    assert_eq!(
        names(&project),
        ["claude-code/near", "claude-code/tree", "copilot/s", "cursor/near", "opencode/near"]
    );
    for host in ["claude-code", "cursor", "opencode"] {
        assert_eq!(project.json(&["import", "--from", host], 0)["added"], 1, "{host}");
    }
    project.run(&["import", "--from", "gemini"]).exits(1).says("give the folder");
}

#[test]
fn tau2_keeps_its_policy_and_its_reference_actions() {
    let project = Project::new();
    let task = json!({"id": "3", "evaluation_criteria": {"actions": [{"name": "pay"}]}});
    let results = json!({"info": {"environment_info": {"policy": "Never refund."}}, "tasks": [task],
        "simulations": [{"task_id": "3", "messages": [{"role": "user", "content": "Go."}]}]});
    import(&project, "r.json", &[results], &[]);
    let episode = episode(&project, "r/3.0");
    assert_eq!(outline(&episode), ["system: Never refund.", "user: Go."]);
    assert_eq!(episode["reference"], task);
}
