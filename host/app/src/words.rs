//! Users' text, made fit to stand in a message.

use std::fmt::Display;

use serde_json::Value;
use sprag_model::text::{clip, inert};

/// `text` on one line of at most `limit` characters.
pub fn excerpt(text: &str, limit: usize) -> String {
    let start = clip(text.trim_start(), limit.saturating_mul(4));
    clip(&start.split_whitespace().collect::<Vec<_>>().join(" "), limit).into_owned()
}

/// `word` as one argument of a command that a person may paste into a shell.
pub fn quoted(word: impl Display) -> String {
    let word = inert(&word.to_string()).into_owned();
    shlex::try_quote(&word).map_or_else(|_| word.clone(), Into::into)
}

/// What a person wants to see of a call's input: its command or path if it has one, or else all of it.
pub fn gist(input: &str) -> String {
    let parsed: Value = serde_json::from_str(input).unwrap_or_default();
    ["command", "cmd", "file_path"]
        .into_iter()
        .find_map(|key| parsed[key].as_str())
        .unwrap_or(input)
        .to_owned()
}
