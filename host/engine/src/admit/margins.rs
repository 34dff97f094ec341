//! How past decisions would change under other thresholds. It runs nothing: the evidence is stored.

use serde::Serialize;
use sprag_gate::{Decided, Decision, Policy, decide};
use sprag_model::{Authority, Fraction, Kind};
use sprag_store::healing::BY_TRIAL;
use sprag_store::{StoredCase, Weighed};

use crate::{Engine, Operator, Result};

/// The values to try. Each margin stands for both `improve_margin` and `regress_margin`.
#[derive(Clone, Debug)]
pub struct Margins {
    pub margins: Vec<Fraction>,
    pub max_regressions: Vec<u64>,
}

impl Default for Margins {
    fn default() -> Self {
        let margins = [0, 100, 500, 1_000, 2_500, 5_000, 10_000].map(Fraction::from_ten_thousandths);
        Self { margins: margins.into(), max_regressions: vec![0, 1, 2, 5] }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Swept {
    pub decisions: u64,
    /// By `max_regressions`, then by margin.
    pub points: Vec<Point>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Point {
    pub margin: Fraction,
    pub max_regressions: u64,
    pub admitted: u64,
    /// The rules among those that would only be provisional.
    pub provisional: u64,
    pub pending: u64,
    pub rejected: u64,
    /// The episodes that the admitted proposals improve and regress, summed.
    pub improved: u64,
    pub regressed: u64,
    pub changed: Vec<Flip>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Flip {
    /// The decision's place in the log.
    pub seq: u64,
    pub name: String,
    pub was: Decision,
    pub would_be: Decision,
    /// What an admitted rule would have.
    pub authority: Option<Authority>,
}

impl Point {
    /// Margins move no episode that a rule leaves unchanged, so the stored cases are all that is needed.
    fn add(&mut self, seq: u64, weighed: &Weighed, cases: &[StoredCase]) {
        let Self { margin, max_regressions, .. } = *self;
        let policy =
            Policy { improve_margin: margin, regress_margin: margin, max_regressions, ..weighed.policy };
        let (mut proposal, mut tally) = (weighed.proposal.clone(), weighed.tally.clone());
        for StoredCase { episode, evidence, .. } in cases {
            let case = evidence.case(&policy);
            tally.replace(&evidence.case(&weighed.policy), &case);
            proposal
                .fixes
                .iter_mut()
                .filter(|(fix, _)| fix == episode)
                .for_each(|fix| fix.1 = case.outcome());
        }
        let (was, Decided { decision: would_be, authority, .. }) =
            (weighed.decision, decide(&proposal, &tally, &policy));
        let is_provisional = authority == Some(Authority::Provisional);
        self.provisional += u64::from(is_provisional);
        let is_changed = would_be != was || is_provisional == weighed.module.authority.is_firm();
        *match would_be {
            Decision::Admitted => &mut self.admitted,
            Decision::Pending => &mut self.pending,
            Decision::Rejected => &mut self.rejected,
        } += 1;
        if would_be == Decision::Admitted {
            self.improved += tally.all.improved;
            self.regressed += tally.all.regressed;
        }
        self.changed.extend(is_changed.then(|| Flip {
            seq,
            name: weighed.module.name.clone(),
            was,
            would_be,
            authority,
        }));
    }
}

impl Engine {
    /// Each decision is weighed alone, against the active set of its day. One that took fresh runs
    /// keeps what they showed, and one that ended a trial is left out, as no margin bears on it.
    pub fn sweep_margins(&self, _: Operator, tried: &Margins) -> Result<Swept> {
        let row = |&max_regressions| {
            tried.margins.iter().map(move |&margin| Point { margin, max_regressions, ..Point::default() })
        };
        let mut swept = Swept { decisions: 0, points: tried.max_regressions.iter().flat_map(row).collect() };
        let mut proposals = Vec::new();
        for name in self.store.module_names()? {
            proposals.extend(self.store.proposals(&name)?.into_iter().map(|(seq, _)| seq));
        }
        proposals.sort_unstable();
        for seq in proposals {
            let entry = self.store.entry(seq)?.entry;
            let Some(weighed) = entry.weighed().filter(|weighed| weighed.evidence != BY_TRIAL) else {
                continue;
            };
            let on_recordings = weighed.proposal.kind == Kind::Rule && weighed.proposal.reruns.is_none();
            let cases = if on_recordings { self.store.cases(seq)? } else { Vec::new() };
            swept.points.iter_mut().for_each(|point| point.add(seq, weighed, &cases));
            swept.decisions += 1;
        }
        Ok(swept)
    }
}
