//! The coding agents that Sprag works with, called hosts. Each has a file that holds what is its own:
//! its events, payloads, replies, settings and the wording of its tools' results. The hook and the
//! importers share them. Nothing here touches a file.

pub mod claude_code;
pub mod codex;
pub mod environment;
pub mod gemini;
mod host;
mod json;
mod outcome;

pub use host::Host;
pub use json::repaired;
pub use outcome::Outcome;
