//! Cuts the work on a candidate into shards, one at a time, so memory does not grow with the corpus.

use std::io;
use std::num::NonZero;

use sprag_model::Kind;
use sprag_store::RunCache;

use super::parcel::{Cargo, FULL_BYTES};
use super::{Error, Job, Parcel, Result, Shard, engine_of};
use crate::admit::evaluate::compared;
use crate::judge::sweep::BATCH;
use crate::{Candidate, Engine, Operator, Progress};

impl Engine {
    /// Hands `send` shards of up to `size` episodes. Those whose runs are cached are left out, so a job
    /// that was stopped goes on where it was. Returns how many episodes went.
    pub fn split(
        &self,
        _: Operator,
        candidate: &Candidate,
        size: NonZero<usize>,
        mut send: impl FnMut(&Parcel<Shard>) -> io::Result<()>,
    ) -> Result<u64> {
        if candidate.module.kind() == Kind::Text {
            return Err(Error::Text);
        }
        let mut active = compared(&self.store.active()?.set, &candidate.module);
        active.retain(|module| module.kind() != Kind::Text);
        let (panel, cache) = (self.panel(&active), RunCache::open(self.store.folder())?);
        let proposed = candidate.joining(&panel).key();
        let sets = [cache.enter(panel.key())?, cache.enter(proposed)?];
        let versions = || active.iter().flat_map(|module| module.versions());
        let reads_files = versions().chain([&candidate.module]).any(|module| module.manifest.workspace);
        let files = reads_files.then(|| self.store.blobs());

        let mut modules = Cargo::default();
        modules.add(candidate.artifact.bytes().clone());
        for module in versions() {
            modules.add(self.store.blob(module.digest)?);
        }
        let heading = Shard {
            engine: engine_of(&self.loader),
            native_checkers: self.settings()?.native_checkers,
            active,
            candidate: candidate.module.clone(),
            episodes: Vec::new(),
        };
        let (mut shard, mut sent) = (Parcel { heading, cargo: modules.clone() }, 0);
        let ids = self.store.episode_ids()?;
        for batch in ids.start / BATCH..(ids.end + BATCH - 1) / BATCH {
            let (actives, trials) = (cache.get(sets[0], batch)?, cache.get(sets[1], batch)?);
            self.store.snapshot(|| -> Result<()> {
                for episode in self.store.episodes_in(batch * BATCH..(batch + 1) * BATCH)? {
                    let active = actives.get(&episode.digest).cloned();
                    if active.is_some() && trials.contains_key(&episode.digest) {
                        continue;
                    }
                    let content = shard.cargo.load(&self.store, &episode, files.as_ref())?;
                    shard.heading.episodes.push(Job { batch, content, active });
                    sent += 1;
                    if shard.heading.episodes.len() >= size.get()
                        || shard.cargo.bytes >= modules.bytes + FULL_BYTES
                    {
                        send(&shard)?;
                        (shard.heading.episodes, shard.cargo) = (Vec::new(), modules.clone());
                    }
                }
                Ok(())
            })?;
            (self.on_progress)(Progress { doing: "splitting", done: sent, total: 0 });
        }
        if !shard.heading.episodes.is_empty() {
            send(&shard)?;
        }
        Ok(sent)
    }
}
