//! One pass over the corpus, on all threads, with each panel's runs cached.
//!
//! Episodes are taken in batches of neighbouring ids and opened one at a time, so memory does not
//! grow with the corpus. One whose outline shows that it wakes no module is not opened at all.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Mutex, PoisonError};

use sprag_gate::Run;
use sprag_model::{Digest, HostError};
use sprag_store::{Outline, RunCache, Store, StoredEpisode};

use crate::judge::panel::{Prior, is_whole};
use crate::judge::scene::LazyScene;
use crate::shard::went_to_workers;
use crate::{Engine, Panel, Progress, Result};

/// How many neighbouring ids are cached together.
pub(crate) const BATCH: i64 = 32;
/// How much of the cache a thread gathers before it writes.
const CACHE_WRITE_BYTES: usize = 1 << 20;

/// The panel that a proposal would give.
#[derive(Clone, Copy)]
pub(crate) struct Proposed<'a> {
    pub panel: &'a Panel,
    pub changed: &'a str,
    /// Worth it if the panel may become the active one.
    pub cached: bool,
}

/// One episode, with what each panel made of it.
pub(crate) struct Visit<'a, 's> {
    pub episode: &'a StoredEpisode,
    pub outline: &'a Outline,
    pub scene: &'a LazyScene<'s>,
    pub active: &'a Run,
    /// The active run again, where nothing is proposed.
    pub proposed: &'a Run,
}

impl Engine {
    /// Calls `visit` for every episode, in no fixed order, and hands each result to `gather`.
    pub(crate) fn sweep<T>(
        &self,
        active: &Panel,
        proposed: Option<Proposed>,
        visit: impl Fn(Visit) -> Result<T> + Sync,
        gather: impl FnMut(T) + Send,
    ) -> Result<()> {
        let ids = self.store.episode_ids()?;
        let batches = ids.start / BATCH..(ids.end + BATCH - 1) / BATCH;
        let to_cache = [
            Some(active).filter(|panel| !panel.is_empty()),
            proposed
                .filter(|proposed| proposed.cached || went_to_workers(self.store.folder(), proposed.panel))
                .map(|proposed| proposed.panel),
        ];
        let enter = |panel: &Panel| RunCache::open(self.store.folder())?.enter(panel.key());
        let sets = [to_cache[0].map(enter).transpose()?, to_cache[1].map(enter).transpose()?];
        let (folder, on_progress, total) =
            (self.store.folder(), &self.on_progress, self.store.episode_count()?);

        // A small corpus is taken in parts of batches, so that slow guests keep every thread busy.
        let wanted = 4 * (self.threads.count.get() - 1);
        let parts = (wanted / batches.clone().count().max(1)).next_power_of_two().min(BATCH as usize) as i64;
        let (pieces, size) = (batches.start * parts..batches.end * parts, BATCH / parts);

        let next = AtomicI64::new(pieces.start);
        let gathered = Mutex::new((gather, 0, Unfinished::default()));
        let work = || {
            let store = Store::open(folder)?;
            let mut memory = Memory::open(&store, sets)?;
            store.snapshot(|| {
                let blobs = store.blobs();
                let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for piece in taken.take_while(|piece| pieces.contains(piece)) {
                    let (batch, mut results) = (piece / parts, Vec::with_capacity(size as usize));
                    let [mut actives, mut trials] = memory.recall(batch)?;
                    for episode in &store.episodes_in(piece * size..(piece + 1) * size)? {
                        let scene = &LazyScene::new(&store, episode, &blobs);
                        let outline = &*store.outline(episode)?;
                        let active = actives.get(episode.digest, || match active.may_wake(outline) {
                            true => Ok(active.run(scene.open()?)?),
                            false => Ok(Run::default()),
                        })?;
                        let proposed = match proposed {
                            Some(Proposed { panel, changed, .. }) => trials.get(episode.digest, || {
                                let prior = Prior { run: active, changed };
                                match panel.may_differ(prior, outline) {
                                    true => Ok(panel.run_after(scene.open()?, Some(prior))?),
                                    false => Ok(active.clone()),
                                }
                            })?,
                            None => active,
                        };
                        results.push(visit(Visit { episode, outline, scene, active, proposed })?);
                    }
                    trials
                        .now
                        .retain(|(_, run)| proposed.is_none_or(|proposed| is_whole(run, proposed.changed)));
                    let whole = {
                        let (gather, done, unfinished) =
                            &mut *gathered.lock().unwrap_or_else(PoisonError::into_inner);
                        *done += results.len() as u64;
                        results.into_iter().for_each(gather);
                        on_progress(Progress { doing: "replaying", done: *done, total });
                        unfinished.add(batch, parts, [actives, trials])
                    };
                    whole.map_or(Ok(()), |runs| memory.keep(batch, runs))?;
                }
                memory.write()
            })
        };
        // One thread's failure ends the work of all.
        let work = || work().inspect_err(|_| next.store(pieces.end, Ordering::Relaxed));
        let threads = self.threads.count.get().min(pieces.clone().count());
        std::thread::scope(|scope| {
            let spawn = |_| {
                std::thread::Builder::new().stack_size(self.threads.stack_bytes).spawn_scoped(scope, work)
            };
            let workers: Vec<_> = (0..threads).map(spawn).collect();
            workers.into_iter().try_for_each(|worker| {
                worker
                    .map_err(HostError::other)?
                    .join()
                    .map_err(|_| HostError::new("a replay thread panicked"))?
            })
        })
    }
}

/// One panel's runs of one batch.
#[derive(Default)]
struct Runs {
    before: HashMap<Digest, Run>,
    now: Vec<(Digest, Run)>,
    any_fresh: bool,
}

impl Runs {
    fn get(&mut self, episode: Digest, run: impl FnOnce() -> Result<Run>) -> Result<&Run> {
        let known = if self.before.is_empty() { None } else { self.before.get(&episode).cloned() };
        self.any_fresh |= known.is_none();
        Ok(&self.now.push_mut((episode, known.map_or_else(run, Ok)?)).1)
    }
}

/// The batches of which only some parts are done, with how many.
#[derive(Default)]
struct Unfinished(HashMap<i64, (i64, [Runs; 2])>);

impl Unfinished {
    /// Takes in one of a batch's `parts`, and returns the whole batch after the last.
    fn add(&mut self, batch: i64, parts: i64, mut runs: [Runs; 2]) -> Option<[Runs; 2]> {
        let (done, earlier) = self.0.remove(&batch).unwrap_or_default();
        for (runs, earlier) in runs.iter_mut().zip(earlier) {
            runs.now.extend(earlier.now);
            runs.any_fresh |= earlier.any_fresh;
        }
        if done + 1 == parts {
            return Some(runs);
        }
        self.0.insert(batch, (done + 1, runs));
        None
    }
}

/// A thread's side of the cache, for the active panel and the proposed one.
struct Memory {
    cache: Option<RunCache>,
    sets: [Option<i64>; 2],
    unwritten: Vec<(i64, i64, Vec<u8>)>,
    unwritten_bytes: usize,
}

impl Memory {
    fn open(store: &Store, sets: [Option<i64>; 2]) -> Result<Self> {
        let cache = sets.iter().any(Option::is_some).then(|| RunCache::open(store.folder())).transpose()?;
        Ok(Self { cache, sets, unwritten: Vec::new(), unwritten_bytes: 0 })
    }

    fn recall(&self, batch: i64) -> Result<[Runs; 2]> {
        let mut recalled = [Runs::default(), Runs::default()];
        for (runs, set) in recalled.iter_mut().zip(self.sets) {
            runs.now.reserve(BATCH as usize);
            if let Some((cache, set)) = self.cache.as_ref().zip(set) {
                runs.before = cache.get(set, batch)?;
            }
        }
        Ok(recalled)
    }

    fn keep(&mut self, batch: i64, runs: [Runs; 2]) -> Result<()> {
        for (runs, set) in runs.into_iter().zip(self.sets) {
            if let Some(set) = set.filter(|_| runs.any_fresh) {
                let encoded = RunCache::encode(&runs.now);
                self.unwritten_bytes += encoded.len();
                self.unwritten.push((set, batch, encoded));
            }
        }
        if self.unwritten_bytes >= CACHE_WRITE_BYTES { self.write() } else { Ok(()) }
    }

    fn write(&mut self) -> Result<()> {
        if let Some(cache) = self.cache.as_ref().filter(|_| !self.unwritten.is_empty()) {
            cache.put(&std::mem::take(&mut self.unwritten))?;
            self.unwritten_bytes = 0;
        }
        Ok(())
    }
}
