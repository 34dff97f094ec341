//! `install`, `uninstall` and `doctor`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::agent::{Agent, command, finish, project_with, start, verdict};
use super::recording::transcript;
use crate::support::{Finished, Project};

const FILES: [(&str, &str); 4] = [
    ("claude-code", ".claude/settings.local.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("cursor", ".cursor/hooks.json"),
];

fn read(project: &Project, file: &str) -> String {
    fs::read_to_string(project.path(file)).unwrap()
}

fn doctor(project: &Project) -> Finished {
    command(project, &["doctor"]).output().unwrap().into()
}

#[test]
fn installing_can_be_repeated_and_undone_and_keeps_the_rest() {
    let project = Project::new();
    for (host, file) in FILES {
        let own = "{\r\n    \"zebra\": 1.50,\r\n    \"version\": 1,\r\n    \"apple\": [ ]\r\n}\r\n";
        project.write(file, own);
        project.run(&["install", host, "--dry-run"]).exits(0).says("+  \"hooks\"");
        assert_eq!(read(&project, file), own);
        project.run(&["install", host, "--shadow"]).exits(0).says("--shadow");
        project.run(&["install", host]).exits(0);
        assert!(
            read(&project, file).starts_with(&own[..own.len() - 6])
                && !read(&project, file).contains("--shadow")
        );
        assert_eq!(project.json(&["install", host], 0)["changed"], false);

        let mut settings: Value = serde_json::from_str(&read(&project, file)).unwrap();
        let (event, entries) = settings["hooks"].as_object_mut().unwrap().iter_mut().next().unwrap();
        let (event, mine) = (event.clone(), json!({"hooks": [{"type": "command", "command": "mine hook"}]}));
        entries.as_array_mut().unwrap().push(mine.clone());
        project.write(file, format!("\u{feff}{settings}"));
        project.run(&["uninstall", host]).exits(0);
        assert_eq!(
            serde_json::from_str::<Value>(&read(&project, file)).unwrap()["hooks"],
            json!({event: [mine]})
        );
        assert_eq!(project.json(&["uninstall", host], 0)["changed"], false);

        project.write(file, own).run(&["install", host]).exits(0);
        project.run(&["uninstall", host]).exits(0);
        assert!(host == "cursor" || read(&project, file) == own);

        // Only Gemini CLI allows comments.
        project
            .write(file, "{ // mine\n}")
            .run(&["install", host])
            .exits((host != "gemini").into())
            .says(file);
        assert!(read(&project, file).starts_with("{ // mine\n"));
    }
}

#[test]
fn the_installed_command_judges_from_any_folder() {
    let project = project_with(&["as-told"]);
    project.run(&["install", "claude-code"]).exits(0);
    let settings: Value = serde_json::from_str(&read(&project, FILES[0].1)).unwrap();
    let command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let shell = |line: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).env_clear().current_dir(project.home());
        shell.env("HOME", project.home()).env("SPRAG_CACHE", crate::support::cache());
        shell
    };
    let payload = json!({"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "act", "tool_input": {"do": "ask"}});
    assert_eq!(
        verdict(&finish(start(shell(command), payload.to_string())).json()),
        ("ask", "as-told: Sure?")
    );
    let as_cursor_runs_it = shell(&format!("{command} <<'END'\n{payload}\nEND")).output().unwrap();
    assert_eq!(verdict(&Finished::from(as_cursor_runs_it).json()).0, "ask");
}

#[test]
fn a_program_that_is_gone_blocks_calls_and_no_stop() {
    let project = Project::new();
    let events = [["PreToolUse", "Stop"], ["PreToolUse", "Stop"], ["BeforeTool", "AfterAgent"]];
    // Gemini CLI blocks on any status but 0 and 1, and the others on 2 alone.
    for (((host, file), events), of_stop) in FILES.into_iter().zip(events).zip([127, 127, 1]) {
        project.run(&["install", host]).exits(0);
        let moved = read(&project, file).replace(crate::support::SPRAG, "/gone/sprag");
        let settings: Value = serde_json::from_str(&moved).unwrap();
        for (event, status) in events.into_iter().zip([2, of_stop]) {
            let command = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
            let output = Command::new("sh").args(["-c", command]).output().unwrap();
            Finished::from(output).exits(status).says("/gone/sprag");
        }
    }
}

#[test]
fn doctor_notices_a_call_that_the_hook_never_saw() {
    let project = Project::new();
    doctor(&project).exits(0).says("no hook blocks anything");
    project.run(&["install", "claude-code"]).exits(0);
    doctor(&project).exits(0).says("no event has arrived yet").says("hooks only");

    let agent = Agent::new(&project, "s");
    agent.call(1, "Bash", json!({"command": "ls"}));
    let file = "../.claude/projects/p/s.jsonl";
    project.write(file, transcript(&project, "s", None, "1"));
    doctor(&project).exits(0).says("last event: PreToolUse").says(" ms");
    agent.end();
    project.write(file, transcript(&project, "s", None, "1") + &transcript(&project, "s", None, "2"));
    doctor(&project).exits(1).says("claude-code/s has 1 call that Sprag never judged");
}
