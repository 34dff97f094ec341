//! Requests and replies. On a socket each is one line of JSON, and over HTTP one body.
//!
//! A field or an operation may be added within a version.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sprag_live::Past;
use sprag_model::{Block, Role};

use crate::Parcel;

pub const VERSION: u32 = 1;
/// Room for the largest module, in base64.
pub const MAX_MESSAGE_BYTES: u64 = 96 << 20;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Request {
    /// Opens every connection to a socket. Answered with a [`Greeting`].
    Hello { version: u32 },
    Reference {
        #[serde(flatten)]
        about: About,
        reference: Value,
    },
    Message {
        #[serde(flatten)]
        about: About,
        role: Role,
        text: String,
    },
    /// Answered with [`Judged`].
    Judge {
        #[serde(flatten)]
        about: About,
        id: String,
        tool: String,
        input: Value,
        cwd: Option<String>,
        /// Whether a verdict of `ask` will be put to a person.
        #[serde(default)]
        can_ask: bool,
        /// Asks for [`Judged::seen`].
        #[serde(default)]
        show: bool,
        /// Names the model's response that holds the call. A call never insists on an objection to another
        /// of its batch, since the model had not seen that objection.
        #[serde(default)]
        batch: Option<String>,
        /// When the client was given the call, in seconds since 1970. Without it, when the request arrives.
        #[serde(default)]
        issued: Option<f64>,
    },
    Result {
        #[serde(flatten)]
        about: About,
        id: String,
        output: String,
        #[serde(default)]
        failed: bool,
    },
    /// Answered with [`Stopped`].
    Stop {
        #[serde(flatten)]
        about: About,
    },
    Close {
        #[serde(flatten)]
        about: About,
    },
    /// Answered with the reply for the host.
    Hook {
        host: String,
        #[serde(default)]
        shadow: bool,
        /// The host's JSON, as text.
        payload: String,
    },
    /// Answered with an [`Outcome`].
    Command {
        args: Vec<String>,
        #[serde(default)]
        files: Parcel,
    },
}

/// What every request about an episode has.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct About {
    pub episode: String,
    /// Every event before this request, for a server that may not have seen them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<Past>>,
    /// The request has been sent before, and its answer was lost.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retry: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Reply {
    Ok(Value),
    Error(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Greeting {
    pub version: u32,
    pub store: PathBuf,
    /// The root of every episode.
    pub workspace: PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Judged {
    /// None lets the call go ahead.
    pub block: Option<Block>,
    /// The block in the words for the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
    /// What a client that sent its history adds to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<Past>,
}

/// A call as it was judged, for whoever performs it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Seen {
    /// After redaction.
    pub input: Value,
    pub root: Option<String>,
    /// Where its links led.
    pub resolved: BTreeMap<String, String>,
}

/// What the checkers say when the agent wants to stop.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stopped {
    /// Whether the agent is to be given the complaints and go on.
    pub send_back: bool,
    pub complaints: Vec<String>,
    /// What only a person can act on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub for_user: Vec<String>,
}

/// How a command ended.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub status: u8,
    pub stdout: String,
    pub stderr: String,
    /// What it made or changed.
    pub files: Parcel,
}

pub(crate) fn line(message: &impl Serialize) -> crate::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    if line.len() as u64 > MAX_MESSAGE_BYTES { Err(crate::Error::TooLarge) } else { Ok(line) }
}
