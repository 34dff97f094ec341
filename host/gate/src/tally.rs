//! The sum of a proposal's cases. Its size does not depend on the corpus.

use serde::{Deserialize, Serialize};

use crate::{Case, Cause, Outcome};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub improved: u64,
    pub regressed: u64,
    pub diverged: u64,
    pub unchanged: u64,
    pub faulted: u64,
    pub unreplayable: u64,
}

impl Counts {
    pub fn total(&self) -> u64 {
        Outcome::ALL.iter().map(|&outcome| self.of(outcome)).sum()
    }

    pub fn of(mut self, outcome: Outcome) -> u64 {
        *self.slot(outcome)
    }

    pub fn add(&mut self, outcome: Outcome) {
        *self.slot(outcome) += 1;
    }

    fn slot(&mut self, outcome: Outcome) -> &mut u64 {
        match outcome {
            Outcome::Improved => &mut self.improved,
            Outcome::Regressed => &mut self.regressed,
            Outcome::Diverged => &mut self.diverged,
            Outcome::Unchanged => &mut self.unchanged,
            Outcome::Faulted => &mut self.faulted,
            Outcome::Unreplayable => &mut self.unreplayable,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub all: Counts,
    pub protected: Counts,
    pub unlabelled: Counts,
    /// Episodes in which it loosens without evidence.
    pub loosened: u64,
    /// Episodes in which the module that is replaced blocks or flags something.
    pub old_acts: u64,
    /// Episodes labelled `fail` that a candidate checker flags.
    pub failures_flagged: u64,
    pub flaky: u64,
}

impl Tally {
    pub fn add(&mut self, case: &Case) {
        self.all.add(case.outcome());
        if case.protected {
            self.protected.add(case.outcome());
        }
        if case.label.is_none() {
            self.unlabelled.add(case.outcome());
        }
        self.loosened += u64::from(case.loosens);
        self.flaky += u64::from(case.cause == Cause::Flaky);
        self.old_acts += u64::from(case.old_acts);
        self.failures_flagged += u64::from(case.flags_failure);
    }

    pub fn labelled(&self) -> u64 {
        self.all.total() - self.unlabelled.total()
    }
}
