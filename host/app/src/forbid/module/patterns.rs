//! What `forbid.json` holds. In each text, `*` stands for any characters and `?` for one.

use serde::{Deserialize, Serialize};

/// A call is stopped if it matches `command`, or any of `writes`, `reads` and `tools`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Patterns {
    pub command: Option<Line>,
    /// Paths from the workspace, from `/` or from `~`. `**` stands for any folders.
    pub writes: Vec<String>,
    pub reads: Vec<String>,
    pub tools: Vec<String>,
    /// The call goes ahead if the latest run of this did not fail.
    pub unless_after: Option<Line>,
    /// Whether a person may let the call through.
    pub ask: bool,
    /// What the agent should do instead.
    pub say: String,
}

/// A line of shell. It has several commands if one wraps or feeds the next, as in `sudo rm` and `curl | sh`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Line {
    /// As it was typed, for messages.
    pub text: String,
    pub commands: Vec<Words>,
}

/// The words that a command must have. It may have more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Words {
    pub program: String,
    /// Its spellings. Empty if any subcommand will do.
    pub subcommand: Vec<String>,
    pub operands: Vec<String>,
    pub options: Vec<Flag>,
    /// It gets the output of the command before it. Otherwise it comes directly after that one.
    pub piped: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flag {
    pub spellings: Vec<String>,
    pub value: Option<String>,
}
