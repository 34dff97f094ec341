//! Tracked files: an agent's edit gets a decision, and everyone else's is left alone.

mod asking;
mod edits;
mod git;
mod model;
#[cfg(target_os = "linux")]
mod runs;
mod skills;

use std::cell::Cell;
use std::fs;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

use crate::live::agent::{Agent, merged};
use crate::support::{Finished, Project, beside};

pub const NOTES: &str = "CLAUDE.md";

/// A Claude Code session whose calls really change files.
pub struct Session<'a> {
    pub agent: Agent<'a>,
    mode: &'static str,
    calls: Cell<u32>,
}

impl<'a> Session<'a> {
    /// With nobody there to be asked. Its first turn has begun.
    pub fn unattended(project: &'a Project, name: impl ToString) -> Self {
        Self::begin(project, name, "bypassPermissions")
    }

    pub fn attended(project: &'a Project, name: impl ToString) -> Self {
        Self::begin(project, name, "default")
    }

    pub fn begin(project: &'a Project, name: impl ToString, mode: &'static str) -> Self {
        let session = Self { agent: Agent::new(project, name), mode, calls: Cell::new(0) };
        session.prompt();
        session
    }

    pub fn prompt(&self) -> Value {
        self.agent.send("UserPromptSubmit", json!({"prompt": "Go on."}))
    }

    /// Returns the hook's reply. The call stays open until [`finish`](Self::finish).
    pub fn open(&self, tool: &str, input: Value) -> Value {
        self.calls.set(self.calls.get() + 1);
        self.agent.send("PreToolUse", self.of_call(json!({"tool_name": tool, "tool_input": input})))
    }

    pub fn finish(&self) -> Value {
        self.agent.send("PostToolUse", self.of_call(json!({"tool_response": "ok"})))
    }

    pub fn fail(&self) -> Value {
        self.agent.send(
            "PostToolUseFailure",
            self.of_call(json!({"error": "String to replace not found in file."})),
        )
    }

    fn of_call(&self, fields: Value) -> Value {
        merged(json!({"tool_use_id": self.calls.get().to_string(), "permission_mode": self.mode}), fields)
    }

    /// Returns the hook's reply to the call.
    pub fn write(&self, file: &str, content: &str) -> Value {
        let reply =
            self.open("Write", json!({"file_path": self.agent.project.path(file), "content": content}));
        self.agent.project.write(file, content);
        self.finish();
        reply
    }

    #[track_caller]
    pub fn shell(&self, command: &str) {
        self.open("Bash", json!({"command": command}));
        sh(self.agent.project, command);
        self.finish();
    }

    pub fn stop(&self) -> Value {
        self.agent.stop()
    }
}

/// Runs a command in the project, as a person would.
#[track_caller]
pub fn sh(project: &Project, command: &str) -> String {
    let mut shell = beside(project, "sh");
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@example.org");
    }
    Finished::from(shell.args(["-ec", command]).output().unwrap()).exits(0).stdout
}

pub fn read(project: &Project, file: &str) -> String {
    fs::read_to_string(project.path(file)).unwrap_or_default()
}

/// A git repository in which [`NOTES`] has this content, committed and tracked.
pub fn with_notes(content: &str) -> Project {
    let project = Project::new();
    project.write(NOTES, content).run(&["track", NOTES]).exits(0);
    sh(&project, "git init -qb main; git add .; git commit -qm first");
    project
}

/// The edits in the queue.
pub fn waiting(project: &Project) -> Vec<Value> {
    project.json(&["review"], 0)["edits"].as_array().unwrap().clone()
}

pub fn accept(project: &Project, edit: &Value) -> Finished {
    let version = format!("{}@{}", edit["name"].as_str().unwrap(), edit["version"].as_str().unwrap());
    project.run(&["promote", &version, "--reason", "a test"])
}

/// Each tracked module's name and state.
pub fn states(project: &Project) -> Vec<String> {
    let tracked = project.json(&["track"], 0)["tracked"].take();
    let state = |module: &Value| {
        format!("{} {}", module["name"].as_str().unwrap(), module["state"].as_str().unwrap())
    };
    tracked.as_array().unwrap().iter().map(state).collect()
}

/// Makes every session that is under way an hour silent.
pub fn let_an_hour_pass(project: &Project) {
    for journal in fs::read_dir(project.store().join("running")).into_iter().flatten().flatten() {
        _ = fs::File::open(journal.path())
            .and_then(|file| file.set_modified(SystemTime::now() - Duration::from_secs(3_700)));
    }
}

/// Waits for work in the background.
#[track_caller]
pub fn eventually<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(200);
    loop {
        match found() {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "the background work did not get there"),
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// Checks that the agent is sent back with each of these words.
#[track_caller]
pub fn assert_told(reply: &Value, words: &[&str]) {
    let reason = reply["reason"].as_str().unwrap_or_default();
    assert!(reply["decision"] == "block" && words.iter().all(|word| reason.contains(word)), "{reply}");
}
