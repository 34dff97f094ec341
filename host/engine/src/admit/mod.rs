//! Everything that changes the active set, or asks whether it should change.

pub(crate) mod candidate;
mod conclude;
pub(crate) mod evaluate;
mod everyday;
pub(crate) mod examples;
pub(crate) mod margins;
pub(crate) mod origin;
pub(crate) mod probation;
pub(crate) mod report;
mod texts;
mod unrecorded;
pub(crate) mod weigh;

use sprag_gate::{Author, Decision};
use sprag_model::text::nearest;
use sprag_model::{Authority, Digest, Hasher, Kind, Module, keywords};
use sprag_store::{Actor, Change, Generation, Transaction, weighing};

use crate::admit::evaluate::{Evaluation, Purpose};
use crate::rerun::ProposalRuns;
use crate::{Candidate, Engine, Error, Operator, Report, Result};

keywords! {
    pub enum Promotion { Auto = "auto", Manual = "manual" }
}

impl Engine {
    /// The gate's decision on the recordings, with nothing promoted and no run spent.
    pub fn replay(&self, candidate: &Candidate, fixes: &[String]) -> Result<Report> {
        self.allow_attempt()?;
        let evaluation = match self.evaluate_unlocked(candidate, fixes, Purpose::Replay)? {
            Some(evaluation) => evaluation,
            None => {
                let _nothing_moves = self.store.write()?;
                self.evaluate(candidate, fixes, Purpose::Replay)?
            }
        };
        let is_attempt = !evaluation.visibility.sees_all();
        let report = evaluation.report(candidate);
        if is_attempt {
            let writing = self.store.write()?;
            self.allow_attempt()?;
            let Report { digest, decision, .. } = report;
            writing.commit(
                self.actor,
                Change::Weighing(weighing::Change::Replay { name: report.name.clone(), digest, decision }),
            )?;
        }
        Ok(report)
    }

    /// [`replay`](Self::replay) for a store that nothing else uses. The runs are cached as a proposal's are,
    /// so that a row of decisions costs what it did the first time.
    pub fn decide_again(
        &self,
        _: Operator,
        candidate: &Candidate,
        fixes: &[String],
        overridden: bool,
    ) -> Result<Report> {
        let purpose = if overridden { Purpose::Override } else { Purpose::Record };
        Ok(self.evaluate(candidate, fixes, purpose)?.report(candidate))
    }

    /// Stands for all that makes a decision of the same evidence: what runs the modules, and the gate's rules.
    pub fn fingerprint(&self) -> Digest {
        Hasher::new("sprag gate 2").part(self.loader.fingerprint().0).finish()
    }

    /// Decides and records. An admitted module joins the active set, unless promotion is manual.
    /// Where there is a runner, fresh runs settle what the recordings cannot, which can take long.
    pub fn propose(&self, candidate: &Candidate, fixes: &[String]) -> Result<Report> {
        self.allow_attempt()?;
        let mut runs = ProposalRuns::default();
        loop {
            let (writing, evaluation) = self.evaluate_and_lock(candidate, fixes, Purpose::Rerun)?;
            if !evaluation.needs_runs() {
                return self.decide(writing, evaluation, candidate);
            }
            // Runs take minutes, so the lock is let go. If the store moves meanwhile in a way that calls for
            // other runs, the recordings are judged again.
            drop(writing);
            if let Some((writing, evaluation)) = runs.settle(self, candidate, fixes, evaluation)? {
                let report = self.decide(writing, evaluation, candidate)?;
                return runs.finish().map(|()| report);
            }
        }
    }

    /// [`propose`](Self::propose) for a caller that cannot wait for fresh runs.
    pub fn propose_on_recordings(&self, candidate: &Candidate, fixes: &[String]) -> Result<Report> {
        let (writing, evaluation) = self.evaluate_and_lock(candidate, fixes, Purpose::Record)?;
        self.decide(writing, evaluation, candidate)
    }

    fn decide(
        &self,
        writing: Transaction,
        mut evaluation: Evaluation,
        candidate: &Candidate,
    ) -> Result<Report> {
        self.allow_attempt()?;
        // The operator may ask again for an agent's edit, which stays the agent's.
        let actor = if evaluation.proposal.author == Author::Agent { Actor::Proposer } else { self.actor };
        let authority = evaluation.ruling().authority.unwrap_or(Authority::Firm);
        let module = Module { authority, ..candidate.module.clone() };
        let weighed = Box::new(evaluation.weighed(candidate, module, self.fingerprint()));
        let joins =
            weighed.decision == Decision::Admitted && evaluation.settings.promotion == Promotion::Auto;
        let joins = joins.then(|| writing.stacked(&candidate.module, actor, authority)).transpose()?;
        record(writing, evaluation, candidate, joins, actor, Change::Propose(weighed))
    }

    /// The operator's override. The module is weighed all the same, so that the log shows what was accepted.
    pub fn promote(&self, _: Operator, candidate: &Candidate, reason: &str, lock: bool) -> Result<Report> {
        if let Some(fault) = candidate.fault.clone() {
            return Err(Error::Broken { name: candidate.module.name.clone(), fault });
        }
        let (writing, mut evaluation) = self.evaluate_and_lock(candidate, &[], Purpose::Override)?;
        let old = evaluation.active.set.get(&candidate.module.name);
        let module = Module { locked: lock || old.is_some_and(|old| old.locked), ..candidate.module.clone() };
        if old == Some(&module) {
            return Err(Error::AlreadyActive(module.name));
        }
        let weighed = Box::new(evaluation.weighed(candidate, module.clone(), self.fingerprint()));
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

    pub fn retire(&self, _: Operator, name: &str, reason: &str) -> Result<Generation> {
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
    pub fn rollback(&self, _: Operator, to: Option<u64>) -> Result<[Generation; 3]> {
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
    fn evaluate_unlocked(
        &self,
        candidate: &Candidate,
        fixes: &[String],
        purpose: Purpose,
    ) -> Result<Option<Evaluation>> {
        let position = self.store.position()?;
        let evaluation = self.evaluate(candidate, fixes, purpose);
        (self.store.position()? == position).then_some(evaluation).transpose()
    }

    /// An evaluation that holds at the moment of commit. The long work is done without the lock; if
    /// anything moved, it is done again under the lock, where the cache leaves only the difference.
    fn evaluate_and_lock(
        &self,
        candidate: &Candidate,
        fixes: &[String],
        purpose: Purpose,
    ) -> Result<(Transaction<'_>, Evaluation)> {
        let first = self.evaluate_unlocked(candidate, fixes, purpose)?;
        let writing = self.store.write()?;
        let position = writing.position()?;
        match first.filter(|first| first.position == position) {
            Some(evaluation) => Ok((writing, evaluation)),
            None => Ok((writing, self.evaluate(candidate, fixes, purpose)?)),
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
    let active = &evaluation.active;
    let in_force = joins.as_ref().filter(|module| module.kind() == Kind::Rule);
    let authority = in_force.map(|rule| rule.authority).or(evaluation.ruling().authority);
    let floor = in_force.and_then(|rule| Some(rule.floor.as_ref()?.digest));
    let joined =
        joins.map(|module| writing.activate(active.set.with(module), Some(active.number))).transpose()?;
    // A regression that runs cleared is kept as the recording has it, so `guard` knows that it was accepted.
    let cases = evaluation.details().filter_map(|detail| {
        let (outcome, evidence) = detail.recorded.as_ref()?;
        Some((detail.report.episode.as_str(), *outcome, evidence))
    });
    writing.keep_proposal(&candidate.module, &candidate.artifact, cases)?;
    writing.commit(actor, change)?;
    Ok(Report {
        generation: joined.map(|made| made.number),
        authority,
        floor,
        ..evaluation.report(candidate)
    })
}
