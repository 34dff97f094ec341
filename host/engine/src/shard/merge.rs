//! Puts workers' answers where the sweep will find them. Order and repetition do not matter.

use serde::Serialize;
use sprag_store::RunCache;

use super::{Answer, Error, Result, check_engine};
use crate::admit::evaluate::compared;
use crate::judge::sweep::BATCH;
use crate::{Engine, Operator, Progress};

#[derive(Debug, Default, Serialize)]
pub struct Merged {
    pub answers: u64,
    pub episodes: u64,
}

impl Engine {
    pub fn merge(&self, _: Operator, answer: &Answer, merged: &mut Merged) -> Result<()> {
        check_engine(answer.engine, &self.loader)?;
        let [active, proposed] = answer.panels;
        // An answer does not say which module its candidate replaces, if any.
        let set = self.store.active()?.set;
        let mut sets = set.modules.iter().map(|old| compared(&set, old)).chain([set.modules.clone()]);
        if !sets.any(|modules| self.panel(&modules).key() == active) {
            return Err(Error::Stale);
        }
        let cache = RunCache::open(self.store.folder())?;
        let (sets, mut rows) = ([cache.enter(active)?, cache.enter(proposed)?], Vec::new());
        for done in answer.episodes.chunk_by(|a, b| a.batch == b.batch) {
            // A run can quote its episode, so none is kept of one that has been forgotten meanwhile.
            let (batch, first) = (done[0].batch, done[0].batch.saturating_mul(BATCH));
            let stored = self.store.episodes_in(first..first.saturating_add(BATCH))?;
            let done: Vec<_> =
                done.iter().filter(|done| stored.iter().any(|it| it.digest == done.episode)).collect();
            for (panel, set) in sets.into_iter().enumerate() {
                let mut runs = cache.get(set, batch)?;
                runs.extend(done.iter().filter_map(|done| Some((done.episode, done.runs[panel].clone()?))));
                rows.push((set, batch, RunCache::encode(&Vec::from_iter(runs))));
            }
            merged.episodes += done.len() as u64;
        }
        cache.put(&rows)?;
        merged.answers += 1;
        (self.on_progress)(Progress { doing: "merging", done: merged.episodes, total: 0 });
        Ok(())
    }
}
