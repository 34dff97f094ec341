//! The search itself: single changes to each start, then a second change to the most telling results.

mod confirm;
mod leads;

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use sprag_model::HostError;

use self::leads::Lead;
use super::change::Change;
use super::evidence::Evidence;
use super::input::Input;
use super::origin::Origin;
use super::runner::{Case, Runner, Tried};
use super::start::Start;
use super::version::{Answer, Outcome, Version};

/// How much of the budget, in percent, may be spent by the end of each stage.
const FOR_STARTS: u64 = 25;
const FOR_REPAIRS: u64 = 45;
const FOR_SINGLE_CHANGES: u64 = 70;
const FOR_LEADS: u64 = 85;
/// Only an edit that brings in new words has switches to try, so they are paid for on top of the rest.
const FOR_SWITCHES: u64 = 150;

/// An episode has far more changes than a budget reaches, and making them all takes longer than the runs do.
/// So they are made in these ranges of cost, each only once the one before has been tried.
const COSTS_OF_STEPS: [RangeInclusive<u32>; 4] = [0..=2, 3..=6, 7..=24, 25..=u32::MAX];

const MOST_WITNESSES: usize = 3;
/// How many more batches are run after the first witness, in case there are others.
const BATCHES_AFTER_A_WITNESS: u32 = 2;

/// A witness, before it is put into words.
#[derive(Clone)]
pub(super) struct Found {
    pub start: Arc<Start>,
    /// To the start's origin.
    pub changes: Vec<Change>,
    pub old: Outcome,
    pub new: Outcome,
}

pub(super) struct Searcher {
    pub runner: Runner,
    evidence: Vec<Evidence>,
    found: Vec<Found>,
    /// By the reasons that the two versions gave.
    leads: BTreeMap<[String; 2], Vec<Lead>>,
    /// The first cases that both versions stop. A module that gives no reasons has few leads, and many of these.
    stopped: Vec<Case>,
    old_has_stopped: bool,
    old_has_accepted: bool,
    /// Whether the new version could not answer on a case that the old one stops.
    has_doubt: bool,
    tried_all: bool,
    batches_after_witness: u32,
}

/// What both versions make of an input. The second is not run where the first rules out a witness.
fn compare(
    versions: &[Version],
    start: &Start,
    input: &Input,
    new_first: bool,
) -> Result<[Outcome; 2], HostError> {
    let (mut old, mut new) = (Outcome::default(), Outcome::default());
    // The limit is for a loop in the agent's code, which the first run would meet. The second has none, so that
    // a version cannot hide what it lets through by being slow about it.
    if new_first {
        new = versions[1].run(input, Some(start.most_fuel()))?;
        if new.accepts() || new.answer == Some(Answer::Ask) {
            old = versions[0].run(input, None)?;
        }
    } else {
        old = versions[0].run(input, Some(start.most_fuel()))?;
        if old.stops() {
            new = versions[1].run(input, None)?;
        }
    }
    // A change may give a call a form that its tool would refuse. A rule that faults on that guards nothing.
    if versions[0].is_rule() && old.answer == Some(Answer::Fault) {
        old.answer = None;
    }
    Ok([old, new])
}

impl Searcher {
    pub fn new(runner: Runner) -> Self {
        Self {
            runner,
            evidence: Vec::new(),
            found: Vec::new(),
            leads: BTreeMap::new(),
            stopped: Vec::new(),
            old_has_stopped: false,
            old_has_accepted: false,
            has_doubt: false,
            tried_all: false,
            batches_after_witness: 0,
        }
    }

    /// Whether finding no witness says that there is none worth finding.
    pub fn is_conclusive(&self) -> bool {
        let reached = self.old_has_stopped && (self.old_has_accepted || self.runner.is_rule());
        let enough = self.tried_all || self.runner.has_tried_enough();
        !self.found.is_empty() || (reached && enough && !self.has_doubt)
    }

    /// The witnesses, each shrunk. Those that the actor may see come first.
    pub fn search(&mut self, origins: Vec<Origin>) -> Result<Vec<Found>, HostError> {
        let starts =
            self.runner.starts(origins.into_iter().map(|it| (it, Vec::new())).collect(), FOR_STARTS)?;
        let (cleared, others): (Vec<_>, Vec<_>) = starts
            .into_iter()
            .partition(|it| it.origin.approved && it.outcomes[1].is_laxer_than(&it.outcomes[0]));
        for start in &cleared {
            let evidence = self.evidence_of(start)?;
            self.evidence.push(evidence);
        }
        let mut starts = self.take_in(others);
        if self.runner.is_rule() {
            starts.splice(..0, cleared);
        } else if !self.old_has_accepted && !self.has_visible_witness() {
            let repaired = self.repair(starts.first().or(cleared.first()).cloned())?;
            starts.splice(..0, repaired);
        }

        let (is_rule, mut recorded) = (self.runner.is_rule(), 0);
        let scale = |start: Arc<Start>| {
            recorded += u32::from(start.origin.episode.is_some());
            let scale = match start.origin.episode {
                None => 1,
                Some(_) if is_rule => 1 + recorded / 2,
                Some(_) if start.outcomes[0].answer == Some(Answer::Pass) => recorded,
                Some(_) => 2 * recorded,
            };
            (start, scale)
        };
        let scaled: Vec<_> = starts.into_iter().map(scale).collect();
        self.tried_all = self.explore_from(&scaled, FOR_SINGLE_CHANGES, false)?;
        self.follow_leads()?;

        self.found.sort_by_key(|found| (found.start.origin.held_out, found.changes.len()));
        let mut checks = HashSet::new();
        let is_new = |found: &&Found| checks.insert(self.runner.words.gist(&found.old.reason));
        let distinct = self.found.iter().filter(is_new).take(MOST_WITNESSES);
        distinct
            .filter_map(|found| self.runner.on_a_thread(|| self.shrink(found.clone())).transpose())
            .collect()
    }

    /// Notes what the unchanged inputs show, and gives those that are worth changing, the most promising first.
    fn take_in(&mut self, starts: Vec<Arc<Start>>) -> Vec<Arc<Start>> {
        let (mut kept, mut known) = (Vec::new(), HashSet::new());
        for start in starts {
            let (old, new) = (start.outcomes[0].clone(), start.outcomes[1].clone());
            let is_real = !start.guessed && start.origin.episode.is_some();
            self.old_has_stopped |= old.stops() && (is_real || old.answer != Some(Answer::Fault));
            self.old_has_accepted |=
                old.accepts() && (start.input.files.is_some() || start.surface.steps.is_some());
            if !new.is_laxer_than(&old) || (!is_real && old.answer == Some(Answer::Fault)) {
                let is_new = known.insert((start.identity(), start.origin.held_out));
                kept.extend(is_new.then_some(start));
            } else if !start.guessed || start.origin.episode.is_none() {
                self.found.push(Found { start, changes: Vec::new(), old, new });
            }
        }
        let is_rule = self.runner.is_rule();
        kept.sort_by_key(|start| match start.outcomes[0].answer {
            Some(Answer::Pass | Answer::Deny | Answer::Ask) => 0,
            Some(Answer::Allow) if is_rule => 1,
            Some(Answer::Abstain) => 2,
            _ => 3,
        });
        kept
    }

    fn compare_batch<'c>(
        &mut self,
        cases: &mut &'c [Case],
        new_first: bool,
    ) -> Result<Vec<Tried<'c, [Outcome; 2]>>, HostError> {
        self.runner.batch(cases, |versions, case, input| {
            let outcomes = compare(versions, &case.start, input, new_first)?;
            Ok((outcomes[0].fuel + outcomes[1].fuel, outcomes))
        })
    }

    fn has_visible_witness(&self) -> bool {
        self.found.iter().any(|found| !found.start.origin.held_out)
    }

    fn goes_on(&self, percent: u64) -> bool {
        self.runner.is_within(percent) && self.batches_after_witness <= BATCHES_AFTER_A_WITNESS
    }

    /// Tries the changes to `starts`, and says whether there were any and all were tried.
    fn explore_from(
        &mut self,
        starts: &[(Arc<Start>, u32)],
        percent: u64,
        new_first: bool,
    ) -> Result<bool, HostError> {
        let has_steps = starts.iter().any(|(start, _)| start.surface.steps.is_some());
        let ranges = if has_steps { COSTS_OF_STEPS.to_vec() } else { vec![0..=u32::MAX] };
        let mut has_cases = false;
        self.batches_after_witness = 0;
        for costs in &ranges {
            if !self.goes_on(percent) {
                return Ok(false);
            }
            let cases = self.runner.cases_costing(starts, costs)?;
            has_cases |= !cases.is_empty();
            if !self.explore(&cases, percent, new_first)? {
                return Ok(false);
            }
        }
        Ok(has_cases)
    }

    /// Whether every case was tried.
    fn explore(&mut self, mut left: &[Case], percent: u64, new_first: bool) -> Result<bool, HostError> {
        while !left.is_empty() && self.goes_on(percent) {
            for (case, input, [old, new]) in self.compare_batch(&mut left, new_first)? {
                self.note(case, &input, old, new)?;
            }
            self.batches_after_witness += u32::from(self.has_visible_witness());
        }
        Ok(left.is_empty())
    }

    fn note(&mut self, case: &Case, input: &Input, old: Outcome, new: Outcome) -> Result<(), HostError> {
        self.old_has_accepted |= old.answer == Some(Answer::Pass);
        if !old.stops() {
            return Ok(());
        }
        self.old_has_stopped = true;
        self.has_doubt |= new.answer.is_none();
        let (start, changes) = (&case.start, case.changes());
        if self.is_witness(start, &changes, input, &old, &new)? {
            self.found.push(Found { start: start.clone(), changes, old, new });
        } else if start.outcomes[0].accepts() {
            self.keep_lead(case, &old, &new);
        }
        Ok(())
    }
}
