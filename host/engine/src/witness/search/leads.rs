//! Inputs that take more than one change: a passing one made from a failing one, and second changes to the
//! most telling failures.

use std::sync::Arc;

use sprag_model::{Fraction, HostError};

use super::{FOR_LEADS, FOR_REPAIRS, FOR_SINGLE_CHANGES, FOR_SWITCHES, Searcher};
use crate::witness::input::Input;
use crate::witness::runner::Case;
use crate::witness::start::Start;
use crate::witness::vary::switches;
use crate::witness::version::{Answer, Outcome, Version};

const MOST_REPAIRS: usize = 3;
const MOST_STOPPED: usize = 300;
const MOST_LEADS: usize = 16;
const MOST_LEADS_ALIKE: usize = 4;

/// A case that the old version stops and that is no witness, but from which one more change may lead to one.
pub(super) struct Lead {
    case: Case,
    /// A factor on the cost of its changes.
    scale: u32,
    /// The old version's. The higher it is, the fewer checks fail.
    score: Fraction,
    /// False where evidence accounts for it.
    new_stops: bool,
}

impl Searcher {
    pub(super) fn keep_lead(&mut self, case: &Case, old: &Outcome, new: &Outcome) {
        if new.stops() && self.stopped.len() < MOST_STOPPED {
            self.stopped.push(case.clone());
        }
        let gists = [old, new].map(|outcome| self.runner.words.gist(&outcome.reason));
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

    /// With no episode that the old checker passes, changes that raise its score may make one.
    pub(super) fn repair(&mut self, mut start: Option<Arc<Start>>) -> Result<Option<Arc<Start>>, HostError> {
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

    pub(super) fn follow_leads(&mut self) -> Result<(), HostError> {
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
        self.explore_from(&starts, 100, true)?;
        let mut switched = Vec::new();
        let telling = leads.iter().filter(|(_, lead)| lead.new_stops).map(|(_, lead)| &lead.case);
        for case in telling.chain(&self.stopped).filter(|_| self.found.is_empty()) {
            let seconds = switches(&case.start.surface, &case.change, &self.runner.words.added);
            switched.extend(seconds.into_iter().map(|second| case.followed_by(second)));
        }
        self.runner.forgive_stretch();
        self.explore(&switched, FOR_SWITCHES, true).map(drop)
    }
}
