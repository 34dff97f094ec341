//! Everything that changes the active set, or asks whether it should change.

use sprag_gate::Decision;
use sprag_model::text::nearest;
use sprag_model::{Module, keywords};
use sprag_store::{Actor, Change, Generation, Transaction};

use crate::evaluate::Evaluation;
use crate::{Candidate, Engine, Error, Report, Result};

keywords! {
    pub enum Promotion { Auto = "auto", Manual = "manual" }
}

impl Engine {
    /// The gate's decision, with nothing recorded or promoted.
    pub fn replay(&self, candidate: &Candidate, fixes: &[String]) -> Result<Report> {
        match self.attempt(candidate, fixes, false)? {
            Some(evaluation) => Ok(evaluation.report),
            None => {
                let _nothing_moves = self.store.write()?;
                Ok(self.evaluate(candidate, fixes, false)?.report)
            }
        }
    }

    /// Decides and records. An admitted module joins the active set, unless promotion is manual.
    pub fn propose(&self, candidate: &Candidate, fixes: &[String]) -> Result<Report> {
        let (writing, evaluation) = self.settle(candidate, fixes)?;
        let joins = evaluation.report.decision == Decision::Admitted
            && evaluation.settings.promotion == Promotion::Auto;
        let change = Change::Propose(Box::new(evaluation.report.weighed.clone()));
        record(writing, evaluation, candidate, joins.then(|| candidate.module.clone()), self.actor, change)
    }

    /// The operator's override. The module is weighed all the same, so that the log shows what was accepted.
    pub fn promote(&self, candidate: &Candidate, reason: &str, lock: bool) -> Result<Report> {
        if let Some(fault) = candidate.fault.clone() {
            return Err(Error::Broken { name: candidate.module.name.clone(), fault });
        }
        let (writing, evaluation) = self.settle(candidate, &[])?;
        let old = evaluation.active.set.get(&candidate.module.name);
        let module = Module { locked: lock || old.is_some_and(|old| old.locked), ..candidate.module.clone() };
        if old == Some(&module) {
            return Err(Error::AlreadyActive(module.name));
        }
        let mut weighed = Box::new(evaluation.report.weighed.clone());
        weighed.module = module.clone();
        let change = Change::Promote { reason: reason.to_owned(), weighed };
        record(writing, evaluation, candidate, Some(module), Actor::Operator, change)
    }

    /// The version of `name` that was weighed last.
    pub fn last_proposed(&self, name: &str) -> Result<Candidate> {
        let Some((seq, module)) = self.store.proposals(name)?.pop() else {
            return Err(Error::NeverProposed {
                name: name.to_owned(),
                nearest: nearest(name, self.store.module_names()?),
            });
        };
        let built_here = self.store.entry(seq)?.entry.weighed().is_some_and(|weighed| weighed.built_here);
        Candidate::load(&self.loader, name, self.store.artifact(module.digest)?, built_here)
    }

    pub fn retire(&self, name: &str, reason: &str) -> Result<Generation> {
        let mut writing = self.store.write()?;
        let active = writing.active()?;
        if active.set.get(name).is_none() {
            let names = active.set.modules.into_iter().map(|module| module.name);
            return Err(Error::NotActive { name: name.to_owned(), nearest: nearest(name, names) });
        }
        let generation = writing.activate(active.set.without(name), Some(active.number))?;
        writing
            .commit(Actor::Operator, Change::Retire { name: name.to_owned(), reason: reason.to_owned() })?;
        Ok(generation)
    }

    /// Restores an earlier set as a new generation. Rolling back again goes further back, never
    /// forward to what was just undone. Returns the generation that was left, the one that was
    /// restored and the new one.
    pub fn rollback(&self, to: Option<u64>) -> Result<[Generation; 3]> {
        let mut writing = self.store.write()?;
        let active = writing.active()?;
        let restored =
            writing.generation(to.or(active.before).ok_or(Error::NothingToRollBack(active.number))?)?;
        if to.is_some() && restored.set == active.set {
            return Err(Error::SameGeneration(restored.number));
        }
        let generation = writing.activate(restored.set.clone(), restored.before)?;
        writing.commit(Actor::Operator, Change::Rollback { to: restored.number })?;
        Ok([active, restored, generation])
    }

    /// An evaluation without the write lock. None if the store moved meanwhile, whatever came of it.
    fn attempt(
        &self,
        candidate: &Candidate,
        fixes: &[String],
        recording: bool,
    ) -> Result<Option<Evaluation>> {
        let position = self.store.position()?;
        let evaluation = self.evaluate(candidate, fixes, recording);
        (self.store.position()? == position).then_some(evaluation).transpose()
    }

    /// An evaluation that holds at the moment of commit. The long work is done without the lock; if
    /// anything moved, it is done again under the lock, where the cache leaves only the difference.
    fn settle(&self, candidate: &Candidate, fixes: &[String]) -> Result<(Transaction<'_>, Evaluation)> {
        let first = self.attempt(candidate, fixes, true)?;
        let writing = self.store.write()?;
        let position = writing.position()?;
        match first.filter(|first| first.position == position) {
            Some(evaluation) => Ok((writing, evaluation)),
            None => Ok((writing, self.evaluate(candidate, fixes, true)?)),
        }
    }
}

fn record(
    mut writing: Transaction,
    evaluation: Evaluation,
    candidate: &Candidate,
    joins: Option<Module>,
    actor: Actor,
    change: Change,
) -> Result<Report> {
    let Evaluation { mut report, evidence, active, .. } = evaluation;
    if let Some(module) = joins {
        report.generation = Some(writing.activate(active.set.with(module), Some(active.number))?.number);
    }
    let cases = report
        .cases
        .iter()
        .zip(&evidence)
        .map(|(case, evidence)| (case.episode.as_str(), case.outcome, evidence));
    writing.keep_proposal(&candidate.module, &candidate.artifact, cases)?;
    writing.commit(actor, change)?;
    Ok(report)
}
