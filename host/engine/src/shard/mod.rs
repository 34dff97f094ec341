//! Work that other machines do.
//!
//! A *shard* carries the active set, a candidate and some episodes. A worker, which needs no store, turns
//! it into an *answer*: what each panel made of each episode. Answers are merged into the run cache, where
//! the ordinary sweep finds them. So there is one way to decide, and a lost shard costs only time.
//!
//! The other way round, a *collection* carries episodes that a worker recorded to the store that gates.

mod gather;
mod merge;
mod parcel;
mod split;
mod work;

use std::path::Path;
use std::sync::Arc;

pub use gather::Gathered;
pub use merge::Merged;
use parcel::{Cargo, Content};
pub use parcel::{Heading, Parcel};
use serde::{Deserialize, Serialize};
use sprag_gate::Run;
use sprag_model::{Digest, Hinted, HostError, Loader, Module};
use sprag_store::RunCache;

use crate::Panel;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] crate::Error),
    #[error(transparent)]
    Store(#[from] sprag_store::Error),
    #[error(transparent)]
    Host(#[from] HostError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is not {}, or is of another release; {} makes one", .0.0, .0.1)]
    WrongKind((&'static str, &'static str)),
    #[error("it is cut short or altered")]
    Damaged,
    #[error("it comes from another engine ({theirs}, and this is {ours})")]
    OtherEngine { theirs: String, ours: String },
    #[error("the active set has changed since its shard was made")]
    Stale,
    #[error("a recording says nothing about text, so there is nothing to split")]
    Text,
}

type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Serialize, Deserialize)]
pub struct Shard {
    engine: Digest,
    /// The one setting that bears on a run.
    pub native_checkers: bool,
    active: Vec<Module>,
    candidate: Module,
    episodes: Vec<Job>,
}

#[derive(Serialize, Deserialize)]
struct Job {
    /// Its batch in the cache of the store that it came from.
    batch: i64,
    content: Content,
    /// The active panel's run, if that store has it.
    active: Option<Run>,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    engine: Digest,
    /// The keys of the active and the proposed panel.
    panels: [Digest; 2],
    episodes: Vec<Done>,
}

#[derive(Serialize, Deserialize)]
struct Done {
    batch: i64,
    episode: Digest,
    /// By panel. None where the store has it already, or may not cache it.
    runs: [Option<Run>; 2],
}

#[derive(Default, Serialize, Deserialize)]
pub struct Collection {
    episodes: Vec<gather::Recorded>,
}

/// Names all that can change a run besides its modules and its episode.
fn engine_of(loader: &Arc<dyn Loader>) -> Digest {
    Panel::new(&[], loader.clone(), Arc::new(Cargo::default())).key()
}

fn check_engine(theirs: Digest, loader: &Arc<dyn Loader>) -> Result<()> {
    match engine_of(loader) {
        ours if ours == theirs => Ok(()),
        ours => Err(Error::OtherEngine { theirs: theirs.short(), ours: ours.short() }),
    }
}

/// Whether runs of `proposed` may wait in the cache. Otherwise a mere replay leaves the cache alone.
pub(crate) fn went_to_workers(store: &Path, proposed: &Panel) -> bool {
    RunCache::has(store, proposed.key())
}

impl Hinted for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Damaged { .. } => "copy it again",
            Self::OtherEngine { .. } => "install the same release of Sprag on every machine",
            Self::Stale { .. } => "split again",
            Self::Text { .. } => "a runner can send re-runs to workers",
            Self::Store(error) => return error.hint(),
            Self::Engine(error) => return error.hint(),
            Self::Host(error) => return error.hint(),

            _ => return None,
        };
        Some(hint.to_owned())
    }
}
