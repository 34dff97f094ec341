//! The fresh runs of one proposal. They are made without the store's lock, so the store may move meanwhile.

use sprag_gate::Estimate;
use sprag_model::{Digest, Hasher};
use sprag_store::Transaction;

use super::{Order, Planned, RunSeries, Schedule, Scores};
use crate::admit::evaluate::{Evaluation, Purpose};
use crate::{Candidate, Engine, Error, Result};

/// What runs depend on: the active set, the agent, the runner and its folder. Any other change to the store
/// only alters which runs are needed.
type Basis = (Digest, [String; 3]);

/// The active version of a module, and whether an edit to it from some episode waits for the operator.
type VersionAndWait = (Option<Digest>, bool);

/// A schedule that ends early once its runs are no longer wanted.
struct While<S, F>(S, F);

impl<'a, S: Schedule<'a>, F: Fn() -> bool> Schedule<'a> for While<S, F> {
    type Ticket = S::Ticket;

    fn next(&mut self) -> Option<(S::Ticket, Order<'a>)> {
        self.1().then(|| self.0.next())?
    }

    fn done(&mut self, ticket: S::Ticket, scores: Scores) {
        self.0.done(ticket, scores);
    }
}

impl Engine {
    /// The fresh runs that [`propose`](Self::propose) would make. None if it would make none.
    pub fn planned_runs(&self, candidate: &Candidate) -> Result<Option<Estimate>> {
        let evaluation = self.evaluate(candidate, &[], Purpose::Rerun)?;
        let plan = evaluation.plan(evaluation.settings.weighing.max_runs);
        Ok(plan.filter(|_| evaluation.needs_runs()).map(|plan| plan.estimate()))
    }

    fn standing_of(&self, candidate: &Candidate) -> Result<VersionAndWait> {
        let (name, episode) = (&candidate.module.name, &candidate.origin.episode);
        let waiting = if episode.is_some() { self.store.waiting()? } else { Vec::new() };
        let waits = waiting
            .iter()
            .filter_map(|it| it.weighed())
            .any(|it| it.module.name == *name && it.episode == *episode);
        Ok((self.store.active()?.set.get(name).map(|module| module.digest), waits))
    }
}

#[derive(Default)]
pub(crate) struct ProposalRuns<'e> {
    series: Option<(Basis, RunSeries<'e>)>,
    /// Runs that were made on another basis. They say nothing now, but count against `max_runs`.
    abandoned: u64,
    /// `max_runs` ended them with a question still open.
    ran_out: bool,
    /// How the module stood before the first run.
    standing: Option<VersionAndWait>,
}

impl<'e> ProposalRuns<'e> {
    /// Makes the runs that `evaluation` needs and takes the lock. Gives the evaluation with their results,
    /// or none if the store has moved so that others are needed.
    pub fn settle(
        &mut self,
        engine: &'e Engine,
        candidate: &Candidate,
        fixes: &[String],
        mut evaluation: Evaluation,
    ) -> Result<Option<(Transaction<'e>, Evaluation)>> {
        // Runs on a waiting edit must neither overrule the operator's answer nor drop what they have accepted since.
        let before = *self.standing.get_or_insert(engine.standing_of(candidate)?);
        let is_wanted = || !before.1 || engine.standing_of(candidate).is_ok_and(|now| now == before);
        let (set, settings) = (evaluation.active.set.clone(), evaluation.settings.weighing.clone());
        let arms = [engine.arm(&set, None)?, engine.arm(&set, Some(candidate))?];
        let arms = arms.each_ref();
        let basis =
            (arms[0].key, [&settings.agent, &settings.runner, &settings.runner_folder].map(String::clone));
        let series = match self.series.take() {
            Some((held, series)) if held == basis => series,
            stale => {
                self.abandoned += stale.map_or(Ok(0), |(_, series)| series.close())?;
                RunSeries::open(
                    engine,
                    Hasher::new("sprag proposal").part(arms[0].key.0).part(arms[1].key.0),
                )?
            }
        };
        let (budget, (_, series)) =
            (settings.max_runs.saturating_sub(self.abandoned), self.series.insert((basis, series)));
        let resumed = |evaluation: &Evaluation, series: &RunSeries| {
            let mut plan = evaluation.plan(budget)?;
            plan.resume(|task, round| series.earlier(task, round, arms));
            Some(plan)
        };
        let Some(mut plan) = resumed(&evaluation, series) else { return Ok(None) };
        tracing::info!("fresh runs decide `{}`: {}", candidate.module.name, plan.estimate());
        series.drive(&mut While(Planned(&mut plan, |_: &str| arms), is_wanted))?;

        let writing = engine.store.write()?;
        if !is_wanted() {
            self.series.take().map(|(_, series)| series.close()).transpose()?;
            return Err(Error::Overtaken(candidate.module.name.clone()));
        }
        if writing.position()? != evaluation.position {
            evaluation = engine.evaluate(candidate, fixes, Purpose::Rerun)?;
            let holds = evaluation.active.set == set && evaluation.settings.weighing == settings;
            let complete =
                resumed(&evaluation, series).filter(|plan| holds && plan.clone().start().is_none());
            let Some(complete) = complete else { return Ok(None) };
            plan = complete;
        }
        evaluation.settle(plan);
        let spent = *evaluation.spent.insert(series.spent());
        if let Some(reruns) = &mut evaluation.proposal.reruns {
            reruns.seconds = Some(spent.seconds.ceil() as u64);
            reruns.cost_millionths = spent.cost.map(|cost| (cost * 1e6).round() as u64);
            self.ran_out = reruns.ran_out;
        }
        Ok(Some((writing, evaluation)))
    }

    /// Call once the decision is logged. Runs that ran out are kept, for the same proposal to go on from.
    pub fn finish(self) -> Result<()> {
        self.series.filter(|_| !self.ran_out).map_or(Ok(()), |(_, series)| series.close().map(drop))
    }
}
