//! What one host does unlike the others.

use serde_json::{Value, json};

use super::stand_in::{Client, Heard, Session};
use crate::live::agent::{Agent, command, finish, merged, project_with, start};
use crate::support::Project;

fn calls(events: &[Value]) -> Vec<&str> {
    events.iter().filter_map(|event| event["tool"].as_str()).collect()
}

#[test]
fn claude_code_is_not_sent_back_while_its_subagents_run() {
    let project = project_with(&["done-file"]);
    let agent = Agent::new(&project, "s");
    agent.prompt("Work.");
    let stop_with =
        |kind| agent.send("Stop", json!({"background_tasks": [{"type": kind, "status": "running"}]}));
    assert_eq!(stop_with("subagent"), json!({}));
    assert_eq!(stop_with("shell")["decision"], "block");
}

#[test]
fn a_status_that_claude_code_excuses_is_a_failure() {
    let project = Project::new();
    let agent = Agent::new(&project, "s");
    agent.call(1, "Bash", json!({"command": "diff a b"}));
    let response = json!({"stdout": "1c1", "returnCodeInterpretation": "Files differ"});
    agent.send("PostToolUse", json!({"tool_use_id": "1", "tool_response": response}));
    assert_eq!(agent.end()[1]["failed"], true);
}

#[test]
fn a_refusal_that_no_hook_reports_is_read_from_the_transcript() {
    let project = project_with(&["as-told"]);
    let refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nuse pnpm";
    let result = |id| json!({"message": {"content": [{"type": "tool_result", "tool_use_id": id, "content": refusal}]}});
    project.write("transcript", format!("{}\n{}\n", result("refused"), result("asked")));
    let named = |fields| merged(json!({"transcript_path": project.path("transcript")}), fields);
    for (session, event, fields) in [
        ("ended", "UserPromptSubmit", json!({"prompt": "Not that."})),
        ("went-on", "PostToolUse", json!({"tool_use_id": "next", "tool_response": "ok"})),
    ] {
        let agent = Agent::new(&project, session);
        agent.call("asked", "act", json!({"do": "ask"}));
        for id in ["refused", "next"] {
            agent.call(id, "Bash", json!({"command": "npm install"}));
        }
        let told = &agent.send(event, named(fields))["hookSpecificOutput"];
        assert!(
            told["hookEventName"] == event && told["additionalContext"].to_string().contains("sprag forbid")
        );
        // A result for the call that Sprag asked about would mean that the user had approved it.
        let hinted: Vec<_> = agent.end().into_iter().filter(|event| event["hint"] == "refused").collect();
        assert_eq!(
            (hinted.len(), &hinted[0]["id"], &hinted[0]["output"]),
            (1, &json!("refused"), &json!(refusal))
        );
    }
}

#[test]
fn a_codex_command_of_unknown_status_is_no_repeated_failure() {
    let project = Project::new();
    project.run(&["promote", "--starter", "repeated-failure", "--reason", "a test"]).exits(0);
    for (client, is_stopped) in [(Client::Codex, false), (Client::ClaudeCode, true)] {
        let mut session = Session::new(&project, client);
        let mut attempt = || (session.shell("pytest") != Heard::default(), session.exit(1)).0;
        assert_eq!([(); 5].map(|()| attempt()).contains(&true), is_stopped, "{client:?}");
    }
}

#[test]
fn a_cursor_subagent_works_within_its_parents_episode() {
    let project = Project::new();
    let mut parent = Session::new(&project, Client::Cursor);
    let mut others = ["other", "child", "late"].map(|id| {
        let mut session = Session::installed(&project, Client::Cursor);
        session.id = id.to_owned();
        session
    });
    parent.prompt("Work.");
    others[0].prompt("Other work.");
    parent.call("Task", json!({"prompt": "Help."}));
    for session in &mut others {
        session.call(&session.id.clone(), json!({}));
        session.stop();
    }
    parent.send("afterAgentResponse", json!({"text": "All done."}));
    parent.stop();
    assert_eq!(calls(&parent.events()), ["Task", "child"]);
    assert_eq!(parent.events().last().unwrap()["text"], "All done.");
    assert_eq!([&others[0], &others[2]].map(|session| calls(&session.events()).concat()), ["other", "late"]);
}

#[test]
fn an_opencode_subagent_works_within_its_parents_episode() {
    let project = Project::new();
    let mut session = Session::new(&project, Client::Opencode);
    session.prompt("Work.");
    let call = json!({"sessionID": format!("child-of-{}", session.id), "tool": "glob", "callID": "1"});
    session.plugin("tool.execute.before", call, json!({"args": {}}));
    session.stop();
    assert_eq!(calls(&session.events()), ["glob"]);
}

#[test]
fn copilot_is_known_in_the_hooks_of_claude_code_and_counts_once() {
    let project = Project::new();
    let through_claude = |session: &str, event: &str| {
        let payload = json!({
            "hook_event_name": event, "session_id": session, "timestamp": "2026-09-03T08:26:09Z", "cwd": project.path(""),
            "tool_name": "Bash", "tool_input": {"command": "ls"},
            "tool_result": {"result_type": "success", "text_result_for_llm": "a\n<exited with exit code 0>"},
        });
        finish(start(command(&project, &["hook", "claude-code"]), payload.to_string())).exits(0);
    };
    ["PreToolUse", "PostToolUse", "Stop"].into_iter().for_each(|event| through_claude("alone", event));
    let events = project.json(&["show", "copilot/alone"], 0)["events"].take();
    assert_eq!(
        (&events[0]["tool"], &events[1]["output"]),
        (&json!("bash"), &json!("a\n<exited with exit code 0>"))
    );

    let mut session = Session::new(&project, Client::CopilotCli);
    session.prompt("List.");
    through_claude(&session.id, "PreToolUse");
    session.shell("ls");
    session.stop();
    assert_eq!(calls(&session.events()), ["bash"]);
}

#[test]
fn codex_ends_a_session_from_a_process_of_its_own() {
    let project = Project::new();
    let mut session = Session::new(&project, Client::Codex);
    session.shell("ls");
    assert_eq!(session.send("SessionEnd", json!({})), Heard::default());
    assert_eq!(calls(&session.events()), ["Bash"]);
}
