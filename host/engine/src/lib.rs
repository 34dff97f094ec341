//! Joins Sprag's store, sandbox and gate.
//!
//! The engine reaches modules only through [`Loader`], and knows nothing of wasm.

mod admit;
mod candidate;
mod compare;
mod conclude;
mod envelope;
mod error;
mod evaluate;
mod examples;
mod fresh;
mod guard;
mod import;
mod label;
mod margins;
mod panel;
mod redaction;
mod report;
mod scene;
pub mod settings;
pub mod shard;
mod sight;
mod survey;
mod sweep;
mod texts;
mod upkeep;

use std::num::NonZero;
use std::sync::Arc;

pub use admit::Promotion;
pub use candidate::Candidate;
pub use compare::{Comparison, PassHat, TaskRates};
pub use envelope::{Spending, envelope_in};
pub use error::Error;
pub use examples::{Check, Example};
pub use fresh::Spent;
pub use guard::{Breach, GuardReport};
pub use import::{Contents, Imported, SourceNote};
pub use label::Relabel;
pub use margins::{Flip, Margins, Point, Swept};
pub use panel::{Panel, Trace};
pub use redaction::capture_policy;
pub use report::{Bound, CaseReport, HeldOut, Report, RerunReport, Tasks};
pub use scene::Scene;
pub use settings::{SETTINGS, Settings};
pub use sight::Sight;
use sprag_model::Loader;
use sprag_store::{Actor, Store};
pub use survey::{Replayed, Surveyed};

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
