//! Looks at what modules make of episodes, with no decision at stake.

use std::sync::Arc;

use sprag_gate::Run;
use sprag_model::{Episode, HostError, Recording};
use sprag_store::StoredEpisode;

use crate::admit::examples::UnstoredScene;
use crate::judge::scene::{Observed, StoredScene};
use crate::judge::sweep::Visit;
use crate::{Candidate, Engine, Panel, Result, Scene, Trace};

/// One episode of a survey.
pub struct Surveyed<'a> {
    pub episode: &'a StoredEpisode,
    pub recording: &'a Recording,
    /// What the panel made of it.
    pub run: &'a Run,
    /// What each candidate made of it, alone.
    pub alone: &'a [Run],
}

/// One episode under one panel, with what each guest printed.
pub struct Replayed {
    pub recording: Arc<Recording>,
    pub run: Run,
    pub traces: Vec<Trace>,
}

impl Replayed {
    pub(crate) fn of(panel: &Panel, scene: impl Scene) -> Result<Self> {
        let scene = Observed::new(scene);
        Ok(Self {
            run: panel.run(&scene)?,
            recording: scene.recording().clone(),
            traces: scene.traces.into_inner(),
        })
    }
}

impl Engine {
    /// Calls `visit` for every episode that the actor may see, on all threads and in no fixed order, and hands each result to `gather`.
    pub fn survey<T>(
        &self,
        panel: &Panel,
        candidates: &[Candidate],
        visit: impl Fn(Surveyed) -> Result<T> + Sync,
        gather: impl FnMut(T) + Send,
    ) -> Result<()> {
        let panels: Vec<_> = candidates.iter().map(Candidate::alone).collect();
        let (visibility, mut gather) = (self.visibility()?, gather);
        let visit = |Visit { episode, scene, active, .. }: Visit| {
            if !visibility.sees(episode) {
                return Ok(None);
            }
            let scene = scene.open()?;
            let alone = panels.iter().map(|panel| panel.run(scene)).collect::<Result<Vec<_>, _>>()?;
            visit(Surveyed { episode, recording: scene.recording(), run: active, alone: &alone }).map(Some)
        };
        self.sweep(panel, None, visit, |found| found.into_iter().for_each(&mut gather))
    }

    pub fn replay_episode(&self, panel: &Panel, episode: &StoredEpisode) -> Result<Replayed> {
        Replayed::of(panel, StoredScene::open(&self.store, episode, &self.store.blobs())?)
    }

    /// For an episode that is not in the store, and has no files.
    pub fn replay_unstored(&self, panel: &Panel, episode: &Episode) -> Result<Replayed> {
        Replayed::of(panel, UnstoredScene::new(episode, None).map_err(HostError::other)?)
    }
}
