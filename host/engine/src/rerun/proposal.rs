//! The fresh runs of one proposal. They are made without the store's lock, so the store may move meanwhile.

use sprag_model::{Digest, Hasher};
use sprag_store::Transaction;

use super::{Planned, RunSeries};
use crate::admit::evaluate::{Evaluation, Purpose};
use crate::{Candidate, Engine, Result};

/// What runs depend on: the active set, the runner and its folder. Any other change to the store only alters
/// which runs are needed.
type Basis = (Digest, String, String);

#[derive(Default)]
pub(crate) struct ProposalRuns<'e> {
    series: Option<(Basis, RunSeries<'e>)>,
    /// Runs that were made on another basis. They say nothing now, but count against `max_runs`.
    abandoned: u64,
    /// `max_runs` ended them with a question still open.
    ran_out: bool,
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
        let (set, settings) = (evaluation.active.set.clone(), evaluation.settings.weighing.clone());
        let arms = [engine.arm(&set, None)?, engine.arm(&set, Some(candidate))?];
        let arms = arms.each_ref();
        let basis = (arms[0].key, settings.runner.clone(), settings.runner_folder.clone());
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
        series.drive(&mut Planned(&mut plan, |_: &str| arms))?;

        let writing = engine.store.write()?;
        if writing.position()? != evaluation.position {
            evaluation = engine.evaluate(candidate, fixes, Purpose::Rerun)?;
            let holds = evaluation.active.set == set && evaluation.settings.weighing == settings;
            let complete =
                resumed(&evaluation, series).filter(|plan| holds && plan.clone().start().is_none());
            let Some(complete) = complete else { return Ok(None) };
            plan = complete;
        }
        evaluation.settle(plan);
        evaluation.spent = Some(series.spent());
        self.ran_out = evaluation.proposal.reruns.as_ref().is_some_and(|reruns| reruns.ran_out);
        Ok(Some((writing, evaluation)))
    }

    /// Call once the decision is logged. Runs that ran out are kept, for the same proposal to go on from.
    pub fn finish(self) -> Result<()> {
        self.series.filter(|_| !self.ran_out).map_or(Ok(()), |(_, series)| series.close().map(drop))
    }
}
