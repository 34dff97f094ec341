//! What a hook says to its host.
//!
//! No objection is sent as an empty reply, since an approval would skip the host's own prompts.

use serde_json::{Value, json};
use sprag_model::{Block, Level};

use crate::{Host, Stage};

#[derive(Debug, Default, PartialEq)]
pub enum Answer {
    #[default]
    NoObjection,
    Ask(String),
    Deny(String),
    /// The agent is not to stop yet.
    SendBack(String),
    /// Text for the agent, as its session starts.
    Brief(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    pub answer: Answer,
    /// Text for the user, which only [some hosts](Host::shows_notices) can show.
    pub notice: Option<String>,
}

impl From<Block> for Answer {
    fn from(block: Block) -> Self {
        match block.verdict {
            Level::Ask => Self::Ask(block.message()),
            Level::Deny => Self::Deny(block.message()),
        }
    }
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Self { answer, notice: None }
    }
}

impl Reply {
    /// The JSON to print.
    pub fn render(self, host: Host, stage: Stage) -> Value {
        let mut json = (host.profile().reply)(stage, self.answer);
        if let Some(notice) = self.notice.filter(|_| host.shows_notices()) {
            let earlier = json["systemMessage"].as_str().map(|earlier| format!("{earlier}\n"));
            json["systemMessage"] = (earlier.unwrap_or_default() + &notice).into();
        }
        json
    }
}

/// The format of Claude Code, which other hosts have taken over.
pub(crate) fn common_reply(_: Stage, answer: Answer) -> Value {
    let decision = |decision: &str, reason: String| {
        json!({ "hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
        }})
    };
    match answer {
        Answer::NoObjection => json!({}),
        Answer::Ask(reason) => decision("ask", reason),
        Answer::Deny(reason) => decision("deny", reason),
        Answer::SendBack(reason) => json!({ "decision": "block", "reason": reason }),
        Answer::Brief(text) => {
            json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": text } })
        }
    }
}
