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
    /// Text for the agent, at a stage at which [the host takes that](Host::takes_brief).
    Brief(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    pub answer: Answer,
    /// Text for the user.
    pub notice: Option<String>,
}

/// How a notice reaches the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// The reply's `systemMessage`.
    Field,
    /// A line of JSON before the reply, which Copilot CLI shows in its timeline.
    ProgressLine,
    /// Cursor shows nothing of a hook's but a follow-up prompt, so the agent has to be given the notice.
    ThroughAgent,
}

impl Channel {
    /// The channel of `host`, where nothing is known of the payload.
    pub fn usual(host: Host) -> Self {
        if host == Host::Cursor { Self::ThroughAgent } else { Self::Field }
    }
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
    /// The JSON to print. An array stands for several lines. A notice that could only go through the agent
    /// is left out.
    pub fn render(self, host: Host, stage: Stage, channel: Channel) -> Value {
        let mut json = (host.profile().reply)(stage, self.answer);
        if let Some(name) = json.pointer_mut("/hookSpecificOutput/hookEventName")
            && let Some((event, _)) = host.events().iter().find(|(_, at)| *at == stage)
        {
            *name = (*event).into();
        }
        match (self.notice, channel) {
            (Some(notice), Channel::Field) => {
                let earlier = json["systemMessage"].as_str().map(|earlier| format!("{earlier}\n"));
                json["systemMessage"] = (earlier.unwrap_or_default() + &notice).into();
                json
            }
            (Some(notice), Channel::ProgressLine) => json!([{ "type": "progress", "message": notice }, json]),
            _ => json,
        }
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
