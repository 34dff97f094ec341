//! What a person should look at, and what their answers do.

mod ledger;
mod observe;
mod queue;
mod session;
#[cfg(test)]
mod tests;

use anyhow::Result;
use sprag_engine::{Candidate, Operator, Surveyed};

pub use self::ledger::StoreLedger;
pub use self::queue::{Group, Item, Stage, Subject};
pub use self::session::{Answer, Card, Key, Ledger, Session, Written};
use crate::App;

/// The calls and episodes to ask about.
pub struct Questions {
    pub groups: Vec<Group>,
    pub episodes: usize,
    pub protected: u64,
}

impl App {
    /// The hits of `starters` are asked about as well as those of the active set.
    pub fn questions(&self, operator: Operator, starters: &[Candidate]) -> Result<Questions> {
        let (engine, policy, mut observed) = (&self.engine, self.workshop.settings.policy, Vec::new());
        let settled = StoreLedger::new(engine, operator).settled()?;
        let visit = |surveyed: Surveyed| observe::episode(&surveyed, &policy, &settled);
        engine.survey(&engine.panel(&engine.active()?.set.modules), starters, visit, |one| {
            observed.push(one)
        })?;
        let protected = observed.iter().filter(|episode| episode.standing.protected(&policy)).count() as u64;
        Ok(Questions { episodes: observed.len(), protected, groups: queue::build(observed, &policy) })
    }
}
