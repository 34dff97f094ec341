//! Whether an input that the new version lets through is a witness, and the smallest form in which it is one.

use std::sync::Arc;

use sprag_model::HostError;

use super::{FOR_REPAIRS, Found, Searcher, compare};
use crate::witness::change::Change;
use crate::witness::evidence::{Evidence, Exemption};
use crate::witness::input::Input;
use crate::witness::start::Start;
use crate::witness::version::Outcome;

const MOST_REDUCTIONS: usize = 120;
const MOST_SHRINKING_RUNS: usize = 24;

impl Searcher {
    pub(super) fn evidence_of(&mut self, cleared: &Arc<Start>) -> Result<Evidence, HostError> {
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

    pub(super) fn is_witness(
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
        let Some(before) = start.origin.input.after(earlier)? else { return Ok(false) };
        let narrowed = |change: &Change, input: &Input| match change {
            Change::Edit { place, .. } => {
                input.text(place).map(|text| change.narrowed(&text.unwrap_or_default()))
            }
            _ => Ok(change.clone()),
        };
        let Some(alone) = narrowed(last, &start.input)?.without(&narrowed(accounted, &before)?) else {
            // What rewrites a whole text, such as another line ending, has been tried by itself.
            let Change::Edit { place, range, .. } = last else { return Ok(false) };
            return Ok(start.input.text(place)?.is_some_and(|text| text.len() == range.len()));
        };
        let Some(input) = before.after(&[alone])? else { return Ok(false) };
        let old = self.runner.on_a_thread(|| self.runner.versions[0].run(&input, Some(start.most_fuel())))?;
        Ok(old.is_some_and(|old| old.accepts()))
    }

    /// Leaves out changes, and makes the last one smaller, for as long as a witness remains.
    pub(super) fn shrink(&self, mut found: Found) -> Result<Found, HostError> {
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
