//! From a path's operation and a body to a request. It has no side effects.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::Error as _;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use sprag_model::Label;

use crate::{Request, Result};

pub const OPERATIONS: [&str; 10] =
    ["hello", "message", "reference", "judge", "result", "stop", "close", "hook", "command", "label"];

#[derive(Debug)]
pub enum Operation {
    /// One that the socket offers too.
    Shared(Request),
    Label(Labelling),
}

/// What the operator says of an episode. A misspelt field is refused, since the label would be lost.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Labelling {
    pub episode: String,
    pub label: Option<Label>,
    /// Calls, numbered from 1.
    #[serde(default)]
    pub bad: Vec<u32>,
    #[serde(default)]
    pub good: Vec<u32>,
    /// First drop the label and all marks.
    #[serde(default)]
    pub clear: bool,
}

/// `body` is the socket's JSON for the operation `op`, in which the field `op` may be left out.
pub fn decode(op: &str, body: &[u8]) -> Result<Operation> {
    let mut fields: Map<String, Value> =
        serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body))?;
    if fields.remove("op").is_some_and(|named| named != op) {
        return Err(serde_json::Error::custom(format!("its `op` is not the path's, `{op}`")).into());
    }
    if op == "label" {
        return Ok(Operation::Label(serde_json::from_value(Value::Object(fields))?));
    }
    fields.insert("op".into(), op.into());
    let mut request: Request = serde_json::from_value(Value::Object(fields))?;
    if let Request::Hook { payload, .. } = &mut request {
        *payload = without_transcript(payload)?;
    }
    Ok(Operation::Shared(request))
}

/// The path of a host's transcript is one on the client's machine. Opening it here would let a client have the
/// server's files read into an episode.
fn without_transcript(payload: &str) -> serde_json::Result<String> {
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(payload)?;
    fields.remove("transcript_path");
    serde_json::to_string(&fields)
}
