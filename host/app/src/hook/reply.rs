//! Each host's reply format. No objection is never sent as an approval, which would skip the host's
//! own prompts; Cursor alone needs one, as it takes silence for a failure.

use serde_json::{Value, json};
use sprag_live::Stopping;
use sprag_model::text::clip;
use sprag_model::{Block, Level};

use super::host::{Host, Stage};

/// Hosts cut a longer reply, or put it in a file.
const MAX_CHARS: usize = 8_000;

pub enum Answer {
    Nothing,
    /// The event is not one that Sprag follows.
    Ignored,
    Ask(String),
    Deny(String),
    /// The agent is not to stop yet.
    SendBack(String),
    TellUser(String),
    /// Text for the agent, as its session starts.
    Brief(String),
}

impl From<Block> for Answer {
    fn from(block: Block) -> Self {
        match block.verdict {
            Level::Ask => Self::Ask(block.message()),
            Level::Deny => Self::Deny(block.message()),
        }
    }
}

impl From<Stopping> for Answer {
    fn from(Stopping { send_back, complaints, .. }: Stopping) -> Self {
        let list: String = complaints.iter().map(|complaint| format!("\n- {complaint}")).collect();
        let list = clip(&list, MAX_CHARS);
        match send_back {
            true => Self::SendBack(format!("Before you stop, Sprag reports:{list}")),
            false if complaints.is_empty() => Self::Nothing,
            false => Self::TellUser(format!("Sprag let the agent stop with this unmet:{list}")),
        }
    }
}

/// What to print. Where the event is not known, neither is its format: the error is then a reason for
/// standard error and exit status 2, which every host takes as a block.
pub fn render(host: Host, stage: Option<Stage>, answer: Answer) -> Result<Value, String> {
    let decision = |decision: &str, reason: String| match host {
        Host::ClaudeCode | Host::Codex => json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
        }}),
        Host::Gemini => json!({ "decision": decision, "reason": reason, "systemMessage": reason }),
        Host::Cursor => json!({ "permission": decision, "agent_message": reason, "user_message": reason }),
    };
    Ok(match (answer, host, stage) {
        (Answer::Deny(reason), _, None) => return Err(reason),
        (Answer::Deny(reason), ..) => decision("deny", reason),
        (Answer::Ask(reason), ..) => decision("ask", reason),
        (Answer::SendBack(reason), Host::Cursor, _) => json!({ "followup_message": reason }),
        (Answer::SendBack(reason), Host::Gemini, _) => json!({ "decision": "deny", "reason": reason }),
        (Answer::SendBack(reason), ..) => json!({ "decision": "block", "reason": reason }),
        (Answer::Brief(text), Host::Cursor, _) => json!({ "additional_context": text }),
        (Answer::Brief(text), ..) => {
            json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": text } })
        }
        (Answer::Ignored, ..) => json!({}),
        (_, Host::Cursor, Some(Stage::Call) | None) => json!({ "permission": "allow" }),
        (_, Host::Cursor, Some(Stage::Prompt)) => json!({ "continue": true }),
        (Answer::Nothing, ..) | (_, Host::Cursor, _) => json!({}),
        (Answer::TellUser(message), ..) => json!({ "systemMessage": message }),
    })
}
