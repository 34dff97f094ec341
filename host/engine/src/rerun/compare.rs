//! Two generations side by side, on the same tasks.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use sprag_gate::stats::{Interval, bootstrap, mcnemar, pass_hat};
use sprag_gate::{Baseline, Cause, Evidence, Outcome, Policy, Run};
use sprag_model::{Hasher, Kind, Module};
use sprag_store::{ActiveSet, StoredEpisode};

use crate::judge::sweep::Visit;
use crate::rerun::{Arm, Order, RunSeries, Schedule, Scores};
use crate::{Engine, Error, Operator, Result, Spent};

const LARGEST_K: u64 = 8;

/// Each pair of values is for the first generation and the second.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub generations: [u64; 2],
    pub evidence: &'static str,
    pub runs: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reruns: Option<Spent>,
    /// The generations have other texts, of which recordings say nothing.
    pub texts_differ: bool,
    /// The mean over tasks of the share of their runs that pass.
    pub pass_at_1: [f64; 2],
    pub pass_hat_k: Vec<PassHat>,
    /// The tasks that pass more often, and less often, under the second.
    pub better: u64,
    pub worse: u64,
    /// McNemar's exact test on those. Runs of one task are not independent, so tasks are what it counts.
    pub mcnemar_p: f64,
    pub difference: f64,
    /// The 95% bootstrap interval of the difference in pass@1, resampling tasks.
    pub interval: Option<Interval>,
    pub tasks: Vec<TaskRates>,
}

/// The chance that `k` runs of a task all pass, over the tasks that have so many.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct PassHat {
    pub k: u64,
    pub tasks: u64,
    pub rates: [f64; 2],
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TaskRates {
    pub task: String,
    pub runs: u64,
    pub passed: [u64; 2],
}

#[derive(Default)]
struct Rates(BTreeMap<String, TaskRates>);

impl Rates {
    fn add(&mut self, task: String, passed: [bool; 2]) {
        let rates = self
            .0
            .entry(task)
            .or_insert_with_key(|task| TaskRates { task: task.clone(), ..Default::default() });
        rates.runs += 1;
        rates.passed = [0, 1].map(|side| rates.passed[side] + u64::from(passed[side]));
    }
}

/// Every task, so many times in each arm.
struct Repeats<'a> {
    orders: std::vec::IntoIter<Order<'a>>,
    policy: Policy,
    rates: Rates,
}

impl<'a> Schedule<'a> for Repeats<'a> {
    type Ticket = String;

    fn next(&mut self) -> Option<(String, Order<'a>)> {
        self.orders.next().map(|order| (order.task.clone(), order))
    }

    fn done(&mut self, task: String, (scores, _): Scores) {
        self.rates.add(task, scores.map(|score| self.policy.passes(Some(score))));
    }
}

/// Whether a recorded run would have gone well under the rules of `run`: one that worked is left
/// undisturbed, or a failure is lifted or stopped at a call marked bad. None if nothing says how it went.
fn passes(episode: &StoredEpisode, run: &Run, policy: &Policy) -> Option<bool> {
    let evidence = Evidence::of_rule("", &episode.annotations, &run.without_rules(), run);
    let case = evidence.case(policy);
    match case.protected {
        true => Some(matches!(case.outcome(), Outcome::Unchanged | Outcome::Improved)),
        false => evidence.standing.failing(policy).then(|| {
            case.cause == Cause::StopsBadCall || Baseline::of(&episode.annotations, run).protected(policy)
        }),
    }
}

impl Engine {
    /// On the recordings or, with `repeats`, on so many fresh runs of each task. The checkers of the
    /// second generation judge both.
    pub fn compare(&self, _: Operator, generations: [u64; 2], repeats: Option<u32>) -> Result<Comparison> {
        let [first, second] = generations.map(|number| self.store.generation(number));
        let (first, second) = (first?.set, second?.set);
        let of_kind = |set: &ActiveSet, kind| -> Vec<Module> {
            set.modules.iter().filter(|module| module.kind() == kind).cloned().collect()
        };
        let texts = [&first, &second].map(|set| of_kind(set, Kind::Text));
        let modules = [of_kind(&first, Kind::Rule), of_kind(&second, Kind::Checker)].concat();
        let (rates, reruns) = match repeats {
            Some(repeats) => {
                self.rerun_rates([&self.arm(&first, None)?, &self.arm(&second, None)?], repeats)?
            }
            None => (self.recorded_rates([&modules, &second.modules])?, None),
        };
        let tasks: Vec<_> = rates.0.into_values().collect();
        let at = |k| {
            let of_side =
                |side: usize| tasks.iter().filter_map(move |task| pass_hat(task.passed[side], task.runs, k));
            let count = of_side(0).count();
            (count > 0).then(|| PassHat {
                k,
                tasks: count as u64,
                rates: [0, 1].map(|side| of_side(side).sum::<f64>() / count as f64),
            })
        };
        let differences: Vec<_> = tasks
            .iter()
            .map(|task| (task.passed[1] as f64 - task.passed[0] as f64) / task.runs as f64)
            .collect();
        let [better, worse] =
            [1.0, -1.0].map(|sign| differences.iter().filter(|&&gap| gap * sign > 0.0).count() as u64);
        let pass_at_1 = at(1).ok_or(Error::NothingToCompare)?.rates;
        Ok(Comparison {
            generations,
            evidence: if repeats.is_some() { "rerun" } else { "recorded" },
            runs: repeats.map_or(0, |repeats| 2 * u64::from(repeats) * tasks.len() as u64),
            reruns,
            texts_differ: texts[0] != texts[1],
            pass_at_1,
            pass_hat_k: (1..=LARGEST_K).map_while(at).collect(),
            better,
            worse,
            mcnemar_p: mcnemar(better, worse),
            difference: pass_at_1[1] - pass_at_1[0],
            interval: bootstrap(&differences, 0),
            tasks,
        })
    }

    fn recorded_rates(&self, sets: [&[Module]; 2]) -> Result<Rates> {
        let (policy, visibility) = (self.settings()?.policy, self.visibility()?);
        let visit = |Visit { episode, active, .. }: Visit| {
            let passed = passes(episode, active, &policy).filter(|_| visibility.sees(episode));
            Ok(passed.map(|passed| (episode.id, (episode.task_or_name().to_owned(), passed))))
        };
        let (mut before, mut rates) = (HashMap::new(), Rates::default());
        self.sweep(&self.panel(sets[0]), None, visit, |found| before.extend(found))?;
        self.sweep(&self.panel(sets[1]), None, visit, |found| {
            if let Some((id, (_, second))) = found
                && let Some((task, first)) = before.remove(&id)
            {
                rates.add(task, [first, second]);
            }
        })?;
        Ok(rates)
    }

    fn rerun_rates(&self, arms: [&Arm; 2], repeats: u32) -> Result<(Rates, Option<Spent>)> {
        let (settings, mut tasks) = (self.settings()?.weighing, BTreeMap::new());
        let repeatable = self.repeatable()?;
        self.corpus()?.each_episode(|episode| {
            if repeatable.get(&episode.name).is_some() {
                tasks.entry(episode.task_or_name().to_owned()).or_insert(episode.name);
            }
            Ok::<_, Error>(())
        })?;
        let needed = 2 * u64::from(repeats) * tasks.len() as u64;
        if !settings.has_runner() {
            return Err(Error::NoRunner);
        } else if needed > settings.max_runs {
            return Err(Error::TooManyRuns { needed, allowed: settings.max_runs });
        }
        let round = |round| {
            tasks.iter().map(move |(task, episode)| Order {
                episode: episode.clone(),
                task: task.clone(),
                round,
                arms,
            })
        };
        let orders = (0..repeats).flat_map(round).collect::<Vec<_>>().into_iter();
        let mut schedule = Repeats { orders, policy: self.settings()?.policy, rates: Rates::default() };
        let mut session =
            RunSeries::open(self, Hasher::new("sprag compare").part(arms[0].key.0).part(arms[1].key.0))?;
        session.drive(&mut schedule)?;
        let spent = session.spent();
        session.close()?;
        Ok((schedule.rates, Some(spent)))
    }
}
