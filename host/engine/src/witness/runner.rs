//! Tries changes in the order of their cost, until a budget of fuel is spent.
//!
//! Cases are run in batches, whose sizes depend only on the fuel that earlier runs took. So the same cases are
//! tried on any machine, with any number of threads.

use std::ops::RangeInclusive;
use std::sync::Arc;

use sprag_model::HostError;

use super::change::Change;
use super::input::Input;
use super::origin::Origin;
use super::start::Start;
use super::vary::{self, words::Words};
use super::version::{Version, each};
use crate::Threads;

const CHECKER_FUEL: u64 = 2_400_000_000;
const RULE_FUEL: u64 = 1_000_000_000;
/// What each thread may spend on a native checker.
const NATIVE_NANOSECONDS: u64 = 8_000_000_000;
/// Fewer cases than this are too few to say that a module is no weaker, unless they are all that there are.
const ENOUGH_CASES: u64 = 200;
const ENOUGH_NATIVE_CASES: u64 = 100;
/// A slow module's budget grows to this many times the usual one, to pay for enough cases.
const MOST_STRETCH: u64 = 20;
const MOST_NATIVE_STRETCH: u64 = 3;
const MOST_CASES: u64 = 8_000;
const LARGEST_BATCH: u64 = 32;
/// Packing one byte of an episode takes about as long as this much fuel.
const FUEL_A_BYTE: u64 = 10;

/// One change to one start, or two.
#[derive(Clone)]
pub(super) struct Case {
    pub start: Arc<Start>,
    pub change: Change,
    pub then: Option<Change>,
    pub plain: bool,
    cost: u32,
}

impl Case {
    pub fn followed_by(&self, second: Change) -> Self {
        Self { then: Some(second), ..self.clone() }
    }

    /// All that leads from the origin to this case.
    pub fn changes(&self) -> Vec<Change> {
        self.start.changes.iter().chain([&self.change]).chain(&self.then).cloned().collect()
    }
}

/// A case, the input that it made and what came of running that.
pub(super) type Tried<'c, R> = (&'c Case, Input, R);

pub(super) struct Runner {
    /// The old version and the new one, or one alone.
    pub versions: Vec<Version>,
    pub words: Words,
    threads: Threads,
    budget: u64,
    spent: u64,
    pub cases: u64,
}

impl Runner {
    pub fn new(versions: Vec<Version>, words: Words, threads: Threads) -> Self {
        let budget = match versions[0].is_rule() {
            _ if versions.iter().any(Version::is_native) => NATIVE_NANOSECONDS * threads.count.get() as u64,
            true => RULE_FUEL,
            false => CHECKER_FUEL,
        };
        Self { versions, words, threads, budget, spent: 0, cases: 0 }
    }

    pub fn is_rule(&self) -> bool {
        self.versions[0].is_rule()
    }

    fn is_native(&self) -> bool {
        self.versions.iter().any(Version::is_native)
    }

    pub fn has_tried_enough(&self) -> bool {
        self.cases >= if self.is_native() { ENOUGH_NATIVE_CASES } else { ENOUGH_CASES }
    }

    /// Writes off what a slow module spent beyond the budget, so that a later stage still gets its share.
    pub fn forgive_stretch(&mut self) {
        self.spent = self.spent.min(self.budget);
    }

    /// Whether less than `percent` of the budget is spent.
    pub fn is_within(&self, percent: u64) -> bool {
        let longest = MOST_NATIVE_STRETCH * self.budget;
        let limit = match self.is_native() {
            _ if self.has_tried_enough() => self.budget / 100 * percent,
            false => MOST_STRETCH * self.budget / 100 * percent,
            // Somebody waits for it, so more time is spent only where that will be enough.
            true if self.spent / self.cases.max(1) * ENOUGH_NATIVE_CASES < longest => longest,
            true => self.budget / 100 * percent,
        };
        self.spent < limit && self.cases < MOST_CASES / 100 * percent
    }

    /// Runs the versions on each origin with its changes, for as long as under `percent` of the budget is spent.
    pub fn starts(
        &mut self,
        wanted: Vec<(Origin, Vec<Change>)>,
        percent: u64,
    ) -> Result<Vec<Arc<Start>>, HostError> {
        let mut starts = Vec::new();
        for pair in wanted.chunks(2) {
            if !self.is_within(percent) {
                break;
            }
            let start = |(origin, changes): &(_, _)| {
                Start::new(Clone::clone(origin), Vec::clone(changes), &self.versions)
            };
            for start in each(self.threads, pair, start)?.into_iter().flatten() {
                (self.spent, self.cases) = (self.spent + start.fuel, self.cases + 1);
                starts.push(Arc::new(start));
            }
        }
        Ok(starts)
    }

    /// The changes to all `starts`, the cheapest first. Each start comes with a factor on its costs.
    pub fn cases(&self, starts: &[(Arc<Start>, u32)]) -> Result<Vec<Case>, HostError> {
        self.cases_costing(starts, &(0..=u32::MAX))
    }

    pub fn cases_costing(
        &self,
        starts: &[(Arc<Start>, u32)],
        costs: &RangeInclusive<u32>,
    ) -> Result<Vec<Case>, HostError> {
        let cases = |(start, scale): &(Arc<Start>, u32)| {
            let variations =
                vary::variations(&start.surface, &self.versions[0].manifest, &self.words, *scale, costs);
            let case = |vary::Variation { change, cost, plain }| Case {
                start: start.clone(),
                change,
                then: None,
                plain,
                cost,
            };
            Ok(variations.into_iter().map(case).collect::<Vec<_>>())
        };
        let mut cases: Vec<_> = each(self.threads, starts, cases)?.into_iter().flatten().collect();
        cases.sort_by_key(|case| case.cost);
        Ok(cases)
    }

    /// Takes the next batch off `cases`, and gives what `run` made of each that applies. `run` first gives the
    /// fuel that it took.
    pub fn batch<'c, R: Send>(
        &mut self,
        cases: &mut &'c [Case],
        run: impl Fn(&[Version], &Case, &Input) -> Result<(u64, R), HostError> + Sync,
    ) -> Result<Vec<Tried<'c, R>>, HostError> {
        // No batch is to take more than a sixteenth of the budget.
        let size = (self.budget / 16 / (self.spent / self.cases.max(1)).max(1)).clamp(2, LARGEST_BATCH);
        let batch;
        (batch, *cases) = cases.split_at(cases.len().min(size as usize));
        let run = |case: &Case| {
            let Some(input) = case.start.input.after(&case.changes()[case.start.changes.len()..])? else {
                return Ok(None);
            };
            let (fuel, result) = run(&self.versions, case, &input)?;
            let packed =
                if Arc::ptr_eq(&input.recording, &case.start.input.recording) { 0 } else { input.size };
            Ok(Some((input, result, fuel + FUEL_A_BYTE * packed)))
        };
        let mut results = Vec::new();
        for (case, ran) in batch.iter().zip(each(self.threads, batch, run)?) {
            if let Some((input, result, fuel)) = ran {
                (self.spent, self.cases) = (self.spent.saturating_add(fuel), self.cases + 1);
                results.push((case, input, result));
            }
        }
        Ok(results)
    }

    /// Runs `work` on a thread whose stack suits a guest.
    pub fn on_a_thread<R: Send>(
        &self,
        work: impl Fn() -> Result<R, HostError> + Sync,
    ) -> Result<Option<R>, HostError> {
        Ok(each(self.threads, &[()], |()| work())?.pop())
    }
}
