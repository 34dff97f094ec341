//! The coding agents that Sprag works with, called hosts. Each has a file that holds what is its own:
//! its events, payloads, replies, settings and the wording of its tools' results. The hook and the
//! importers share them. Nothing here touches a file.

pub mod claude_code;
pub mod codex;
pub mod copilot;
mod cursor;
mod document;
pub mod environment;
pub mod gemini;
mod host;
mod json;
pub mod opencode;
mod outcome;
mod payload;
mod reply;
mod settings;

pub use document::read_commented;
pub use host::{Host, Stage, Switch};
pub use json::{repaired, repaired_with};
pub use outcome::{Outcome, number_after, users_reason};
pub use payload::{Audience, Event, Payload, Returned, read_payload};
pub use reply::{Answer, Channel, Reply};
pub use settings::Settings;
