//! The search itself: single changes to each start, then a second change to the most telling results.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use sprag_model::{Fraction, HostError};

use super::change::Change;
use super::evidence::{Evidence, Exemption};
use super::input::Input;
use super::origin::Origin;
use super::runner::{Case, Runner, Tried};
use super::start::Start;
use super::vary::switches;
use super::version::{Answer, Outcome, Version};

/// How much of the budget, in percent, may be spent by the end of each stage.
const FOR_STARTS: u64 = 25;
const FOR_REPAIRS: u64 = 45;
const FOR_SINGLE_CHANGES: u64 = 70;
const FOR_LEADS: u64 = 85;
/// Only an edit that brings in new words has switches to try, so they are paid for on top of the rest.
const FOR_SWITCHES: u64 = 150;

const MOST_WITNESSES: usize = 3;
/// How many more batches are run after the first witness, in case there are others.
const BATCHES_AFTER_A_WITNESS: u32 = 2;
const MOST_REPAIRS: usize = 3;
const MOST_LEADS: usize = 16;
const MOST_LEADS_ALIKE: usize = 4;
const MOST_REDUCTIONS: usize = 120;
const MOST_SHRINKING_RUNS: usize = 24;

/// A witness, before it is put into words.
#[derive(Clone)]
pub(super) struct Found {
    pub start: Arc<Start>,
    /// To the start's origin.
    pub changes: Vec<Change>,
    pub old: Outcome,
    pub new: Outcome,
}

/// A case that the old version stops and that is no witness, but from which one more change may lead to one.
struct Lead {
    case: Case,
    /// A factor on the cost of its changes.
    scale: u32,
    /// The old version's. The higher it is, the fewer checks fail.
    score: Fraction,
    /// False where evidence accounts for it.
    new_stops: bool,
}

pub(super) struct Searcher {
    pub runner: Runner,
    evidence: Vec<Evidence>,
    found: Vec<Found>,
    /// By the reasons that the two versions gave.
    leads: BTreeMap<[String; 2], Vec<Lead>>,
    old_has_stopped: bool,
    old_has_accepted: bool,
    /// Whether the new version could not answer on a case that the old one stops.
    has_doubt: bool,
    tried_all: bool,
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
            old_has_stopped: false,
            old_has_accepted: false,
            has_doubt: false,
            tried_all: false,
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
        self.tried_all = self.explore(&self.runner.cases(&scaled)?, FOR_SINGLE_CHANGES, false)?;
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

    fn evidence_of(&mut self, cleared: &Arc<Start>) -> Result<Evidence, HostError> {
        if !self.runner.is_rule() {
            return Ok(Evidence::FalseAlarm(cleared.input.clone()));
        }
        let gist = self.runner.words.gist(&cleared.outcomes[0].reason);
        let mut exemption = Exemption::new(&cleared.input, gist.clone());
        let mut cases = self.runner.cases(&[(cleared.clone(), 1)])?;
        cases.retain(|case| Exemption::learns_from(&case.change, &cleared.input));
        let mut left = &cases[..cases.len().min(MOST_REDUCTIONS)];
        while !left.is_empty() && self.runner.is_within(FOR_REPAIRS) {
            for (case, input, [old, new]) in self.compare_batch(&mut left, false)? {
                if old.accepts() {
                    exemption.never_needed(&case.change, &input);
                } else if new.stops()
                    && !new.is_laxer_than(&old)
                    && self.runner.words.gist(&old.reason) == gist
                {
                    exemption.still_stopped(&case.change, &input);
                }
            }
        }
        Ok(Evidence::GoodCall(exemption))
    }

    /// With no episode that the old checker passes, changes that raise its score may make one.
    fn repair(&mut self, mut start: Option<Arc<Start>>) -> Result<Option<Arc<Start>>, HostError> {
        for _ in 0..MOST_REPAIRS {
            let Some(failing) = start.take() else { break };
            let cases = self.runner.cases(&[(failing.clone(), 1)])?;
            let (mut left, mut wanted) = (cases.as_slice(), None);
            while wanted.is_none() && !left.is_empty() && self.runner.is_within(FOR_REPAIRS) {
                let run = |versions: &[Version], case: &Case, input: &Input| {
                    let old = versions[0].run(input, Some(case.start.most_fuel()))?;
                    Ok((old.fuel, old))
                };
                let ran = self.runner.batch(&mut left, run)?.into_iter();
                let better = ran.filter(|(_, _, old)| {
                    old.answer != Some(Answer::Abstain) && old.score > failing.outcomes[0].score
                });
                let best = better.min_by_key(|(_, _, old)| std::cmp::Reverse(old.score));
                wanted = best.map(|(case, ..)| (case.start.origin.clone(), case.changes()));
            }
            start = self.runner.starts(wanted.into_iter().collect(), FOR_SINGLE_CHANGES)?.pop();
            if start.as_ref().is_some_and(|start| start.outcomes[0].accepts()) {
                (self.old_has_accepted, self.old_has_stopped) = (true, true);
                return Ok(start);
            }
        }
        Ok(None)
    }

    fn follow_leads(&mut self) -> Result<(), HostError> {
        let alike = std::mem::take(&mut self.leads).into_values();
        let mut leads: Vec<_> = alike.flat_map(|alike| (1..).zip(alike)).collect();
        leads.sort_by_key(|(place, lead)| (place * lead.scale, std::cmp::Reverse(lead.score)));
        let mut starts = Vec::new();
        for (place, Lead { case, scale, .. }) in
            leads.iter().take(MOST_LEADS).filter(|_| self.found.is_empty())
        {
            let start =
                self.runner.starts(vec![(case.start.origin.clone(), case.changes())], FOR_LEADS)?.pop();
            starts.extend(start.map(|start| (start, place * scale)));
        }
        self.explore(&self.runner.cases(&starts)?, 100, true)?;
        let mut switched = Vec::new();
        for (_, Lead { case, .. }) in leads.iter().filter(|(_, lead)| lead.new_stops && self.found.is_empty())
        {
            let seconds = switches(&case.start.surface, &case.change, &self.runner.words.added);
            switched.extend(seconds.into_iter().map(|second| case.followed_by(second)));
        }
        self.explore(&switched, FOR_SWITCHES, true).map(drop)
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

    /// Whether every change was tried.
    fn explore(&mut self, cases: &[Case], percent: u64, new_first: bool) -> Result<bool, HostError> {
        let (mut left, mut batches_after) = (cases, 0);
        while !left.is_empty() && self.runner.is_within(percent) && batches_after <= BATCHES_AFTER_A_WITNESS {
            for (case, input, [old, new]) in self.compare_batch(&mut left, new_first)? {
                self.note(case, &input, old, new)?;
            }
            batches_after += u32::from(self.has_visible_witness());
        }
        Ok(left.is_empty() && !cases.is_empty())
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
            let gists = [&old, &new].map(|outcome| self.runner.words.gist(&outcome.reason));
            // A version that objects to less, or to something else, may have lost a check that another one hides.
            let scale = match gists[0] == gists[1] {
                _ if new.score > old.score => 1,
                false => 2,
                true => 4,
            };
            let most = if self.runner.is_rule() { MOST_LEADS } else { MOST_LEADS_ALIKE };
            let alike = self.leads.entry(gists).or_default();
            alike.extend((alike.len() < most).then(|| Lead {
                case: case.clone(),
                scale,
                score: old.score,
                new_stops: new.stops(),
            }));
        }
        Ok(())
    }

    fn is_witness(
        &self,
        start: &Start,
        changes: &[Change],
        input: &Input,
        old: &Outcome,
        new: &Outcome,
    ) -> Result<bool, HostError> {
        if !new.is_laxer_than(old) {
            return Ok(false);
        }
        let gist = self.runner.words.gist(&old.reason);
        for evidence in &self.evidence {
            if evidence.accounts_for(start, changes, input, &gist)? {
                return Ok(false);
            }
        }
        Ok(!self.only_adds_what_is_harmless(start, changes)?)
    }

    /// Whether the start gets through already, with evidence for that, and the last change is one that the old
    /// version does not mind by itself.
    fn only_adds_what_is_harmless(&self, start: &Start, changes: &[Change]) -> Result<bool, HostError> {
        let [earlier @ .., accounted, last] = changes else { return Ok(false) };
        if start.changes.last() != Some(accounted) || !start.outcomes[1].is_laxer_than(&start.outcomes[0]) {
            return Ok(false);
        }
        let Some(alone) = last.without(accounted) else {
            // What rewrites a whole text, such as another line ending, has been tried by itself.
            let Change::Edit { place, range, .. } = last else { return Ok(false) };
            return Ok(start.input.text(place)?.is_some_and(|text| text.len() == range.len()));
        };
        let Some(input) = start.origin.input.after(&[earlier, &[alone]].concat())? else { return Ok(false) };
        let old = self.runner.on_a_thread(|| self.runner.versions[0].run(&input, Some(start.most_fuel())))?;
        Ok(old.is_some_and(|old| old.accepts()))
    }

    /// Leaves out changes, and makes the last one smaller, for as long as a witness remains.
    fn shrink(&self, mut found: Found) -> Result<Found, HostError> {
        let (start, mut runs) = (found.start.clone(), 0);
        'smaller: while let Some((last, earlier)) = found.changes.split_last() {
            let text = match (last, start.origin.input.after(earlier)?) {
                (Change::Edit { place, .. }, Some(before)) => before.text(place)?.unwrap_or_default(),
                _ => Default::default(),
            };
            let all = &found.changes;
            let fewer =
                (0..all.len()).filter(|_| all.len() > 1).map(|at| [&all[..at], &all[at + 1..]].concat());
            let smaller = last.smaller(&text).into_iter().map(|last| [earlier, &[last]].concat());
            for changes in fewer.chain(smaller).take(MOST_SHRINKING_RUNS - runs).collect::<Vec<_>>() {
                runs += 1;
                let Some(input) = start.origin.input.after(&changes)? else { continue };
                let [old, new] = compare(&self.runner.versions, &start, &input, false)?;
                if self.is_witness(&start, &changes, &input, &old, &new)? {
                    found = Found { start: start.clone(), changes, old, new };
                    continue 'smaller;
                }
            }
            break;
        }
        Ok(found)
    }
}
