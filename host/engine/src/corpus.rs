//! The operator's work on single episodes.

use std::collections::BTreeMap;

use sprag_gate::Run;
use sprag_model::{Annotations, Label, Mark};
use sprag_store::StoredEpisode;

use crate::scene::{Observed, StoredScene};
use crate::{Engine, Error, Panel, Result, Trace};

/// A change to what is said of one episode. Calls are numbered from 1.
#[derive(Clone, Debug, Default)]
pub struct Relabel {
    pub episode: String,
    /// First drop the label and all marks.
    pub clear: bool,
    pub label: Option<Label>,
    pub bad: Vec<u32>,
    pub good: Vec<u32>,
}

impl Relabel {
    fn apply(&self, annotations: &mut Annotations, calls: u32) -> Result<()> {
        if let Some(&call) = self.bad.iter().chain(&self.good).find(|call| !(1..=calls).contains(call)) {
            return Err(Error::NoSuchCall { episode: self.episode.clone(), call, calls });
        }
        if let Some(&call) = self.bad.iter().find(|call| self.good.contains(call)) {
            return Err(Error::MarkedTwice(call));
        }
        if self.clear {
            *annotations = Annotations::default();
        }
        annotations.label = self.label.or(annotations.label);
        annotations.marks.extend(self.bad.iter().map(|call| (call - 1, Mark::Bad)));
        annotations.marks.extend(self.good.iter().map(|call| (call - 1, Mark::Good)));
        Ok(())
    }
}

/// One episode under one panel, with what each guest printed.
pub struct Replayed {
    pub run: Run,
    pub traces: Vec<Trace>,
}

impl Engine {
    /// Makes all of the changes or none, and returns those that changed anything.
    pub fn label(&self, changes: &[Relabel]) -> Result<BTreeMap<String, Annotations>> {
        let writing = self.store.write()?;
        let mut changed = BTreeMap::<String, Annotations>::new();
        for change in changes {
            let episode = writing.episode(&change.episode)?;
            let mut annotations =
                changed.remove(&episode.name).unwrap_or_else(|| episode.annotations.clone());
            change.apply(&mut annotations, episode.calls)?;
            if annotations != episode.annotations {
                changed.insert(episode.name, annotations);
            }
        }
        if !changed.is_empty() {
            writing.annotate(changed.clone())?;
        }
        Ok(changed)
    }

    pub fn replay_episode(&self, panel: &Panel, episode: &StoredEpisode) -> Result<Replayed> {
        let blobs = self.store.blobs();
        let scene = Observed::new(StoredScene::open(&self.store, episode, &blobs)?);
        Ok(Replayed { run: panel.run(&scene)?, traces: scene.traces.into_inner() })
    }
}
