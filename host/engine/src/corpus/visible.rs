//! What one actor may see. A share of the tasks is held out from the proposer, so that a module which
//! memorises the corpus meets episodes that its author never read.

use std::sync::PoisonError;

use sprag_files::Snapshot;
use sprag_gate::Tally;
use sprag_model::text::nearest;
use sprag_model::{Block, Digest, Episode, Fraction, Hasher, Label, Recording};
use sprag_store::{Actor, Change, Logged, Store, StoredEpisode, Totals, Weighed};

use crate::{Engine, Error, Result, Settings};

/// Which tasks an actor may see.
#[derive(Clone)]
pub(crate) struct Visibility {
    keyed: Hasher,
    share: Fraction,
    actor: Actor,
    running: Vec<String>,
}

impl Visibility {
    pub fn of(store: &Store, actor: Actor) -> Result<Self> {
        let mut keyed = Hasher::new("sprag holdout");
        keyed.part(store.secret()?);
        Ok(Self { keyed, share: Settings::of(store)?.weighing.holdout, actor, running: Vec::new() })
    }

    /// A task keeps its side as the corpus grows, and a larger share only adds tasks.
    pub fn is_held_out(&self, task: &str) -> bool {
        self.share.includes(self.keyed.clone().part(task).finish()) && !self.is_running(task)
    }

    pub fn is_running(&self, episode: &str) -> bool {
        self.running.iter().any(|name| name == episode)
    }

    pub fn sees_all(&self) -> bool {
        self.actor == Actor::Operator || self.share == Fraction::ZERO
    }

    pub fn sees_task(&self, task: &str) -> bool {
        self.sees_all() || !self.is_held_out(task)
    }

    pub fn sees(&self, episode: &StoredEpisode) -> bool {
        self.sees_task(episode.task_or_name())
    }
}

/// The episodes and the log, as one actor may read them. It never hands a proposer a held-out episode, and
/// an episode's content is read only for one that it has handed out.
pub struct Corpus<'a> {
    store: &'a Store,
    visibility: Visibility,
}

impl Corpus<'_> {
    /// Runs `read` on one state of the store, whatever is written meanwhile.
    pub fn at_one_moment<T, E: From<sprag_store::Error>>(
        &self,
        read: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        self.store.snapshot(read)
    }

    pub fn find(&self, name: &str) -> Result<Option<StoredEpisode>> {
        Ok(self.store.find_episode(name)?.filter(|episode| self.visibility.sees(episode)))
    }

    /// Those among the last `number` that arrived, newest first.
    pub fn newest(&self, number: i64) -> Result<Vec<StoredEpisode>> {
        let end = self.store.episode_ids()?.end;
        let episodes = self.store.episodes_in(end - number..end)?.into_iter().rev();
        Ok(episodes.filter(|episode| self.visibility.sees(episode)).collect())
    }

    pub fn recording(&self, episode: &StoredEpisode) -> Result<Recording> {
        Ok(self.store.recording(episode, &self.store.blobs())?)
    }

    pub fn unpack(&self, episode: &StoredEpisode) -> Result<Episode> {
        Ok(self.store.unpack(episode)?)
    }

    /// The files that the episode left.
    pub fn workspace(&self, episode: &StoredEpisode) -> Option<Snapshot> {
        episode.workspace.map(|tree| Snapshot::new(tree, self.store.blobs()))
    }

    /// The calls, counted from 0, that would have been blocked but for shadow mode.
    pub fn shadowed(&self, episode: &StoredEpisode) -> Result<Vec<(u32, Block)>> {
        Ok(self.store.shadowed(episode)?)
    }

    /// A run that is still going has a task only if an earlier part of it was stored.
    pub fn sees_run(&self, name: &str) -> Result<bool> {
        if self.visibility.sees_all() {
            return Ok(true);
        }
        let stored = self.store.find_episode(name)?;
        Ok(self.visibility.sees_task(stored.as_ref().map_or(name, StoredEpisode::task_or_name)))
    }

    pub fn each_episode<E: From<sprag_store::Error>>(
        &self,
        mut visit: impl FnMut(StoredEpisode) -> Result<(), E>,
    ) -> Result<(), E> {
        self.store
            .each_episode(|episode| if self.visibility.sees(&episode) { visit(episode) } else { Ok(()) })
    }

    /// A held-out episode gets the same error as one that does not exist, and is never suggested.
    pub fn episode(&self, name: &str) -> Result<StoredEpisode> {
        if let Some(episode) = self.find(name)? {
            return Ok(episode);
        }
        let mut names = Vec::new();
        self.each_episode(|episode| {
            names.push(episode.name);
            Ok::<_, sprag_store::Error>(())
        })?;
        Err(sprag_store::Error::UnknownEpisode { name: name.to_owned(), nearest: nearest(name, names) }
            .into())
    }

    pub fn totals(&self) -> Result<Totals> {
        if self.visibility.sees_all() {
            return Ok(self.store.totals()?);
        }
        let mut totals = Totals::default();
        self.each_episode(|episode| {
            totals.total += 1;
            totals.calls += u64::from(episode.calls);
            *match episode.annotations.label {
                Some(Label::Pass) => &mut totals.pass,
                Some(Label::Fail) => &mut totals.fail,
                None => &mut totals.unlabelled,
            } += 1;
            Ok::<_, sprag_store::Error>(())
        })?;
        Ok(totals)
    }

    /// The newest `limit` entries of the log, or all.
    pub fn log(&self, limit: Option<u32>) -> Result<Vec<Logged>> {
        self.store.log(limit)?.into_iter().map(|logged| self.concealed(logged)).collect()
    }

    pub fn entry(&self, seq: u64) -> Result<Logged> {
        self.concealed(self.store.entry(seq)?)
    }

    /// Of a decision, a proposer gets only the word. The task of an episode that is gone cannot be
    /// told, so its name is hidden too.
    fn concealed(&self, mut logged: Logged) -> Result<Logged> {
        if self.visibility.sees_all() {
            return Ok(logged);
        }
        let shown = |name: &String| matches!(self.find(name), Ok(Some(_)));
        match &mut logged.entry.change {
            Change::Propose(weighed) | Change::Promote { weighed, .. } => {
                conceal(weighed);
                weighed.episode.take_if(|name| !shown(name));
            }
            Change::Confirm(ended) | Change::Withdraw(ended) => ended.episodes.retain(shown),
            Change::Label { episodes } => episodes.retain(|name, _| shown(name)),
            Change::Forget { episodes } | Change::Expire { episodes } => episodes.retain(shown),
            Change::Record { dropped, unmet, .. } => {
                dropped.retain(shown);
                unmet.retain(|name, _| shown(name));
            }
            _ => {}
        }
        Ok(logged)
    }
}

fn conceal(weighed: &mut Weighed) {
    weighed.reasons = vec!["the reasons are the operator's to see".to_owned()];
    (weighed.tally, weighed.replay_digest) = (Tally::default(), Digest::default());
    weighed.witnesses.clear();
    (weighed.proposal.fixes, weighed.proposal.reruns) = (Vec::new(), None);
}

impl Engine {
    pub fn corpus(&self) -> Result<Corpus<'_>> {
        Ok(Corpus { store: &self.store, visibility: self.visibility()? })
    }

    pub(crate) fn visibility(&self) -> Result<Visibility> {
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Ok(Visibility { running, ..Visibility::of(&self.store, self.actor)? })
    }

    /// Says that the stored episode `name` is a copy of one that is under way. An agent knows the session that
    /// it is in, so nothing is gained by holding that one out, and its score so far does not say how it will end.
    pub fn note_running(&self, name: &str) {
        self.running.lock().unwrap_or_else(PoisonError::into_inner).push(name.to_owned());
    }

    /// Each decision tells a proposer a little of the held-out tasks, so it gets only so many.
    pub(crate) fn allow_attempt(&self) -> Result<()> {
        let allowed = self.settings()?.weighing.max_attempts;
        if self.visibility()?.sees_all() || self.store.recent_attempts()? < allowed {
            Ok(())
        } else {
            Err(Error::TooManyAttempts(allowed))
        }
    }
}
