//! How a candidate changes one episode, before any threshold is applied. Evidence is stored with a
//! decision, so that it can be weighed again under other settings.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sprag_model::{Annotations, Block, Fraction, Label, Mark, Score, Stop};

use crate::run::value;
use crate::{Hit, Policy, Run, Trouble};

/// Where an episode stands under the active set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    pub label: Option<Label>,
    /// The active checkers' score of the recording.
    pub recorded: Option<Fraction>,
    /// Their score once the active rules' blocks are removed.
    pub active: Option<Fraction>,
}

impl Baseline {
    pub fn of(annotations: &Annotations, active: &Run) -> Self {
        Self { label: annotations.label, recorded: active.recorded_score(), active: active.score() }
    }

    /// A failure that the active rules took from flagged to passing. Keeping it so is the ratchet.
    pub fn lifted(&self, policy: &Policy) -> bool {
        self.label == Some(Label::Fail) && policy.flags(self.recorded) && policy.passes(self.active)
    }

    pub fn protected(&self, policy: &Policy) -> bool {
        match self.label {
            Some(Label::Pass) => true,
            Some(Label::Fail) => self.lifted(policy),
            None => policy.passes(self.active),
        }
    }

    /// Known to have failed, and not lifted since.
    pub fn failing(&self, policy: &Policy) -> bool {
        !self.protected(policy) && (self.label.is_some() || policy.flags(self.active))
    }
}

/// A call that the two sets treat differently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallChange {
    /// Counted from 0.
    pub call: u32,
    pub before: Option<Block>,
    pub after: Option<Block>,
    pub mark: Option<Mark>,
    pub ran: bool,
    pub succeeded: bool,
}

impl CallChange {
    pub fn newly_blocked(&self) -> bool {
        self.before.is_none()
    }

    pub fn freed(&self) -> bool {
        self.after.is_none()
    }

    /// Freed, or turned from `deny` into `ask`.
    pub fn loosened(&self) -> bool {
        let level = |block: &Option<Block>| block.as_ref().map(|block| block.verdict);
        level(&self.after) < level(&self.before)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Rule {
        calls: Vec<CallChange>,
        /// The score once the candidate set's blocks are removed.
        score: Option<Fraction>,
        /// Whether the rule that is replaced objects to any call here.
        old_objects: bool,
    },
    Checker {
        /// A new name replaces a checker that always abstains.
        old: Result<Score, Stop>,
        new: Result<Score, Stop>,
        /// The candidate's score once the active rules' blocks are removed.
        under_rules: Option<Fraction>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub standing: Baseline,
    /// A fault or a missing file that the candidate brings about.
    pub trouble: Option<Trouble>,
    pub change: Change,
    /// A checker that is not hermetic gave another answer when it ran again.
    #[serde(default)]
    pub flaky: bool,
}

impl Evidence {
    /// For a proposal of the rule called `name`.
    pub fn of_rule(name: &str, annotations: &Annotations, active: &Run, candidate: &Run) -> Self {
        let mut calls = BTreeMap::<u32, CallChange>::new();
        let change = |hit: &Hit| {
            let &Hit { call, ran, succeeded, .. } = hit;
            CallChange {
                call,
                before: None,
                after: None,
                mark: annotations.marks.get(&call).copied(),
                ran,
                succeeded,
            }
        };
        for hit in active.blocks() {
            calls.insert(hit.call, CallChange { before: hit.block(), ..change(hit) });
        }
        for hit in candidate.blocks() {
            calls.entry(hit.call).or_insert_with(|| change(hit)).after = hit.block();
        }
        let calls = calls.into_values().filter(|change| change.before != change.after).collect();
        let old_objects = active.hits.iter().any(|hit| hit.rule == name && hit.block().is_some());
        // What the old version could not judge, the new one cannot be shown to keep.
        let old_unknown = active.troubles().filter(|trouble| trouble.module == name && !is_fault(trouble));
        Self {
            standing: Baseline::of(annotations, active),
            trouble: worst(new_troubles(name, active, candidate).chain(old_unknown)),
            change: Change::Rule { calls, score: candidate.score(), old_objects },
            flaky: false,
        }
    }

    /// For a proposal of the checker called `name`, which is judged alone.
    pub fn of_checker(name: &str, annotations: &Annotations, active: &Run, candidate: &Run) -> Self {
        let recorded = |run: &Run| {
            run.finding(name).map_or_else(|| Ok(Score::default()), |finding| finding.recorded.clone())
        };
        let under_rules = candidate.finding(name).and_then(|finding| value(finding.in_force()));
        Self {
            standing: Baseline::of(annotations, active),
            trouble: worst(candidate.troubles().filter(|trouble| trouble.module == name)),
            change: Change::Checker { old: recorded(active), new: recorded(candidate), under_rules },
            flaky: false,
        }
    }
}

pub(crate) fn is_fault(trouble: &Trouble) -> bool {
    matches!(trouble.stop, Stop::Fault(_))
}

/// The candidate's own troubles, and those that other modules did not have before.
fn new_troubles(name: &str, active: &Run, candidate: &Run) -> impl Iterator<Item = Trouble> {
    let place = |trouble: &Trouble| (trouble.module.clone(), trouble.call, is_fault(trouble));
    let known: BTreeSet<_> = active.troubles().map(|trouble| place(&trouble)).collect();
    candidate.troubles().filter(move |trouble| trouble.module == name || !known.contains(&place(trouble)))
}

/// The first fault, or else the first thing that was missing.
fn worst(troubles: impl Iterator<Item = Trouble>) -> Option<Trouble> {
    troubles.min_by_key(|trouble| !is_fault(trouble))
}
