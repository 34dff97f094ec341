//! The Model Context Protocol over standard streams, in its revisions with a handshake (up to
//! 2025-11-25) and without one (2026-07-28).
//!
//! [`serve`] offers any [`Tools`], such as [`Files`]. [`proxy`] judges the calls to a server that it runs,
//! and [`proxy_remote`] those to one that it reaches over HTTP.

mod batch;
mod files;
mod proxy;
mod relay;
mod remote;
mod strict;
mod tools;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Episode;
pub use files::Files;
pub use proxy::proxy;
pub use remote::{Endpoint, proxy_remote};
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

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
