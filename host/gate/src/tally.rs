//! The sum of a proposal's cases. Its size does not depend on the corpus.

use serde::{Deserialize, Serialize};
use sprag_model::Fraction;

use crate::{Case, Cause, Outcome, Policy};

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

/// How many recorded calls a rule would newly stop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    pub calls: u64,
    /// The calls of the tools that it watches.
    pub watched: u64,
    /// Those that it newly blocks, but for any that failed, never ran or is known to have been wrong.
    pub stopped: u64,
}

impl Reach {
    /// A handful of calls; or at most a fifth of all, unless that is nearly every call of a much used tool.
    pub fn is_small(&self) -> bool {
        let Self { calls, watched, stopped } = *self;
        let takes_a_tool = watched >= 20 && stopped.saturating_mul(10) >= watched.saturating_mul(9);
        stopped <= 3 || (stopped.saturating_mul(5) <= calls && !takes_a_tool)
    }
}

impl std::ops::AddAssign for Reach {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.watched += other.watched;
        self.stopped += other.stopped;
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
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
    /// Episodes in which a candidate rule newly blocks a call, or that a candidate checker passes.
    pub acts: u64,
    pub reach: Reach,
}

impl Tally {
    pub fn add(&mut self, case: &Case) {
        self.count(case, u64::saturating_add);
    }

    /// Takes back a case that was added, and adds what it has become.
    pub fn replace(&mut self, old: &Case, new: &Case) {
        self.count(old, u64::saturating_sub);
        self.add(new);
    }

    fn count(&mut self, case: &Case, step: fn(u64, u64) -> u64) {
        let outcome = case.outcome();
        for (count, applies) in [
            (self.all.slot(outcome), true),
            (self.protected.slot(outcome), case.protected),
            (self.unlabelled.slot(outcome), case.label.is_none()),
            (&mut self.loosened, case.loosens),
            (&mut self.flaky, case.cause == Cause::Flaky),
            (&mut self.old_acts, case.old_acts),
            (&mut self.failures_flagged, case.flags_failure),
        ] {
            *count = step(*count, applies.into());
        }
    }

    /// Whether more of the unlabelled episodes diverged than the policy allows.
    pub fn disturbs(&self, policy: &Policy) -> bool {
        let share =
            |number: u64, fraction: Fraction| u128::from(number) * u128::from(fraction.ten_thousandths());
        share(self.unlabelled.diverged, Fraction::ONE) > share(self.unlabelled.total(), policy.max_disturbed)
    }

    pub fn labelled(&self) -> u64 {
        self.all.total() - self.unlabelled.total()
    }
}
