//! Each host's payloads and replies.

use serde_json::{Value, json};

use super::agent::{Agent, command, finish, merged, project_with, start, verdict};
use crate::support::Project;

fn send(project: &Project, host: &str, event: &str, fields: Value) -> Value {
    let common = match event.starts_with(char::is_lowercase) {
        true => {
            json!({"conversation_id": "s", "cursor_version": "2.0", "cwd": "", "workspace_roots": [project.path("")]})
        }
        false => json!({"session_id": "s", "cwd": project.path("")}),
    };
    let payload = merged(merged(common, json!({"hook_event_name": event})), fields);
    finish(start(command(project, &["hook", host]), format!("\u{feff}{payload}"))).exits(0).json()
}

fn act(what: &str) -> Value {
    json!({"tool_name": "act", "tool_input": {"do": what}, "tool_use_id": what})
}

fn events(project: &Project, episode: &str) -> Vec<Value> {
    project.json(&["show", episode], 0)["events"].as_array().unwrap().clone()
}

#[test]
fn each_host_gets_its_own_format_and_never_an_approval_or_an_empty_question() {
    let project = project_with(&["as-told"]);
    let (asked, denied) = ("as-told: Sure?", r#"as-told: Not with {"do":"deny"}"#);
    let nested = |decision, reason| {
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
        }})
    };
    let gemini = |decision, reason| json!({"decision": decision, "reason": reason, "systemMessage": reason});
    let cursor = |reason| json!({"permission": "deny", "agent_message": reason, "user_message": reason});
    for (host, event, replies) in [
        ("claude-code", "PreToolUse", [json!({}), nested("ask", asked), nested("deny", denied)]),
        ("codex", "PreToolUse", [json!({}), nested("deny", asked), nested("deny", denied)]),
        ("gemini", "BeforeTool", [json!({}), gemini("deny", asked), gemini("deny", denied)]),
        ("cursor", "preToolUse", [json!({"permission": "allow"}), cursor(asked), cursor(denied)]),
    ] {
        assert_eq!(["nothing", "ask", "deny"].map(|what| send(&project, host, event, act(what))), replies);
    }
    let unwatched = merged(act("ask"), json!({"permission_mode": "bypassPermissions"}));
    assert_eq!(send(&project, "claude-code", "PreToolUse", unwatched), nested("deny", asked));
}

#[test]
fn a_cursor_call_counts_once_however_many_hooks_report_it() {
    let project = Project::new();
    let call = json!({"tool_name": "Shell", "tool_input": {"command": "ls"}, "tool_use_id": "1"});
    for (host, event, fields) in [
        ("claude-code", "preToolUse", call.clone()),
        ("cursor", "preToolUse", call.clone()),
        ("cursor", "beforeShellExecution", json!({"command": "ls"})),
    ] {
        assert_eq!(send(&project, host, event, fields), json!({"permission": "allow"}));
    }
    let result = merged(call, json!({"tool_output": r#"{"exitCode":2,"stdout":"no"}"#}));
    send(&project, "cursor", "postToolUse", result);
    send(&project, "cursor", "stop", json!({"loop_count": 0}));
    let events = events(&project, "cursor/s");
    let result =
        json!({"type": "result", "id": "1", "output": "no", "failed": true, "time": events[1]["time"]});
    assert_eq!(events[1..], [result]);
}

#[test]
fn results_are_paired_and_failures_recognised() {
    let project = Project::new();
    let shell = |command| json!({"tool_name": "run_shell_command", "tool_input": {"command": command}});
    for command in ["false", "true"] {
        send(&project, "gemini", "BeforeTool", shell(command));
    }
    for (command, printed) in [("true", "Output: fine"), ("false", "Output: (empty)\nExit Code: 1")] {
        send(
            &project,
            "gemini",
            "AfterTool",
            merged(shell(command), json!({"tool_response": {"llmContent": printed}})),
        );
    }
    send(&project, "gemini", "AfterAgent", json!({"prompt_response": "Done."}));
    let seen = events(&project, "gemini/s");
    assert_eq!((&seen[2]["id"], &seen[2]["failed"]), (&seen[1]["id"], &json!(false)));
    assert_eq!((&seen[3]["id"], &seen[3]["failed"]), (&seen[0]["id"], &json!(true)));
    assert_eq!(seen[4], json!({"type": "assistant", "text": "Done.", "time": seen[4]["time"]}));

    let agent = Agent::new(&project, "cut");
    agent.call(1, "Bash", json!({"command": "cat emoji"}));
    let cut = r#"{"session_id":"cut","hook_event_name":"PostToolUse","tool_use_id":"1",
        "tool_response":{"stdout":"\\ud83d \ud83d\ude00 \ud83d","stderr":"warning"}}"#;
    project.pipe(&["hook", "claude-code"], cut).exits(0);
    assert_eq!(agent.end()[1]["output"], "\\ud83d 😀 \u{fffd}\nwarning");
}

#[test]
fn findings_go_back_a_bounded_number_of_times() {
    let project = project_with(&["done-file"]);
    let finding = "Before you stop, Sprag reports:\n- done-file: DONE is missing.";
    for (host, prompt, stop, reply) in [
        ("codex", "UserPromptSubmit", "Stop", json!({"decision": "block", "reason": finding})),
        ("gemini", "BeforeAgent", "AfterAgent", json!({"decision": "deny", "reason": finding})),
        ("cursor", "beforeSubmitPrompt", "stop", json!({"followup_message": finding})),
    ] {
        // These hosts hand the finding to the agent as a new prompt.
        let attempt = || {
            send(&project, host, prompt, json!({"prompt": "Go on."}));
            send(&project, host, stop, json!({})) == reply
        };
        assert_eq!([(); 5].map(|()| attempt()), [true, true, true, false, true], "{host}");
    }

    let agent = Agent::new(&project, "stubborn");
    agent.prompt("Work.");
    let stops = [(); 6].map(|()| agent.stop());
    assert_eq!(stops.iter().filter(|reply| reply["decision"] == "block").count(), 3);
    assert!(stops[5]["systemMessage"].as_str().unwrap().contains("unmet"));
    project.run(&["log"]).says("claude-code/stubborn stopped with done-file unmet");

    agent.prompt("Try again.");
    assert_eq!(agent.stop()["decision"], "block");
    project.write("DONE", "");
    assert_eq!(agent.stop(), json!({}));
    project.run(&["show", &agent.episode(), "--files"]).says("DONE");
    project.run(&["verify"]).exits(0);
}

#[test]
fn the_store_is_found_from_any_folder() {
    let project = project_with(&["as-told"]);
    let store = project.store();
    let payload = |cwd: &std::path::Path| {
        merged(act("deny"), json!({"session_id": "s", "hook_event_name": "PreToolUse", "cwd": cwd}))
    };
    project.write("deep/down/file", "");
    for (options, cwd) in
        [(&[][..], project.path("deep/down")), (&["--store", store.to_str().unwrap()], project.home().into())]
    {
        let mut hook = command(&project, &[&["hook", "claude-code"], options].concat());
        hook.current_dir(project.home());
        let reply = finish(start(hook, payload(&cwd).to_string())).json();
        assert!(verdict(&reply).1.starts_with("as-told"), "{reply}");
    }
}

#[test]
fn status_names_the_rules_that_never_fired() {
    let project = project_with(&["as-told", "three-sends"]);
    Agent::new(&project, "s").call(1, "act", json!({"do": "deny"}));
    assert_eq!(project.json(&["status"], 0)["live"]["never_fired"], json!(["three-sends"]));
}

/// Whether each result of the episode failed, by its call's id. It is null where that is unknown.
fn failures(project: &Project, episode: &str) -> Value {
    let results = events(project, episode).into_iter().filter(|event| event["type"] == "result");
    let failed =
        |result: &Value| if result["unknown"] == true { Value::Null } else { result["failed"].clone() };
    results.map(|result| (result["id"].as_str().unwrap().to_owned(), failed(&result))).collect()
}

#[test]
fn a_codex_command_succeeds_only_where_its_transcript_says_so() {
    let project = Project::new();
    let (transcript, mut lines) = (project.path("rollout.jsonl"), String::new());
    let mut record = |payload: Value| {
        lines += &format!("{}\n", json!({ "payload": payload }));
        std::fs::write(&transcript, &lines).unwrap();
    };
    let call = |id| json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": id});
    let output =
        |id, header| json!({"call_id": id, "output": format!("Wall time: 1\n{header}\nOutput:\nhi")});
    for id in ["good", "bad", "polled", "nested", "lost", "unlisted"] {
        if !["nested", "unlisted"].contains(&id) {
            record(json!({"type": "function_call", "call_id": id, "arguments": "{}"}));
        }
        send(&project, "codex", "PreToolUse", call(id));
        if id == "nested" {
            record(json!({"item": {"type": "CommandExecution", "id": id, "exit_code": 0}}));
        }
        let returned = json!({"tool_response": "Exit code: 0\n", "transcript_path": transcript});
        send(&project, "codex", "PostToolUse", merged(call(id), returned));
    }
    record(output("good", "Process exited with code 0"));
    record(output("bad", "Process exited with code 2"));
    record(output("polled", "Process running with session ID 7"));
    record(json!({"call_id": "poll", "arguments": r#"{"session_id": 7}"#}));
    record(json!({"type": "reasoning", "text": "long ".repeat(20_000)}));
    record(output("poll", "Process exited with code 0"));
    send(&project, "codex", "PreToolUse", call("alone"));
    send(&project, "codex", "PostToolUse", merged(call("alone"), json!({"tool_response": "hi"})));
    send(&project, "codex", "Stop", json!({}));
    assert_eq!(
        failures(&project, "codex/s"),
        json!({"good": false, "bad": true, "polled": false, "nested": false, "lost": null, "unlisted": null, "alone": null})
    );
    assert!(events(&project, "codex/s").iter().any(|event| event["output"] == "Exit code: 0\n"));
}

#[test]
fn a_command_that_was_cut_short_or_left_running_has_not_succeeded() {
    let project = Project::new();
    for (id, printed) in [
        ("quotes", "Output: log\nExit Code: 1\nend of log\nProcess Group PGID: 4"),
        ("killed", "Output: (empty)\nSignal: 9\nProcess Group PGID: 4"),
        ("late", "Command was automatically cancelled because it exceeded the timeout of 5.0 minutes"),
        ("stopped", "Command was cancelled by user before it could complete."),
        ("background", "Command moved to background (PID: 4). Output hidden."),
    ] {
        let call = json!({"tool_name": "run_shell_command", "tool_input": {}, "tool_use_id": id});
        send(&project, "gemini", "BeforeTool", call.clone());
        send(
            &project,
            "gemini",
            "AfterTool",
            merged(call, json!({"tool_response": {"llmContent": printed}})),
        );
    }
    send(&project, "gemini", "SessionEnd", json!({}));
    assert_eq!(
        failures(&project, "gemini/s"),
        json!({"quotes": false, "killed": true, "late": true, "stopped": true})
    );

    let agent = Agent::new(&project, "s");
    agent.call(1, "Bash", json!({"command": "make test", "run_in_background": true}));
    agent.send(
        "PostToolUse",
        json!({"tool_use_id": "1", "tool_response": {"stdout": "", "backgroundTaskId": "b"}}),
    );
    assert_eq!(agent.end().len(), 1);
}

#[test]
fn an_agent_that_the_user_stopped_is_not_sent_back() {
    let project = project_with(&["done-file"]);
    send(&project, "cursor", "beforeSubmitPrompt", json!({"prompt": "Work."}));
    assert_eq!(send(&project, "cursor", "stop", json!({"status": "aborted"})), json!({}));
    assert!(send(&project, "cursor", "stop", json!({"status": "completed"}))["followup_message"].is_string());
}

#[test]
fn the_shells_of_claude_code_are_the_proposers() {
    let project = Project::new();
    project.write("env", "export MINE=1");
    let mut hook = command(&project, &["hook", "claude-code"]);
    hook.env("CLAUDE_ENV_FILE", project.path("env"));
    finish(start(hook, json!({"session_id": "s", "hook_event_name": "SessionStart"}).to_string())).exits(0);
    assert_eq!(
        std::fs::read_to_string(project.path("env")).unwrap(),
        "export MINE=1\nexport SPRAG_ROLE=proposer\n"
    );
}
