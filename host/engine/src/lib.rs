//! Joins Sprag's store, sandbox and gate.
//!
//! The engine reaches modules only through [`Loader`], and knows nothing of wasm.

mod admit;
mod corpus;
mod error;
mod guard;
mod judge;
mod operator;
mod rerun;
pub mod settings;
pub mod shard;
pub mod witness;

use std::num::NonZero;
use std::path::Path;
use std::sync::{Arc, Mutex};

pub use admit::Promotion;
pub use admit::candidate::Candidate;
pub use admit::examples::{Check, Example};
pub use admit::margins::{Flip, Margins, Point, Swept};
pub use admit::origin::{Origin, RunningEpisode};
pub use admit::probation::Probation;
pub use admit::report::{Bound, CaseReport, HeldOut, Report, RerunReport, Tasks};
pub use corpus::import::{Contents, Imported, SourceNote};
pub use corpus::label::Relabel;
pub use corpus::redaction::capture_policy;
pub use corpus::visible::Corpus;
use corpus::visible::Visibility;
pub use error::Error;
pub use guard::{Breach, GuardReport};
pub use judge::envelope::{Spending, envelope_in};
pub use judge::panel::{Panel, Trace};
pub use judge::redaction::{Redaction, Unredacted};
pub use judge::scene::Scene;
pub use judge::survey::{Replayed, Surveyed};
pub use operator::Operator;
pub use rerun::Spent;
pub use rerun::agent::{Agent, AgentRun, Performed, Session, Suites};
pub use rerun::compare::{Comparison, PassHat, TaskRates};
pub use settings::{SETTINGS, Settings};
use sprag_model::{Artifact, Digest, Loader, Module};
use sprag_store::{Actor, Generation, Store};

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

pub type OnProgress = Arc<dyn Fn(Progress) + Send + Sync>;

/// One actor's access to a store. Episodes and the log are read through [`Engine::corpus`].
pub struct Engine {
    store: Store,
    loader: Arc<dyn Loader>,
    threads: Threads,
    /// In whose name proposals are logged.
    actor: Actor,
    on_progress: OnProgress,
    /// The episodes that the actor has named while they were under way.
    running: Mutex<Vec<String>>,
    /// Without one, only a runner can make fresh runs.
    agent: Option<Arc<dyn Agent>>,
}

impl Engine {
    pub fn new(
        store: Store,
        loader: Arc<dyn Loader>,
        threads: Threads,
        actor: Actor,
        on_progress: OnProgress,
    ) -> Self {
        Self { store, loader, threads, actor, on_progress, running: Mutex::default(), agent: None }
    }

    /// The whole store, with the held-out tasks and the means to write.
    pub fn store(&self, _: Operator) -> &Store {
        &self.store
    }

    pub fn loader(&self) -> &Arc<dyn Loader> {
        &self.loader
    }

    pub fn threads(&self) -> Threads {
        self.threads
    }

    pub fn actor(&self) -> Actor {
        self.actor
    }

    /// The store's folder.
    pub fn folder(&self) -> &Path {
        self.store.folder()
    }

    /// The id of the project that the store belongs to.
    pub fn project(&self) -> Result<String> {
        Ok(self.store.project()?)
    }

    pub fn active(&self) -> Result<Generation> {
        Ok(self.store.active()?)
    }

    pub fn artifact(&self, module: Digest) -> Result<Artifact> {
        Ok(self.store.artifact(module)?)
    }

    /// Each version of `name` that the gate has judged, oldest first, with its place in the log.
    pub fn versions(&self, name: &str) -> Result<Vec<(u64, Module)>> {
        Ok(self.store.proposals(name)?)
    }
}
