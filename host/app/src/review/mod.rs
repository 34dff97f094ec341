//! What a person should look at, and what their answers do.

pub(crate) mod diff;
mod dispute;
mod ledger;
mod news;
mod observe;
mod queue;
mod session;
#[cfg(test)]
mod tests;
mod waiting;

use anyhow::Result;
use sprag_engine::{Candidate, Operator, Surveyed};

pub use self::dispute::Dispute;
pub use self::ledger::StoreLedger;
pub use self::news::news;
pub use self::queue::{Group, Item, Stage, Subject};
pub use self::session::{Answer, Card, Key, Ledger, Session, Written};
pub use self::waiting::{Edit, FloorOnly, Unconfirmed};
use crate::App;

/// The calls and episodes to ask about.
pub struct Questions {
    pub rules: Vec<Unconfirmed>,
    pub groups: Vec<Group>,
    pub episodes: usize,
    pub protected: u64,
}

impl App {
    /// The rules of [`questions`](Self::questions), if they can be told without replaying the corpus: that
    /// is, if none has a floor.
    pub fn rules_without_replay(&self, operator: Operator) -> Result<Option<Vec<Unconfirmed>>> {
        let has_floor = self.engine.active()?.set.modules.iter().any(|module| module.floor.is_some());
        (!has_floor).then(|| self.unconfirmed(operator, &[])).transpose()
    }

    /// The hits of `starters` are asked about as well as those of the active set.
    pub fn questions(&self, operator: Operator, starters: &[Candidate]) -> Result<Questions> {
        let (engine, policy, mut observed) = (&self.engine, self.workshop.settings.policy, Vec::new());
        let settled = StoreLedger::new(engine, operator).settled()?;
        let visit = |surveyed: Surveyed| observe::episode(&surveyed, &policy, &settled);
        engine.survey(&engine.panel(&engine.active()?.set.modules), starters, visit, |one| {
            observed.push(one)
        })?;
        observed.sort_by_key(|episode| episode.id);
        let protects = |episode: &&queue::Observed| episode.length > 0 && episode.standing.protected(&policy);
        let protected = observed.iter().filter(protects).count() as u64;
        let floor_only: Vec<_> = observed.iter().flat_map(|episode| episode.floor_only.clone()).collect();
        let rules = self.unconfirmed(operator, &floor_only)?;
        Ok(Questions { rules, episodes: observed.len(), protected, groups: queue::build(observed, &policy) })
    }
}
