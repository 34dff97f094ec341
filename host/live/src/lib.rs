//! Judges and records agent runs while they happen, for any host.
//!
//! One [`Live`] serves a process, whether that answers one hook or runs for weeks. For each event,
//! [`join`](Live::join) the episode, tell the [`Run`] what happened, and drop it. An episode
//! lies in a journal beside the database, which [`file_finished`] later moves
//! into the corpus. So a call never waits for an import or a proposal.

mod arm;
mod envelope;
mod error;
mod filing;
mod history;
mod journal;
mod judge;
mod objection;
mod place;
mod protection;
mod restart;
mod run;
mod secrets;
mod status;
mod stop;
mod ticket;
pub mod trial;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

pub use error::{Error, if_present};
pub use filing::{Running, file_finished, file_running, has_journal, is_gone, running};
pub use history::{Past, PastCall};
pub use judge::{Asking, Decided};
pub use objection::Issued;
pub use place::real_path;
pub use protection::SelfProtection;
pub use run::Run;
use sprag_engine::{Panel, Settings};
pub use sprag_files::main_checkout;
use sprag_import::redact::Redactor;
use sprag_model::{Blobs, Bytes, Digest, HostError, Loader};
use sprag_store::{BlobReader, Roster};
pub use status::{LastEvent, Pause, has_fired};
pub use stop::{Complaint, Stopping};
pub use ticket::Ticket;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The name in a block that Sprag itself gave, and no rule.
pub const SPRAG: &str = "sprag";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Enforce,
    /// Judge and record, but block nothing.
    Shadow,
    /// Only record. Every run is in this mode while the store has a [`Pause`].
    Paused,
}

type LoaderFor = dyn Fn(&Settings) -> Result<Arc<dyn Loader>, HostError> + Send + Sync;

type Observer = dyn Fn(Decided) + Send + Sync;

pub struct Live {
    /// Is told of each call once it has been judged and recorded.
    pub observer: Option<Box<Observer>>,
    /// The store's folder.
    store: PathBuf,
    loader: Box<LoaderFor>,
    protection: SelfProtection,
    in_force: Mutex<Option<Arc<InForce>>>,
    artifacts: Arc<Artifacts>,
    parsed: journal::Parsed,
    /// When it last looked for finished runs.
    swept: Mutex<Option<Instant>>,
}

/// The active set and the settings at one moment.
pub struct InForce {
    pub roster: Roster,
    pub settings: Settings,
    panel: Panel,
    on_trial: Option<arm::OnTrial>,
    redactor: Option<Arc<Redactor>>,
}

/// The modules' files, which a panel reads only where no built code is at hand.
struct Artifacts(Mutex<BlobReader>);

impl Blobs for Artifacts {
    fn get(&self, digest: Digest) -> Result<Bytes, HostError> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(digest)
    }
}

impl Live {
    /// Opens nothing yet. `loader` is called whenever the active set or the settings have changed.
    /// Guests run on the caller's thread, which needs the stack that their loader asks for.
    pub fn new(
        store: PathBuf,
        protection: SelfProtection,
        loader: impl Fn(&Settings) -> Result<Arc<dyn Loader>, HostError> + Send + Sync + 'static,
    ) -> Self {
        Self {
            artifacts: Arc::new(Artifacts(Mutex::new(BlobReader::new(store.clone())))),
            observer: None,
            store,
            loader: Box::new(loader),
            protection,
            in_force: Mutex::default(),
            parsed: journal::Parsed::default(),
            swept: Mutex::default(),
        }
    }

    pub fn store(&self) -> &Path {
        &self.store
    }

    /// Begins the episode `name`, or joins it, and waits for its lock. An episode that has been filed
    /// grows. `root` gives the absolute path of the workspace, and is called only for a new one.
    pub fn join(&self, name: &str, mode: Mode, root: impl FnOnce() -> Option<PathBuf>) -> Result<Run<'_>> {
        let mode = if Pause::of(&self.store).is_on() { Mode::Paused } else { mode };
        Run::join(self, self.in_force()?, name, mode, root)
    }

    /// Read afresh each time, so that a promotion takes effect on the next call. Loaded modules are
    /// kept for as long as nothing changes.
    pub fn in_force(&self) -> Result<Arc<InForce>> {
        let roster = Roster::read(&self.store)?;
        let mut kept = self.in_force.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(same) = kept.as_ref().filter(|kept| kept.roster == roster) {
            return Ok(same.clone());
        }
        let settings = Settings::from_given(roster.settings.clone())?;
        let blobs: Arc<dyn Blobs> = self.artifacts.clone();
        let loader = (self.loader)(&settings)?;
        let on_trial = arm::OnTrial::new(&roster, &loader, &blobs);
        let panel = Panel::new(&roster.active.set.modules, loader, blobs);
        let redactor = settings.redact.then(|| Arc::new(Redactor::new(&roster.secret)));
        Ok(kept.insert(Arc::new(InForce { roster, settings, panel, on_trial, redactor })).clone())
    }

    /// Closes the database, if reading a module has opened it. A store that is open cannot be restored.
    pub fn disconnect(&self) {
        *self.artifacts.0.lock().unwrap_or_else(PoisonError::into_inner) =
            BlobReader::new(self.store.clone());
    }

    /// A panel remembers that a module did not load, and the cause may have passed by the next call.
    fn unload(&self) {
        self.in_force.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

#[cfg(test)]
mod tests;
