//! Re-tests the whole active set on today's corpus. Modules that were each fine can fail together,
//! and new episodes or labels can contradict an old decision.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;
use sprag_gate::{Cause, Change, Evidence, Outcome, Policy, Run};
use sprag_store::StoredEpisode;

use crate::sweep::Visit;
use crate::{CaseReport, Engine, Result};

#[derive(Clone, Debug, Serialize)]
pub struct GuardReport {
    pub generation: u64,
    pub episodes: u64,
    /// Regressions that were known, and logged, when their module was put in force.
    pub accepted: u64,
    pub regressions: Vec<Breach>,
}

/// An episode that an active module breaks or faults on.
#[derive(Clone, Debug, Serialize)]
pub struct Breach {
    pub module: String,
    #[serde(flatten)]
    pub case: CaseReport,
}

impl Engine {
    pub fn guard(&self) -> Result<GuardReport> {
        let (active, policy) = (self.store.active()?, self.settings()?.policy);
        let accepted_by = |name: &String| Ok((name.clone(), self.store.accepted_breaks(name)?));
        let accepted: HashMap<String, HashSet<String>> =
            active.set.modules.iter().map(|module| accepted_by(&module.name)).collect::<Result<_>>()?;
        let is_accepted = |breach: &Breach| {
            accepted.get(&breach.module).is_some_and(|episodes| episodes.contains(&breach.case.episode))
        };

        let mut report =
            GuardReport { generation: active.number, episodes: 0, accepted: 0, regressions: Vec::new() };
        let mut found = Vec::new();
        let visit = |visit: Visit| Ok((visit.episode.id, breaches(visit.episode, visit.active, &policy)));
        self.sweep(&self.panel(&active.set.modules), None, visit, |(id, breaches): (i64, Vec<Breach>)| {
            // All the rules that block share in a lower score, so it is accepted if it was for any of them.
            let shared = |breach: &Breach| breach.case.cause == Cause::LowersScore;
            let share_accepted = breaches.iter().any(|breach| shared(breach) && is_accepted(breach));
            report.episodes += 1;
            for breach in breaches {
                if is_accepted(&breach) || (shared(&breach) && share_accepted) {
                    report.accepted += 1
                } else {
                    found.push((id, breach))
                }
            }
        })?;
        found.sort_by_key(|(id, _)| *id);
        report.regressions = found.into_iter().map(|(_, breach)| breach).collect();
        Ok(report)
    }
}

/// The rules are compared with having none, and each checker with one that flags nothing.
fn breaches(episode: &StoredEpisode, run: &Run, policy: &Policy) -> Vec<Breach> {
    let mut breaches = Vec::new();
    let mut weigh = |module: &str, evidence: &Evidence| {
        let case = evidence.case(policy);
        if matches!(case.outcome(), Outcome::Regressed | Outcome::Faulted) {
            breaches.push(Breach {
                module: module.to_owned(),
                case: CaseReport::new(&episode.name, &case, evidence),
            });
        }
    };
    let unruled = run.without_rules();
    for rule in run.objections.iter().map(|objection| objection.rule.as_str()).collect::<BTreeSet<_>>() {
        let mut evidence = Evidence::of_rule(rule, &episode.annotations, &unruled, run);
        evidence.trouble = run
            .troubles()
            .find(|trouble| trouble.module == rule && matches!(trouble.stop, sprag_model::Stop::Fault(_)));
        if let Change::Rule { calls, .. } = &mut evidence.change {
            calls.retain(|call| call.after.as_ref().is_some_and(|block| block.rule == rule));
        }
        weigh(rule, &evidence);
    }
    for finding in &run.findings {
        weigh(
            &finding.checker,
            &Evidence::of_checker(&finding.checker, &episode.annotations, &Run::default(), run),
        );
    }
    breaches
}
