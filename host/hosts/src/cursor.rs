//! Cursor. It runs a call that a hook asks about, so `ask` is sent as a denial.

use serde_json::{Value, json};
use sprag_model::HostError;

use crate::host::{Layout, Profile};
use crate::json::{text, unquoted, words};
use crate::payload::{common_event, returned};
use crate::{Answer, Event, Outcome, Stage};

/// Events that report a shell or MCP call a second time. `install` does not ask for them.
pub(crate) const NARROWER_CALLS: &[(&str, Stage)] =
    &[("beforeShellExecution", Stage::Call), ("beforeMCPExecution", Stage::Call)];

pub(crate) static PROFILE: Profile = Profile {
    folder: ".cursor",
    moved_by: None,
    transcripts: &["projects"],
    shell_variables: &["CURSOR_AGENT"],
    events: &[
        ("sessionStart", Stage::Start),
        ("beforeSubmitPrompt", Stage::Prompt),
        ("preToolUse", Stage::Call),
        ("postToolUse", Stage::Result),
        ("postToolUseFailure", Stage::Failure),
        ("afterAgentResponse", Stage::Message),
        ("stop", Stage::Stop),
        ("sessionEnd", Stage::End),
    ],
    event,
    reply,
    briefed_at: &[Stage::Start, Stage::Result],
    headless: r#"cursor-agent --print --force --trust --output-format json -- "$(cat)""#,
    skills: ".agents/skills",
    subagent_tool: Some("Task"),
    settings_file: ".cursor/hooks.json",
    layout: Layout::Hooks { entry, is_versioned: true, allows_comments: false },
    guarded: &[".cursor/hooks.json", "~/hooks.json"],
    switches: &[],
    after_install: None,
    unhooked: None,
};

fn entry(command: &str, stage: Stage, must_block: bool) -> Value {
    match must_block {
        true => json!({ "command": command, "timeout": stage.timeout(), "failClosed": true }),
        false => json!({ "command": command, "timeout": stage.timeout() }),
    }
}

fn event(name: &str, stage: Stage, json: &mut Value) -> Result<Event, HostError> {
    match (name, text(json, &["tool_name"])) {
        ("beforeShellExecution", _) => {
            (json["tool_name"], json["tool_input"]) = ("Shell".into(), json!({ "command": json["command"] }));
        }
        ("beforeMCPExecution", Some(tool)) if json.get("tool_input").is_some() => {
            (json["tool_name"], json["tool_input"]) =
                (format!("MCP:{tool}").into(), unquoted(json["tool_input"].take()));
        }
        _ => {}
    }
    let has_id = text(json, &["tool_use_id"]).is_some();
    let mut event = match stage {
        Stage::Result => result(json),
        // The user broke the turn off, so the agent must not be sent back.
        Stage::Stop if json["status"] == "aborted" => Event::Other,
        _ => common_event(stage, json)?,
    };
    // An empty id tells the hook that this may be the second report of a call.
    match &mut event {
        Event::Call(call, _) if !has_id => call.id.clear(),
        Event::Result(result) if !has_id => result.id.clear(),
        _ => {}
    }
    Ok(event)
}

/// A tool's response is JSON within a string. The shell's is `{"output", "exitCode"}`.
fn result(json: &mut Value) -> Event {
    let (response, is_shell) = (unquoted(json["tool_output"].take()), json["tool_name"] == "Shell");
    let unstated = if is_shell { Outcome::Unknown } else { Outcome::Succeeded };
    let output = words(response.get("output").filter(|_| is_shell).unwrap_or(&response));
    returned(json, output, Outcome::of_response(&response).unwrap_or(unstated))
}

/// Cursor takes silence before a call or a prompt for a failure of the hook, so there it gets an approval.
fn reply(stage: Stage, answer: Answer) -> Value {
    match (answer, stage) {
        (Answer::Ask(reason) | Answer::Deny(reason), _) => {
            json!({ "permission": "deny", "agent_message": reason, "user_message": reason })
        }
        (Answer::SendBack(reason), _) => json!({ "followup_message": reason }),
        (Answer::Brief(text), _) => json!({ "additional_context": text }),
        (Answer::NoObjection, Stage::Call) => json!({ "permission": "allow" }),
        (Answer::NoObjection, Stage::Prompt) => json!({ "continue": true }),
        (Answer::NoObjection, _) => json!({}),
    }
}
