//! A worker's part: both panels' runs of a shard's episodes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sprag_model::{Artifact, Blobs, HostError, Loader};

use super::{Answer, Done, Job, Parcel, Result, Shard, check_engine};
use crate::judge::panel::{Prior, is_whole};
use crate::judge::scene::StoredScene;
use crate::{Candidate, Panel, Threads};

impl Parcel<Shard> {
    pub fn work(self, loader: &Arc<dyn Loader>, threads: Threads) -> Result<Parcel<Answer>> {
        let (Shard { engine, active, candidate, episodes: jobs, .. }, cargo) =
            (self.heading, Arc::new(self.cargo));
        check_engine(engine, loader)?;
        let blobs: Arc<dyn Blobs> = cargo.clone();
        let artifact = Artifact::parse(blobs.get(candidate.digest)?).map_err(HostError::other)?;
        let active = Panel::new(&active, loader.clone(), blobs.clone());
        let proposed = Candidate::load(loader, &candidate.name, artifact, false)?.joining(&active);
        let changed = &candidate.name;

        let run = |job: &Job| -> Result<Done, HostError> {
            let scene = &StoredScene {
                recording: Arc::new(job.content.open(&cargo)?),
                workspace: job.content.workspace,
                blobs: &blobs,
            };
            let before = job.active.clone().map_or_else(|| active.run(scene), Ok)?;
            let after = proposed.run_after(scene, Some(Prior { run: &before, changed }))?;
            let runs = [job.active.is_none().then_some(before), is_whole(&after, changed).then_some(after)];
            Ok(Done { batch: job.batch, episode: job.content.digest, runs })
        };
        let next = AtomicUsize::new(0);
        let work = || {
            let taken = std::iter::from_fn(|| jobs.get(next.fetch_add(1, Ordering::Relaxed)));
            taken.map(run).collect::<Result<Vec<_>, _>>()
        };
        let mut episodes = Vec::new();
        std::thread::scope(|scope| -> Result<()> {
            let spawn =
                |_| std::thread::Builder::new().stack_size(threads.stack_bytes).spawn_scoped(scope, work);
            for thread in (0..threads.count.get().min(jobs.len())).map(spawn).collect::<Vec<_>>() {
                episodes.extend(thread?.join().map_err(|_| HostError::new("a replay thread panicked"))??);
            }
            Ok(())
        })?;
        episodes.sort_by_key(|done| (done.batch, done.episode));
        let heading = Answer { engine, panels: [active.key(), proposed.key()], episodes };
        Ok(Parcel { heading, cargo: Default::default() })
    }
}
