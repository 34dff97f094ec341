//! Hooks that are installed and still do not run.

use serde_json::json;

use super::stand_in::{Client, Session};
use crate::support::{Project, beside};

#[test]
fn a_setting_that_switches_hooks_off_is_a_problem() {
    for (host, file, setting) in [
        ("claude-code", "../.claude/settings.json", r#"{"disableAllHooks": true}"#),
        ("codex", "../.codex/config.toml", "[features]\nhooks = false\n"),
        ("gemini", "../.gemini/settings.json", "{\"hooksConfig\": {\"enabled\": false}} // off"),
        ("gemini", "../.gemini/settings.json", r#"{"hooksConfig": {"disabled": ["sprag"]}}"#),
        ("copilot", ".github/copilot/settings.json", r#"{"disableAllHooks": true}"#),
        ("copilot", ".vscode/settings.json", r#"{"chat.useHooks": false,}"#),
    ] {
        let project = Project::new();
        project.run(&["install", host]).exits(0);
        project.run(&["doctor"]).exits(0).says("installed, enforcing");
        let said = project.write(file, setting).run(&["doctor"]).exits(1);
        said.says("switched off").says(file.trim_start_matches("..")).says("no hook blocks anything");
    }
}

#[test]
fn what_a_host_does_without_a_hook_is_said() {
    let project = Project::new();
    for (host, gap) in [("codex", "already running"), ("gemini", "ACP")] {
        assert!(!project.run(&["doctor"]).stdout.contains(gap));
        project.run(&["install", host]).exits(0);
        project.run(&["doctor"]).exits(0).says(gap);
    }
}

#[test]
fn codex_gets_its_hooks_in_the_main_checkout() {
    let project = Project::new();
    let script = "git init -q && git add . && git -c user.name=t -c user.email=t@example.org commit -qm t && git worktree add -q ../tree";
    assert!(beside(&project, "sh").args(["-c", script]).status().unwrap().success());
    let in_tree = |arguments: &[&str]| {
        let output = project.command(arguments).current_dir(project.path("../tree")).output().unwrap();
        crate::support::Finished::from(output)
    };
    in_tree(&["install", "codex"]).exits(0).says("main checkout");
    assert!(
        project.path(".codex/hooks.json").exists() && !project.path("../tree/.codex/hooks.json").exists()
    );
    in_tree(&["doctor"]).exits(0).says("installed, enforcing");
    std::fs::remove_dir(project.path("../tree/.codex")).unwrap();
    in_tree(&["doctor"]).exits(1).says("no hooks in this work tree");
}

#[test]
fn a_codex_session_in_code_mode_that_no_hook_saw_is_a_problem() {
    let project = Project::new();
    let mut session = Session::new(&project, Client::Codex);
    let script = r#"await tools.exec_command({cmd: "ls"})"#;
    let records = [
        ("session_meta", json!({"id": session.id, "cwd": project.path("")})),
        (
            "response_item",
            json!({"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": script}),
        ),
        (
            "response_item",
            json!({"type": "custom_tool_call_output", "call_id": "c", "output": "Script completed"}),
        ),
    ];
    let lines = records.map(|(kind, payload)| format!("{}\n", json!({"type": kind, "payload": payload})));
    project.write("../.codex/sessions/2026/09/03/rollout-1.jsonl", lines.concat());
    project.run(&["doctor"]).exits(1).says("never judged");
    session.shell("ls");
    project.run(&["doctor"]).exits(0);
}
