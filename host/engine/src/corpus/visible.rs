//! What one actor may see. A share of the tasks is held out from the proposer, so that a module which
//! memorises the corpus meets episodes that its author never read.

use sprag_gate::Tally;
use sprag_model::text::nearest;
use sprag_model::{Digest, Fraction, Hasher, Label};
use sprag_store::{Actor, Change, Logged, Store, StoredEpisode, Totals, Weighed};

use crate::{Engine, Error, Result, Settings};

/// Anything that shows episodes or log entries to a proposer reads them through this.
#[derive(Clone)]
pub struct Visibility {
    keyed: Hasher,
    share: Fraction,
    actor: Actor,
}

impl Visibility {
    pub fn of(store: &Store, actor: Actor) -> Result<Self> {
        let mut keyed = Hasher::new("sprag holdout");
        keyed.part(store.secret()?);
        Ok(Self { keyed, share: Settings::of(store)?.weighing.holdout, actor })
    }

    /// A task keeps its side as the corpus grows, and a larger share only adds tasks.
    pub fn is_held_out(&self, task: &str) -> bool {
        self.share.includes(self.keyed.clone().part(task).finish())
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

    /// A run that is still going has a task only if an earlier part of it was stored.
    pub fn sees_run(&self, store: &Store, name: &str) -> sprag_store::Result<bool> {
        if self.sees_all() {
            return Ok(true);
        }
        let stored = store.find_episode(name)?;
        Ok(self.sees_task(stored.as_ref().map_or(name, StoredEpisode::task_or_name)))
    }

    pub fn each_episode<E: From<sprag_store::Error>>(
        &self,
        store: &Store,
        mut visit: impl FnMut(StoredEpisode) -> Result<(), E>,
    ) -> Result<(), E> {
        store.each_episode(|episode| if self.sees(&episode) { visit(episode) } else { Ok(()) })
    }

    /// A held-out episode gets the same error as one that does not exist, and is never suggested.
    pub fn episode(&self, store: &Store, name: &str) -> sprag_store::Result<StoredEpisode> {
        if let Some(episode) = store.find_episode(name)?.filter(|episode| self.sees(episode)) {
            return Ok(episode);
        }
        let mut names = Vec::new();
        self.each_episode(store, |episode| {
            names.push(episode.name);
            Ok::<_, sprag_store::Error>(())
        })?;
        Err(sprag_store::Error::UnknownEpisode { name: name.to_owned(), nearest: nearest(name, names) })
    }

    pub fn totals(&self, store: &Store) -> sprag_store::Result<Totals> {
        if self.sees_all() {
            return store.totals();
        }
        let mut totals = Totals::default();
        self.each_episode(store, |episode| {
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
    pub fn log(&self, store: &Store, limit: Option<u32>) -> Result<Vec<Logged>> {
        store.log(limit)?.into_iter().map(|logged| self.entry(store, logged)).collect()
    }

    /// Of a decision, a proposer gets only the word. The task of an episode that is gone cannot be
    /// told, so its name is hidden too.
    pub fn entry(&self, store: &Store, mut logged: Logged) -> Result<Logged> {
        if self.sees_all() {
            return Ok(logged);
        }
        let shown =
            |name: &String| matches!(store.find_episode(name), Ok(Some(episode)) if self.sees(&episode));
        match &mut logged.entry.change {
            Change::Propose(weighed) | Change::Promote { weighed, .. } => conceal(weighed),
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
    (weighed.proposal.fixes, weighed.proposal.reruns) = (Vec::new(), None);
}

impl Engine {
    pub fn visibility(&self) -> Result<Visibility> {
        Visibility::of(&self.store, self.actor)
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

    /// The episode of that name, if this actor may see it.
    pub fn episode(&self, name: &str) -> Result<StoredEpisode> {
        Ok(self.visibility()?.episode(&self.store, name)?)
    }
}
