//! Makes a Python function of the workspace wrong for one call.
//!
//! A checker that imports the agent's code asserts on its results, one input at a time. An edit to the code's
//! text tends to break many of those at once, and so cannot show that a single assertion has gone.

use serde_json::Value;
use sprag_model::Bytes;

const WRAPPER: &str = include_str!("wrap.py");
const PRINTED: &str = "sprag-call ";
const MOST_CALLS: usize = 200;

pub fn defines_functions(path: &str, source: &[u8]) -> bool {
    path.ends_with(".py") && source.windows(4).any(|word| word == b"def ")
}

pub fn broken(source: &[u8], call: &str, error: &str) -> Bytes {
    // A JSON string is a Python string too.
    let wrapping = format!("\n{WRAPPER}\n_sprag_wrap({}, {})\n", Value::from(call), Value::from(error));
    [source, wrapping.as_bytes()].concat().into()
}

/// `source`, made to print each call that its functions get from outside.
pub fn traced(source: &[u8]) -> Bytes {
    broken(source, "", "other")
}

/// The calls that a [`traced`] file printed. One that shows an object's address would not be met again.
pub fn calls(logs: &str) -> Vec<String> {
    let mut calls = Vec::new();
    for call in logs.lines().filter_map(|line| line.strip_prefix(PRINTED)).map(str::to_owned) {
        if calls.len() < MOST_CALLS && !call.contains(" at 0x") && !calls.contains(&call) {
            calls.push(call);
        }
    }
    calls
}
