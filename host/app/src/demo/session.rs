//! A scripted agent's session. The agent is no model, but its files, its commands and the hook that it asks
//! are real. It speaks to the hook in Claude Code's format.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

pub struct Session<'a> {
    folder: &'a Path,
    pub name: String,
    calls: u32,
}

impl<'a> Session<'a> {
    pub fn new(folder: &'a Path, name: String) -> Self {
        Self { folder, name, calls: 0 }
    }

    /// Asks whether `command` may run, and returns the reason if it may not.
    pub fn ask(&mut self, command: &str) -> Result<Option<String>> {
        self.calls += 1;
        let id = self.calls.to_string();
        let call = json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": id });
        let reply = self.tell("PreToolUse", call)?;
        Ok(reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().map(str::to_owned))
    }

    /// Runs `command` unless it is denied, and then returns the reason.
    pub fn bash(&mut self, command: &str) -> Result<Option<String>> {
        self.ask(command)?.map_or_else(|| self.run(command).map(|_| None), |reason| Ok(Some(reason)))
    }

    /// Runs the command that was last asked about, with `sprag` as this program, and returns what it printed.
    pub fn run(&self, command: &str) -> Result<String> {
        let (mut shell, id) = (super::in_store(Command::new("sh"), self.folder)?, self.calls.to_string());
        shell.args(["-c", &format!("sprag() {{ \"$0\" \"$@\"; }}; {command}")]).arg(std::env::current_exe()?);
        let output = shell.env("SPRAG_ROLE", "proposer").output()?;
        let (event, field) = if output.status.success() {
            ("PostToolUse", "tool_response")
        } else {
            ("PostToolUseFailure", "error")
        };
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        self.tell(event, json!({ "tool_use_id": id, field: printed })).map(|_| printed)
    }

    pub fn tell(&self, event: &str, mut payload: Value) -> Result<Value> {
        (payload["hook_event_name"], payload["session_id"], payload["cwd"]) =
            (event.into(), self.name.as_str().into(), self.folder.to_string_lossy().into());
        let mut hook = super::command(self.folder)?;
        let mut hook =
            hook.args(["hook", "claude-code"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        hook.stdin.take().context("the hook has no input")?.write_all(payload.to_string().as_bytes())?;
        serde_json::from_slice(&hook.wait_with_output()?.stdout).context("the hook gave no reply")
    }
}
