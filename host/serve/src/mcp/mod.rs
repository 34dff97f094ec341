//! The Model Context Protocol over standard streams, in its revisions with a handshake (up to
//! 2025-11-25) and without one (2026-07-28).
//!
//! [`serve`] offers any [`Tools`], such as [`Files`]. [`proxy`] judges the calls to another server.

mod batch;
mod files;
mod proxy;
mod relay;
mod strict;
mod tools;
mod wire;

use crate::Episode;
pub use files::Files;
pub use proxy::proxy;
pub use tools::{Tool, Tools, serve};

/// Where calls are judged and recorded.
pub struct Judging {
    pub episode: Episode,
    /// Goes before each tool's name, as rules and the envelope see it.
    pub prefix: String,
}

/// What the agent is told where Sprag has failed.
fn unjudged(error: &crate::Error) -> String {
    let error = sprag_model::Hinted::with_next_step(error);
    format!("sprag: blocked, as the call could not be judged: {error}. Ask the user to run `sprag doctor`.")
}
