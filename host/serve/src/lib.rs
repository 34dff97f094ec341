//! Judging, and the proposer's commands, as requests and replies. `docs/serving.md` has the protocol.
//!
//! A [`Service`] answers requests: a [`LocalService`] in this process, or a [`Client`] of a [`Server`]. An
//! [`Episode`] works the same on either.

mod client;
mod command;
mod episode;
pub mod http;
mod local;
pub mod mcp;
mod monitor;
mod parcel;
mod protocol;
mod server;
mod supervise;
mod workers;

use sprag_model::Hinted;
use std::io;
use std::path::PathBuf;

pub use client::Client;
pub use command::{Commands, Vetted};
pub use episode::Episode;
pub use local::LocalService;
pub use monitor::Monitor;
pub use parcel::{Data, Item, Parcel, is_plain};
pub use protocol::{About, Greeting, Judged, MAX_MESSAGE_BYTES, Outcome, Request, Seen, Stopped, VERSION};
pub use server::{Offer, Server};
pub use sprag_confine::{Area, Fence, KeptModes, as_agent, confine_like_agent, work_for};
pub use supervise::{shell_status, stop_signal, supervise};

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub trait Service: Send + Sync {
    /// It may run guests, on the calling thread.
    fn answer(&self, request: Request) -> Result<serde_json::Value>;
}

/// There is no verdict. Whoever asked about a call must block it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Live(#[from] sprag_live::Error),
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    NotFound(String),
    /// Sprag or the machine failed, whatever was asked.
    #[error("{0}")]
    Failed(String),
    #[error("cannot reach the server at `{socket}`: {cause}")]
    Unreachable { socket: PathBuf, cause: io::Error },
    #[error("the message cannot be read: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("a message may have at most {} MiB", MAX_MESSAGE_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Hinted for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Unreachable { .. } => "is `sprag serve` or `sprag run` still running?",
            Self::Live(error) => return error.hint(),
            _ => return None,
        };
        Some(hint.to_owned())
    }
}
