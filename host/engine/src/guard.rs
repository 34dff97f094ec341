//! Re-tests the whole active set on today's corpus. Modules that were each fine can fail together,
//! and new episodes or labels can contradict an old decision.

mod texts;

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;
use sprag_gate::{Cause, Change, Evidence, Outcome, Policy, Run};
use sprag_model::{Kind, Module};
use sprag_store::{ActiveSet, Actor, StoredEpisode};

use crate::sweep::Visit;
use crate::{CaseReport, Engine, Result, Spent};

#[derive(Clone, Debug, Default, Serialize)]
pub struct GuardReport {
    pub generation: u64,
    pub episodes: u64,
    /// Regressions that were known, and logged, when their module was put in force.
    pub accepted: u64,
    pub regressions: Vec<Breach>,
    /// Regressions that a proposer may not see.
    pub held_out: u64,
    /// Modules without which every outcome would be the same.
    pub idle: Vec<String>,
    /// The fresh runs that tested the texts.
    pub runs: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reruns: Option<Spent>,
    /// The protected tasks on which the texts are neither cleared nor shown to do harm.
    pub unsettled: u64,
    /// The modules that [`Engine::mend`] took out of force.
    pub retired: Vec<String>,
}

impl GuardReport {
    pub fn holds(&self) -> bool {
        self.regressions.is_empty() && self.held_out == 0
    }
}

/// An episode that an active module breaks or faults on.
#[derive(Clone, Debug, Serialize)]
pub struct Breach {
    pub module: String,
    /// The other modules without which it would not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<String>,
    #[serde(flatten)]
    pub case: CaseReport,
}

impl Engine {
    /// Texts are tested too, in fresh runs, if there is a runner and the operator asks.
    pub fn guard(&self) -> Result<GuardReport> {
        let mut report = self.guard_recordings()?;
        if self.actor == Actor::Operator && self.settings()?.weighing.has_runner() {
            self.guard_texts(&mut report)?;
        }
        Ok(report)
    }

    /// Retires the newest module behind each regression, one generation each, and reports what is
    /// left. A locked module stays, as does the envelope.
    pub fn mend(&self) -> Result<GuardReport> {
        let mut report = self.guard()?;
        loop {
            let set = self.store.active()?.set;
            let cause = |breach: &Breach| {
                let is_behind =
                    |module: &&Module| module.name == breach.module || breach.with.contains(&module.name);
                set.modules
                    .iter()
                    .filter(is_behind)
                    .rfind(|module| !module.locked && !module.is_envelope())
                    .map(|module| module.name.clone())
            };
            let Some(name) = report.regressions.iter().find_map(cause) else {
                return Ok(report);
            };
            self.retire(&name, "`sprag guard --fix` found that it causes a regression")?;
            let is_text = |name: &String| set.get(name).is_some_and(|module| module.kind() == Kind::Text);
            let GuardReport { generation, accepted, mut regressions, .. } = self.guard_recordings()?;
            report.regressions.retain(|breach| {
                is_text(&breach.module) && breach.module != name && !breach.with.contains(&name)
            });
            report.regressions.append(&mut regressions);
            report.idle.retain(|idle| *idle != name && is_text(idle));
            report.retired.push(name);
            (report.generation, report.accepted) = (generation, accepted);
        }
    }

    /// [`guard`](Self::guard), with no run spent.
    pub fn guard_recordings(&self) -> Result<GuardReport> {
        let (active, policy, sight) = (self.store.active()?, self.settings()?.policy, self.sight()?);
        let accepted_by = |name: &String| Ok((name.clone(), self.store.accepted_breaks(name)?));
        let accepted: HashMap<String, HashSet<String>> =
            active.set.modules.iter().map(|module| accepted_by(&module.name)).collect::<Result<_>>()?;
        let is_accepted = |breach: &Breach| {
            accepted.get(&breach.module).is_some_and(|episodes| episodes.contains(&breach.case.episode))
        };

        let mut report = GuardReport { generation: active.number, ..GuardReport::default() };
        let (mut found, mut acting) = (Vec::new(), HashSet::new());
        let visit = |Visit { episode, active, .. }: Visit| {
            Ok((
                episode.id,
                sight.sees(episode),
                breaches(episode, active, &policy),
                deciding(active, &policy),
            ))
        };
        self.sweep(&self.panel(&active.set.modules), None, visit, |(id, seen, breaches, deciding)| {
            // All the rules that block share in a lower score, so it is accepted if it was for any of them.
            let shared = |breach: &Breach| breach.case.cause == Cause::LowersScore;
            let share_accepted = breaches.iter().any(|breach| shared(breach) && is_accepted(breach));
            report.episodes += u64::from(seen);
            acting.extend(deciding.into_iter().filter(|_| seen));
            for breach in breaches {
                match (is_accepted(&breach) || (shared(&breach) && share_accepted), seen) {
                    (true, _) => report.accepted += u64::from(seen),
                    (false, true) => found.push((id, breach)),
                    (false, false) => report.held_out += 1,
                }
            }
        })?;
        found.sort_by_key(|(id, _)| *id);
        let found: Vec<_> = found.into_iter().map(|(_, breach)| breach).collect();
        let mut panels = HashMap::new();
        for group in found.chunk_by(|a, b| a.case.episode == b.case.episode) {
            report.regressions.extend(self.trace(&active.set, &policy, group, &mut panels)?);
        }
        let is_idle = |module: &&Module| {
            module.kind() != Kind::Text && !module.is_envelope() && !acting.contains(&module.name)
        };
        report.idle = active.set.modules.iter().filter(is_idle).map(|module| module.name.clone()).collect();
        Ok(report)
    }

    /// Narrows the breaches of one episode to the rules that break it alone or, failing that, in pairs.
    fn trace(
        &self,
        set: &ActiveSet,
        policy: &Policy,
        found: &[Breach],
        panels: &mut HashMap<[String; 2], crate::Panel>,
    ) -> Result<Vec<Breach>> {
        let rules: Vec<_> =
            set.modules.iter().filter(|module| module.kind() == Kind::Rule).map(|rule| &rule.name).collect();
        let Some(first) = found.first().filter(|_| rules.len() > 1) else { return Ok(found.to_vec()) };
        let episode = self.store.episode(&first.case.episode)?;
        let mut breaks = |rule: &String, beside: &String| -> Result<bool> {
            let panel = panels.entry([rule.clone(), beside.clone()]).or_insert_with_key(|names| {
                let kept = |module: &&Module| module.kind() != Kind::Rule || names.contains(&module.name);
                self.panel(&set.modules.iter().filter(kept).cloned().collect::<Vec<_>>())
            });
            let run = self.replay_episode(panel, &episode)?.run;
            Ok(breaches(&episode, &run, policy).iter().any(|breach| breach.module == *rule))
        };
        let (mut alone, mut together) = (Vec::new(), Vec::<Breach>::new());
        for breach in found {
            if !rules.contains(&&breach.module) || breaks(&breach.module, &breach.module)? {
                alone.push(breach.clone());
                continue;
            }
            let mut with = Vec::new();
            for &other in rules.iter().filter(|&&other| *other != breach.module) {
                if with.is_empty() && breaks(&breach.module, other)? {
                    with.push(other.clone());
                }
            }
            together.push(Breach { with, ..breach.clone() });
        }
        // A rule that only shares in another's lower score is no cause of it.
        let lowers = |breach: &Breach| breach.case.cause == Cause::LowersScore;
        together
            .retain(|breach| !lowers(breach) || !alone.iter().any(|other| rules.contains(&&other.module)));
        together.dedup_by(|later, earlier| lowers(later) && earlier.with.contains(&later.module));
        alone.append(&mut together);
        Ok(alone)
    }
}

/// The modules that decide something in this run: the rule behind each block, and the first checker to flag.
fn deciding(run: &Run, policy: &Policy) -> Vec<String> {
    let flags = |finding: &&sprag_gate::Finding| {
        finding.recorded.as_ref().map_or(true, |score| policy.flags(score.value))
    };
    let checker = run.findings.iter().find(flags).map(|finding| &finding.checker);
    run.blocks().map(|block| &block.rule).chain(checker).cloned().collect()
}

/// The rules are compared with having none, and each checker with one that flags nothing.
fn breaches(episode: &StoredEpisode, run: &Run, policy: &Policy) -> Vec<Breach> {
    let mut breaches = Vec::new();
    let mut weigh = |module: &str, evidence: &Evidence| {
        let case = evidence.case(policy);
        if matches!(case.outcome(), Outcome::Regressed | Outcome::Faulted) {
            breaches.push(Breach {
                module: module.to_owned(),
                with: Vec::new(),
                case: CaseReport::new(episode, &case, Some(evidence)),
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
