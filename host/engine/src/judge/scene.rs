//! An episode with its files, wherever they come from.

use std::cell::OnceCell;
use std::sync::Arc;

use sprag_files::{NothingCaptured, Snapshot};
use sprag_model::{Blobs, Digest, HostError, Module, Recording, Workspace};
use sprag_store::{Store, StoredEpisode};

use crate::{Redaction, Trace};

/// What a [`Panel`](crate::Panel) judges: a stored episode, an example or a run in progress.
pub trait Scene {
    fn recording(&self) -> &Arc<Recording>;
    /// The workspace as it was when the call was made.
    fn files_at(&self, call: u32) -> Result<Arc<dyn Workspace>, HostError>;
    /// The workspace that the episode left, if there is one.
    fn final_files(&self) -> Option<Arc<dyn Workspace>>;
    /// Whether the call insists on an objection of `rule`. Only a live call can: the agent of an imported
    /// transcript met no objection, so a call that it repeated insists on nothing.
    fn insists(&self, call: u32, rule: &Module) -> Result<bool, HostError> {
        let rulings = self.recording().call(call).context()?.rulings;
        Ok(rulings.iter().any(|ruling| ruling.insisted && ruling.is_by(rule)))
    }
    fn redaction(&self) -> Redaction<'_> {
        Redaction::None
    }
    /// Told of every run of a guest.
    fn observe(&self, _trace: Trace) {}
}

pub(crate) struct StoredScene<'a> {
    pub recording: Arc<Recording>,
    pub workspace: Option<Digest>,
    pub blobs: &'a Arc<dyn Blobs>,
}

impl<'a> StoredScene<'a> {
    pub fn open(
        store: &Store,
        episode: &StoredEpisode,
        blobs: &'a Arc<dyn Blobs>,
    ) -> sprag_store::Result<Self> {
        Ok(Self {
            recording: Arc::new(store.recording(episode, blobs)?),
            workspace: episode.workspace,
            blobs,
        })
    }
}

/// A stored episode whose content is read when it is first asked for.
pub(crate) struct LazyScene<'a> {
    store: &'a Store,
    episode: &'a StoredEpisode,
    blobs: &'a Arc<dyn Blobs>,
    scene: OnceCell<StoredScene<'a>>,
}

impl<'a> LazyScene<'a> {
    pub fn new(store: &'a Store, episode: &'a StoredEpisode, blobs: &'a Arc<dyn Blobs>) -> Self {
        Self { store, episode, blobs, scene: OnceCell::new() }
    }

    pub fn open(&self) -> sprag_store::Result<&StoredScene<'a>> {
        match self.scene.get() {
            Some(scene) => Ok(scene),
            None => StoredScene::open(self.store, self.episode, self.blobs)
                .map(|it| self.scene.get_or_init(|| it)),
        }
    }
}

impl Scene for StoredScene<'_> {
    fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    fn files_at(&self, call: u32) -> Result<Arc<dyn Workspace>, HostError> {
        Ok(match self.recording.call(call).context()?.files {
            Some(tree) => Arc::new(Snapshot::new(tree, self.blobs.clone())),
            None => Arc::new(NothingCaptured),
        })
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        Some(Arc::new(Snapshot::new(self.workspace?, self.blobs.clone())))
    }

    fn redaction(&self) -> Redaction<'_> {
        Redaction::Stored
    }
}

/// Another scene, with the traces of its guests kept.
pub(crate) struct Observed<S> {
    pub scene: S,
    pub traces: std::cell::RefCell<Vec<Trace>>,
}

impl<S: Scene> Observed<S> {
    pub fn new(scene: S) -> Self {
        Self { scene, traces: Default::default() }
    }
}

impl<S: Scene> Scene for Observed<S> {
    fn recording(&self) -> &Arc<Recording> {
        self.scene.recording()
    }

    fn files_at(&self, call: u32) -> Result<Arc<dyn Workspace>, HostError> {
        self.scene.files_at(call)
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        self.scene.final_files()
    }

    fn insists(&self, call: u32, rule: &Module) -> Result<bool, HostError> {
        self.scene.insists(call, rule)
    }

    fn redaction(&self) -> Redaction<'_> {
        self.scene.redaction()
    }

    fn observe(&self, trace: Trace) {
        self.traces.borrow_mut().push(trace);
    }
}
