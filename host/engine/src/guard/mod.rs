//! Re-tests the whole active set on today's corpus. Modules that were each fine can fail together,
//! and new episodes or labels can contradict an old decision.

mod texts;

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;
use sprag_gate::{Cause, Change, Evidence, Finding, Outcome, Policy, Run};
use sprag_model::{Kind, Module, Stop};
use sprag_store::{ActiveSet, Actor, StoredEpisode};

use crate::judge::sweep::Visit;
use crate::{CaseReport, Engine, Operator, Panel, Progress, Result, Spent};

#[derive(Clone, Debug, Default, Serialize)]
pub struct GuardReport {
    pub generation: u64,
    pub episodes: u64,
    /// Regressions that were known, and logged, when their module was put in force.
    pub accepted: u64,
    pub regressions: Vec<Breach>,
    /// Regressions that a proposer may not see.
    pub held_out: u64,
    /// Episodes of which nothing is known, as a module needs something that was not captured.
    pub unreplayable: u64,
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

/// What the active set makes of one episode.
struct Examined {
    id: i64,
    /// Whether the actor may see it.
    seen: bool,
    breaches: Vec<Breach>,
    /// Whether more than one rule objects in it, so that a breach may be another's doing.
    contested: bool,
    unreplayable: bool,
    deciding: BTreeSet<String>,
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
    /// left. A locked module stays, as does the envelope. So does one that only faults: a fault denies, and
    /// an agent could bring one about to be rid of the module.
    pub fn mend(&self, operator: Operator) -> Result<GuardReport> {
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
            let regressed = |breach: &&Breach| breach.case.outcome == Outcome::Regressed;
            let Some(name) = report.regressions.iter().filter(regressed).find_map(cause) else {
                return Ok(report);
            };
            self.retire(operator, &name, "`sprag guard --fix` found that it causes a regression")?;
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
        let (active, policy, visibility) =
            (self.store.active()?, self.settings()?.policy, self.visibility()?);
        let accepted_by = |name: &String| Ok((name.clone(), self.store.accepted_breaks(name)?));
        let accepted: HashMap<String, HashSet<String>> =
            active.set.modules.iter().map(|module| accepted_by(&module.name)).collect::<Result<_>>()?;
        let is_accepted = |breach: &Breach| {
            accepted.get(&breach.module).is_some_and(|episodes| episodes.contains(&breach.case.episode))
        };

        let mut report = GuardReport { generation: active.number, ..GuardReport::default() };
        let (mut found, mut acting) = (Vec::new(), BTreeSet::new());
        let visit = |Visit { episode, active, .. }: Visit| {
            Ok(Examined {
                id: episode.id,
                seen: visibility.sees(episode),
                breaches: breaches(episode, active, &policy),
                contested: active.hits.windows(2).any(|pair| pair[0].rule != pair[1].rule),
                unreplayable: active.troubles().any(|trouble| !trouble.stop.is_fault()),
                deciding: deciding(active, &policy),
            })
        };
        self.sweep(&self.panel(&active.set.modules), None, visit, |mut examined: Examined| {
            // All the rules that block share in a lower score, so it is accepted if it was for any of them.
            let shared = |breach: &Breach| breach.case.cause == Cause::LowersScore;
            let share_accepted = examined.breaches.iter().any(|breach| shared(breach) && is_accepted(breach));
            let all = examined.breaches.len();
            examined.breaches.retain(|breach| !(is_accepted(breach) || (shared(breach) && share_accepted)));
            if !examined.seen {
                report.held_out += examined.breaches.len() as u64;
                return;
            }
            report.episodes += 1;
            report.accepted += (all - examined.breaches.len()) as u64;
            report.unreplayable += u64::from(examined.unreplayable);
            acting.append(&mut examined.deciding);
            found.extend((!examined.breaches.is_empty()).then_some(examined));
        })?;
        found.sort_by_key(|examined| examined.id);
        let (mut panels, total) = (HashMap::new(), found.len() as u64);
        for (done, Examined { breaches, contested, .. }) in (1..).zip(found) {
            report.regressions.extend(if contested {
                self.trace(&active.set, &policy, &breaches, &mut panels)?
            } else {
                breaches
            });
            (self.on_progress)(Progress { doing: "finding causes", done, total });
        }
        let is_idle = |module: &&Module| {
            let acts = module.kind() == Kind::Text || module.is_envelope() || acting.contains(&module.name);
            report.episodes > 0 && !acts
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
        panels: &mut HashMap<[String; 2], Panel>,
    ) -> Result<Vec<Breach>> {
        let rules: Vec<_> =
            set.modules.iter().filter(|module| module.kind() == Kind::Rule).map(|rule| &rule.name).collect();
        let Some(first) = found.first() else { return Ok(Vec::new()) };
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

/// The modules that decide something in this run, or may: the rule behind each block, the first checker
/// to flag, and any that gave no answer.
fn deciding(run: &Run, policy: &Policy) -> BTreeSet<String> {
    let flags = |finding: &&Finding| policy.flags(finding.recorded_score());
    let checker = run.findings.iter().find(flags).map(|finding| &finding.checker);
    let deciding = run.blocks().map(|block| &block.rule).chain(checker).cloned();
    deciding.chain(run.troubles().map(|trouble| trouble.module)).collect()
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
    for rule in run.hits.iter().map(|hit| hit.rule.as_str()).collect::<BTreeSet<_>>() {
        let mut evidence = Evidence::of_rule(rule, &episode.annotations, &unruled, run);
        evidence.trouble =
            run.troubles().find(|trouble| trouble.module == rule && matches!(trouble.stop, Stop::Fault(_)));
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
