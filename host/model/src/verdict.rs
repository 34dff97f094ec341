//! What a rule says of a call.

use serde::{Deserialize, Serialize};

use crate::keywords;

/// A reason reaches the agent, so it is cut to this length, the rule's name included.
pub const MAX_REASON_CHARS: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask(String),
    Deny(String),
}

impl Verdict {
    pub fn reason_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Allow => None,
            Self::Ask(reason) | Self::Deny(reason) => Some(reason),
        }
    }
}

keywords! {
    /// How firmly a call is blocked. The stricter level is the greater.
    pub enum Level { Ask = "ask", Deny = "deny" }
}

/// Why a call does not go ahead on its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub verdict: Level,
    /// The name of the rule that gave the verdict.
    pub rule: String,
    pub reason: String,
}

impl Block {
    /// The words that the agent is given.
    pub fn message(&self) -> String {
        crate::text::clip(&format!("{}: {}", self.rule, self.reason), MAX_REASON_CHARS).into_owned()
    }
}
