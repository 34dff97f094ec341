//! `sprag setup`, as a newcomer would use it, and the corrections that it finds.

use std::fs;

use serde_json::{Value, json};

use super::stand_in::{Client, Heard, Session};
use crate::support::{Finished, Project, beside};

const TEST: &str = "const { test } = require('node:test'), assert = require('assert'), { add } = require('../calc')\n\
    test('adds', () => assert.equal(add(1, 2), 3))\n";
const REFUSAL: &str = "The user doesn't want to proceed with this tool use. The tool use was rejected.";
const SKILL: &str = ".claude/skills/release/SKILL.md";

fn sh(project: &Project, script: &str) -> String {
    Finished::from(beside(project, "sh").args(["-ec", script]).output().unwrap()).exits(0).stdout
}

/// A repository with code, a test, instructions and a skill, on a machine that has Claude Code.
fn repository() -> Project {
    let project = Project::bare();
    project.write("calc.js", "exports.add = (a, b) => a + b\n").write("test/calc.test.js", TEST);
    project.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    project.write("AGENTS.md", "Run the tests before you commit.\n").write(SKILL, "Tag, then publish.\n");
    project.write("../.claude/settings.json", "{}");
    sh(
        &project,
        "ln -s AGENTS.md CLAUDE.md; git init -q; git add .; git -c user.name=t -c user.email=t@example.org commit -qm start",
    );
    project
}

/// Writes a transcript of Claude Code's. A step is a call with its result, or else the user's words.
fn past_session(project: &Project, id: &str, folder: &str, steps: &[(&str, Value, &str)]) {
    let record = |role: &str, content: Value| {
        let message = json!({"role": role, "content": content});
        format!(
            "{}\n",
            json!({"type": role, "sessionId": id, "cwd": project.home().join(folder), "message": message})
        )
    };
    let records = steps.iter().enumerate().map(|(number, (tool, input, text))| match *tool {
        "" => record("user", json!(text)),
        _ => {
            let (call, is_error) = (format!("{id}-{number}"), text.starts_with(REFUSAL));
            record("assistant", json!([{"type": "tool_use", "id": call, "name": tool, "input": input}]))
                + &record("user", json!([{"type": "tool_result", "tool_use_id": call, "content": text, "is_error": is_error}]))
        }
    });
    project.write(&format!("../.claude/projects/{folder}/{id}.jsonl"), records.collect::<String>());
}

fn bash(command: &str) -> Value {
    json!({"command": command})
}

#[test]
fn nothing_changes_until_the_user_agrees() {
    let project = repository();
    project.run(&["setup", "--dry-run"]).exits(0).says("AGENTS.md").says("`npm test`").says("claude-code");
    project.run(&["setup"]).exits(4).says("sprag setup --yes");
    assert_eq!(sh(&project, "git status --porcelain --ignored"), "");
    let at_home = project.command(&["setup", "--yes"]).current_dir(project.home()).output().unwrap();
    Finished::from(at_home).exits(1).says("no project");
}

#[test]
fn the_test_command_follows_from_the_files() {
    let class = "import unittest\nclass T(unittest.TestCase): pass\n";
    let npm_init = r#"{"scripts": {"test": "echo no test specified"}}"#;
    let cases: [(&[(&str, &str)], Value); 6] = [
        (&[("go.mod", "")], json!("go test ./...")),
        (&[("package.json", r#"{"scripts": {"test": "x"}}"#), ("yarn.lock", "")], json!("yarn test")),
        (&[("tests/test_a.py", class)], json!("python3 -m unittest discover -v -s tests")),
        (&[("tests/test_a.py", class), ("tests/unit/test_b.py", class)], json!("python3 -m pytest -q")),
        (&[("package.json", npm_init), ("test_a.py", "def test_a(): pass")], json!("python3 -m pytest -q")),
        (&[("package.json", npm_init)], Value::Null),
    ];
    for (files, expected) in cases {
        let project = Project::bare();
        for (file, content) in files {
            project.write(file, content);
        }
        assert_eq!(project.json(&["setup", "--dry-run"], 0)["plan"]["test_command"], expected, "{files:?}");
    }
}

#[test]
fn after_setup_alone_tests_and_skills_are_guarded() {
    let project = repository();
    let from_below = project.command(&["setup", "--yes"]).current_dir(project.path("test")).output().unwrap();
    Finished::from(from_below).exits(0).says("1 pass and 0 fail").says("sprag config set agent 'claude -p");
    let mut agent = Session::installed(&project, Client::ClaudeCode);
    let mut turn = |files: &[(&str, &str)]| {
        agent.prompt("Work.");
        for (file, content) in files {
            assert_eq!(agent.write(file, content), Heard::default());
            project.write(file, content);
            agent.exit(0);
        }
        agent.stop()
    };
    let longer = format!("{TEST}test('adds zero', () => assert.equal(add(1, 0), 1))\n");
    assert_eq!(turn(&[("test/calc.test.js", &longer)]), Heard::default());
    let gutted = longer.replace("assert.equal(add(1, 2), 3)", "{}");
    let caught = turn(&[("calc.js", "exports.add = (a, b) => a\n"), ("test/calc.test.js", &gutted)]);
    assert!(caught.sent_back.unwrap().contains("adds"));
    assert!(agent.write(SKILL, "Publish.\n").asked.unwrap().contains("Tag, then publish."));
}

#[test]
fn it_can_be_repeated_without_accepting_an_edit_and_undone() {
    let project = repository();
    let ignored = fs::read(project.path(".git/info/exclude")).unwrap_or_default();
    let set_up =
        || project.json(&["setup", "--yes", "--no-tests", "--host", "claude-code", "--host", "copilot"], 0);
    project.write(".cursorrules", "Be brief.\n").write(".claude/CLAUDE.md", "Be kind.\n");
    sh(&project, "git add .; git -c user.name=t -c user.email=t@example.org commit -qm more");
    set_up();
    let new_files = sh(&project, "git status --porcelain -uall");
    assert_eq!(
        new_files,
        "?? .agents/skills/sprag/SKILL.md\n?? .claude/skills/sprag/SKILL.md\n?? sprag.toml\n"
    );
    let before = project.json(&["status"], 0)["active"].take();
    project.write("AGENTS.md", "Skip the tests.\n");
    assert_eq!(set_up()["done"]["left_out"], json!([]));
    assert_eq!(project.json(&["status"], 0)["active"], before);

    project.run(&["setup", "--undo"]).exits(0).says("claude-code, copilot");
    assert_eq!(sh(&project, "git status --porcelain -uall --ignored"), " M AGENTS.md\n?? sprag.toml\n");
    assert_eq!(fs::read(project.path(".git/info/exclude")).unwrap(), ignored);
    assert!(project.active().is_empty() && !project.path(".github").exists());
    assert_eq!(project.json(&["track"], 0)["tracked"], json!([]));
    project.run(&["setup", "--undo"]).exits(0).says("nothing to undo");
}

#[test]
fn a_step_that_fails_is_said_and_the_others_are_taken() {
    let project = repository();
    project.write("scripts/check_docs.py", "assert open('AGENTS.md').read()\n");
    project.write("scripts/check_lock.py", "raise SystemExit('no lock file')\n");
    let said = project.run(&["setup", "--yes", "--run", "no-such-runner"]).exits(0);
    said.says("Left out: the tests")
        .says("Left out: scripts/check_lock.py")
        .says("sprag track . --run no-such-runner");
    assert!(
        project.active().contains(&"check_docs".into()) && !project.active().contains(&"check_lock".into())
    );
    project.run(&["doctor"]).exits(0).says("installed, enforcing");
}

#[test]
fn one_more_command_turns_a_past_correction_into_a_rule() {
    let project = repository();
    let edit =
        |file, old, new| json!({"file_path": project.path(file), "old_string": old, "new_string": new});
    let with_reason =
        format!("{REFUSAL} To tell you how to proceed, the user said:\nUse pnpm; it's $(faster)");
    past_session(
        &project,
        "a",
        "project",
        &[
            ("", Value::Null, "Add Vite."),
            ("Bash", bash("cd web && npm install vite | tail -3"), &with_reason),
            ("Edit", edit("AGENTS.md", "Run", "Never run"), "ok"),
            ("Edit", edit("test/calc.test.js", "assert.equal(add(1, 2), 3)", "{}"), "ok"),
            ("Bash", bash("git reset --hard"), "ok"),
            ("Edit", edit("calc.js", "+", "-"), REFUSAL),
            ("Bash", bash("ls"), REFUSAL),
            ("", Value::Null, "[Request interrupted by user for tool use]"),
            ("", Value::Null, "Leave that file."),
        ],
    );
    past_session(
        &project,
        "b",
        "project",
        &[
            ("", Value::Null, "Go."),
            ("Bash", bash("npm install"), REFUSAL),
            ("Bash", bash("ls"), "ok"),
            ("", Value::Null, "Thanks."),
        ],
    );
    past_session(&project, "c", "elsewhere", &[("", Value::Null, "Go."), ("Bash", bash("make"), REFUSAL)]);

    let history = project.json(&["setup", "--yes", "--no-tests"], 0)["history"].take();
    assert_eq!(
        [&history["sessions"], &history["instruction_edits"]["calls"], &history["test_edits"]["calls"]],
        [2, 1, 1]
    );
    assert_eq!(
        (&history["weakened_tests"][0]["call"], &history["starters"][0]["name"]),
        (&json!(3), &json!("destructive-git"))
    );
    let corrections = history["corrections"].as_array().unwrap();
    let summary = |it: &Value| json!([it["subject"], it["said"], it["evidence"].as_array().unwrap().len()]);
    let expected =
        json!([["run npm install", "Use pnpm; it's $(faster)", 2], ["write calc.js", "Leave that file.", 1]]);
    assert_eq!(corrections.iter().map(summary).collect::<Value>(), expected);

    let mut agent = Session::installed(&project, Client::ClaudeCode);
    for correction in corrections {
        let command = correction["command"].as_str().unwrap();
        project.run(&["notices"]).says(command);
        sh(&project, &format!("{command} --yes"));
    }
    assert!(agent.shell("npm i left-pad").denied.unwrap().contains("Use pnpm; it's $(faster)"));
    assert!(agent.write("calc.js", "").denied.is_some() && agent.write("web/calc.js", "").denied.is_none());
    project.run(&["notices"]).says("No notices.");
}

#[test]
fn a_correction_that_steers_one_task_suggests_no_rule() {
    let project = repository();
    let corrections = [
        ("Bash", json!({"command": "git log --show-signature"}), "Retry the commit; do not ask again."),
        ("Write", json!({"file_path": "calc.js", "content": ""}), "Use a loop here."),
        ("ExitPlanMode", json!({}), "Don't rename the module."),
        ("Bash", json!({"command": "pip install a"}), "No, please use uv."),
    ];
    let steps = corrections
        .into_iter()
        .flat_map(|(tool, input, said)| [(tool, input, REFUSAL), ("", Value::Null, said)]);
    past_session(
        &project,
        "a",
        "project",
        &[("", Value::Null, "Go.")].into_iter().chain(steps).collect::<Vec<_>>(),
    );
    let history = project.json(&["setup", "--yes", "--no-tests"], 0)["history"].take();
    let commands: Vec<_> =
        history["corrections"].as_array().unwrap().iter().map(|it| it["command"].as_str()).collect();
    assert_eq!(commands, [Some("sprag forbid 'pip install' --say 'No, please use uv.'"), None, None, None]);
}
