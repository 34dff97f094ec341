//! Joins Sprag's store, sandbox and gate.
//!
//! The engine reaches modules only through [`Loader`], and knows nothing of wasm.

mod admit;
mod corpus;
mod error;
mod guard;
mod judge;
mod rerun;
pub mod settings;
pub mod shard;
pub mod witness;

use std::num::NonZero;
use std::sync::Arc;

pub use admit::Promotion;
pub use admit::candidate::Candidate;
pub use admit::examples::{Check, Example};
pub use admit::margins::{Flip, Margins, Point, Swept};
pub use admit::report::{Bound, CaseReport, HeldOut, Report, RerunReport, Tasks};
pub use corpus::import::{Contents, Imported, SourceNote};
pub use corpus::label::Relabel;
pub use corpus::redaction::capture_policy;
pub use corpus::visible::Visibility;
pub use error::Error;
pub use guard::{Breach, GuardReport};
pub use judge::envelope::{Spending, envelope_in};
pub use judge::panel::{Panel, Trace};
pub use judge::scene::Scene;
pub use judge::survey::{Replayed, Surveyed};
pub use rerun::Spent;
pub use rerun::compare::{Comparison, PassHat, TaskRates};
pub use settings::{SETTINGS, Settings};
use sprag_model::Loader;
use sprag_store::{Actor, Store};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How far a long piece of work has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub doing: &'static str,
    pub done: u64,
    /// 0 where it is not known.
    pub total: u64,
}

/// The threads on which guests run.
#[derive(Clone, Copy, Debug)]
pub struct Threads {
    pub count: NonZero<usize>,
    pub stack_bytes: usize,
}

pub struct Engine {
    pub store: Store,
    pub loader: Arc<dyn Loader>,
    pub threads: Threads,
    /// In whose name proposals are logged.
    pub actor: Actor,
    pub on_progress: Arc<dyn Fn(Progress) + Send + Sync>,
}
