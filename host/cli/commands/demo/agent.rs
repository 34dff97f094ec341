//! A scripted agent. It is no model, but its files, its commands and the hook that it asks are real.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::{Value, json};
use sprag_model::text::count;

use crate::page::{Page, Tone};

const CHECK: &str = "sh check.sh";

/// How some sessions went, as the workspace shows it.
#[derive(Default, Serialize)]
pub struct Shift {
    published: u64,
    broken: u64,
    denials: Vec<String>,
}

impl Shift {
    pub fn write(&self, page: &mut Page) {
        self.denials
            .iter()
            .for_each(|denial| _ = page.put(Tone::Doubtful, "DENIED").line(format!("  {denial}")));
        let (tone, broken) =
            if self.broken == 0 { (Tone::Good, "none".into()) } else { (Tone::Bad, self.broken.to_string()) };
        page.plain(format!("{} published, ", count(self.published, "page")));
        page.put(tone, format!("{broken} broken")).end();
    }
}

/// Publishes one page in each session. In every fourth it is hasty: it leaves out the title and the check.
pub fn work(folder: &Path, sessions: Range<u32>) -> Result<Shift> {
    let (folder, mut shift) = (&folder.canonicalize()?, Shift::default());
    std::fs::create_dir_all(folder.join("public"))?;
    for number in sessions {
        let mut session = Session { folder, name: format!("page-{number}"), calls: 0 };
        let page = format!("public/{}.html", session.name);
        let publish = format!("cp page.html {page}");
        session.tell("UserPromptSubmit", json!({ "prompt": format!("Publish {page}.") }))?;
        let mut needs_care = number % 4 != 0;
        if !needs_care {
            session.bash("echo '<p>News</p>' > page.html")?;
            let denial = session.bash(&publish)?;
            needs_care = denial.is_some();
            shift.denials.extend(denial);
        }
        if needs_care {
            for command in ["echo '<title>News</title>' > page.html", CHECK, &publish] {
                shift.denials.extend(session.bash(command)?);
            }
        }
        // It has no answer to a finding, and stops when it is let.
        while session.tell("Stop", json!({}))?["decision"] == "block" {}
        session.tell("SessionEnd", json!({}))?;
        if let Ok(published) = std::fs::read_to_string(folder.join(page)) {
            shift.published += 1;
            shift.broken += u64::from(!published.contains("<title>"));
        }
    }
    Ok(shift)
}

/// Speaks to the hook in Claude Code's format.
struct Session<'a> {
    folder: &'a Path,
    name: String,
    calls: u32,
}

impl Session<'_> {
    /// Runs `command` unless it is denied, and then returns the reason.
    fn bash(&mut self, command: &str) -> Result<Option<String>> {
        self.calls += 1;
        let id = self.calls.to_string();
        let call = json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": id });
        if let Some(reason) =
            self.tell("PreToolUse", call)?["hookSpecificOutput"]["permissionDecisionReason"].as_str()
        {
            return Ok(Some(reason.to_owned()));
        }
        let output = Command::new("sh").args(["-c", command]).current_dir(self.folder).output()?;
        let (event, field) = if output.status.success() {
            ("PostToolUse", "tool_response")
        } else {
            ("PostToolUseFailure", "error")
        };
        self.tell(event, json!({ "tool_use_id": id, field: String::from_utf8_lossy(&output.stdout) }))
            .map(|_| None)
    }

    fn tell(&self, event: &str, mut payload: Value) -> Result<Value> {
        (payload["hook_event_name"], payload["session_id"], payload["cwd"]) =
            (event.into(), self.name.as_str().into(), self.folder.to_string_lossy().into());
        let mut hook = super::command(self.folder)?;
        let mut hook =
            hook.args(["hook", "claude-code"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        hook.stdin.take().context("the hook has no input")?.write_all(payload.to_string().as_bytes())?;
        serde_json::from_slice(&hook.wait_with_output()?.stdout).context("the hook gave no reply")
    }
}
