//! A live checker sees the real tree, wherever the agent works.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{any_file_holds, check, enforce, is_sent_back};
use crate::live::agent::{Agent, command, finish, merged, project_with, start, verdict};
use crate::support::{Finished, Project};

fn git(folder: &Path, line: &str) {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=t", "-c", "user.email=t@example.org"])
        .args(line.split(' '))
        .current_dir(folder);
    Finished::from(git.env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap()).exits(0);
}

/// Sends an event of a session whose project is `root`, from the working directory `cwd`.
fn send(project: &Project, [root, cwd]: [&Path; 2], event: &str, fields: Value) -> Value {
    let mut hook = command(project, &["hook", "claude-code"]);
    hook.current_dir(cwd).env("CLAUDE_PROJECT_DIR", root);
    let common = json!({"session_id": "s", "cwd": cwd, "hook_event_name": event});
    finish(start(hook, merged(common, fields).to_string())).exits(0).json()
}

/// Whether the agent is sent back when it stops in `cwd`.
fn turn(project: &Project, folders: [&Path; 2]) -> bool {
    send(project, folders, "UserPromptSubmit", json!({"prompt": "Go on."}));
    is_sent_back(&send(project, folders, "Stop", json!({})))
}

#[test]
fn a_checker_sees_ignored_files_and_only_those_that_it_read_are_stored() {
    let project = Project::new();
    git(project.home(), "init -q .");
    std::fs::write(project.home().join(".gitignore"), "dist/\n.env\n").unwrap();
    git(&project.path(""), "init -q vendored");
    project
        .write("dist/index.html", "built page")
        .write("dist/other", "not asked for")
        .write(".env", "MODE=kept-out");
    project.write("a.py", "x = 1").write("notes", "a tracked note");
    let walks = "all('pdb' not in p.read_text() for p in Path('.').rglob('*.py'))";
    enforce(&project, "built", &check(&format!("Path('dist/index.html').read_text() and {walks}")));
    let agent = Agent::new(&project, "s");
    agent.prompt("Build it.");
    assert_eq!(agent.stop(), json!({}));
    let stored = ["built page", "a tracked note", "not asked for", "kept-out"];
    assert_eq!(stored.map(|text| any_file_holds(&project.store(), text)), [true, true, false, false]);
    assert_eq!(project.json(&["why", &agent.episode()], 0)["checkers"][0]["score"], 1.0);

    project.write("dist/hidden.py", "import pdb");
    agent.prompt("Again.");
    assert!(is_sent_back(&agent.stop()));
}

#[test]
fn a_native_checker_sees_the_real_tree_and_changes_nothing() {
    let project = Project::new();
    project.run(&["config", "set", "native_checkers", "true"]).exits(0);
    git(&project.path(""), "init -q .");
    project.write(".gitignore", "dist/\n.env\n").write("dist/page", "built").write(".env", "MODE=kept-out");
    let script = project.home().join("built.sh");
    std::fs::write(&script, "test -f .git/HEAD && grep -q built dist/page && rm -r dist").unwrap();
    project.run(&["promote", script.to_str().unwrap(), "--reason", "a test"]).exits(0);
    let agent = Agent::new(&project, "s");
    agent.prompt("Build it.");
    assert_eq!(agent.stop(), json!({}));
    assert!(project.path("dist/page").exists() && !any_file_holds(&project.store(), "kept-out"));
    assert_eq!(project.json(&["why", &agent.episode()], 0)["checkers"][0]["score"], 1.0);
    project.write("dist/page", "broken");
    agent.prompt("Again.");
    assert!(is_sent_back(&agent.stop()));
}

#[test]
fn in_a_large_tree_only_what_was_asked_for_or_written_is_stored() {
    let project = project_with(&["done-file"]);
    (0..5_001).for_each(|number| _ = project.write(&format!("A/{number}"), ""));
    project.write("A/0", "one among thousands").write("DONE", "the one that counts");
    project.write("A/1", "the agent's work").write(".gitignore", "/A/2").write("A/2", "ignored output");
    let agent = Agent::new(&project, "s");
    agent.call(1, "Bash", json!({"command": "make > A/1 2> A/2"}));
    assert_eq!(agent.stop(), json!({}));
    let stored = ["the one that counts", "the agent's work", "one among thousands", "ignored output"]
        .map(|text| any_file_holds(&project.store(), text));
    assert_eq!(stored, [true, true, false, false]);
}

#[test]
fn the_workspace_follows_the_agent_into_a_work_tree_and_back() {
    let project = project_with(&["done-file"]);
    let (main, tree) = (project.path("").canonicalize().unwrap(), project.home().join("tree"));
    project.write("DONE", "").write("src/a", "");
    ["init -q .", "add -A", "commit -qm first", "worktree add -q ../tree"]
        .iter()
        .for_each(|line| git(&main, line));
    let outside = "any(path.outside for path in call.writes)";
    enforce(&project, "inside", &super::rule("Write", outside, "'Stay inside.'"));
    let may_write = |cwd: &Path, file: &Path| {
        let call = json!({"tool_name": "Write", "tool_input": {"file_path": file}, "tool_use_id": "1"});
        verdict(&send(&project, [&main, cwd], "PreToolUse", call)).0 == "allow"
    };
    assert!(!turn(&project, [&main, &main]));
    let files = [tree.join("b"), main.join("b"), tree.join("sprag.toml")];
    assert_eq!(files.map(|file| may_write(&tree.join("src"), &file)), [true, false, false]);
    std::fs::remove_file(tree.join("DONE")).unwrap();
    assert!(turn(&project, [&main, &tree.join("src")]));
    assert!(turn(&project, [&main, project.home()]), "a folder outside the repository changes nothing");
    assert!(!turn(&project, [&main, &main]));
    let replayed = project.json(&["why", "claude-code/s"], 0)["calls"].take();
    assert_eq!(
        replayed.as_array().unwrap().iter().find(|call| call["verdict"] == "deny").unwrap()["call"],
        2
    );
}

#[test]
fn the_workspace_follows_a_renamed_folder() {
    let project = project_with(&["done-file"]);
    let (old, new) = (project.home().join("project"), project.home().join("renamed"));
    project.write("DONE", "");
    assert!(!turn(&project, [&old, &old]));
    send(&project, [&old, &old], "SessionEnd", json!({}));
    std::fs::rename(&old, &new).unwrap();
    assert!(!turn(&project, [&new, &new]));
    std::fs::remove_file(new.join("DONE")).unwrap();
    assert!(turn(&project, [&new, &new]));
}

#[test]
fn what_the_agent_cannot_mend_goes_to_the_user() {
    let project = project_with(&["done-file"]);
    Finished::from(Command::new("mkfifo").arg(project.path("DONE")).output().unwrap()).exits(0);
    let agent = Agent::new(&project, "s");
    agent.prompt("Work.");
    let reply = agent.stop();
    assert!(!is_sent_back(&reply), "{reply}");
    assert!(reply["systemMessage"].as_str().unwrap().contains("`done-file` gave no verdict"), "{reply}");
}

#[test]
fn a_fault_goes_to_the_agent_once_unless_the_checker_has_scored_its_work() {
    let project = Project::new();
    project.run(&["config", "set", "native_checkers", "true"]).exits(0);
    project.write("works.sh", "sh solution.sh").run(&["promote", "works.sh", "--reason", "a test"]).exits(0);
    let agent = Agent::new(&project, "s");
    let stop_with = |code: &str| {
        project.write("solution.sh", code);
        agent.prompt("Work.");
        let reply = agent.stop();
        (is_sent_back(&reply), reply["systemMessage"].to_string().contains("no_such_program"))
    };
    let broken = "no_such_program";
    let expected = [(true, false), (false, true), (false, true), (false, false)];
    assert_eq!([broken, broken, broken, ""].map(stop_with), expected);
    // Now to crash the checker is no quicker way out than to fail it.
    let expected = [(true, false), (true, false), (true, false), (false, true)];
    assert_eq!([broken; 4].map(stop_with), expected);
}
