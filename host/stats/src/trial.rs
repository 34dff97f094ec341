//! The test for a live trial, in which each episode gets the edit with a known chance.
//!
//! If the edit does nothing, an episode's result says nothing about its arm. The test bets on the
//! arm, given the result. So it needs no model of the agent, and holds when the work drifts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ODDS;

/// The pass rates between which the bets are spread.
const RATES: [f64; 10] = [0.03, 0.1, 0.3, 0.5, 0.65, 0.78, 0.86, 0.91, 0.95, 0.99];
/// How many episodes must have had the edit before it can be admitted.
const FEWEST: u64 = 20;
/// An admission waits while the bet that some task has fallen from the first rate to the second
/// returns more than `DOUBT`.
const BREAK: [f64; 2] = [0.9, 0.2];
const DOUBT: f64 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arm {
    Control,
    Provisional,
}

/// One closed episode. Its arm must have been drawn at random, before it began.
#[derive(Clone, Copy, Debug)]
pub struct Observation<'a> {
    pub arm: Arm,
    pub passed: bool,
    /// Where tasks recur, harm to one of them is not lost in the average.
    pub task: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Helps,
    Harms,
    Open,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub control_passed: u64,
    pub control_failed: u64,
    pub provisional_passed: u64,
    pub provisional_failed: u64,
}

impl Table {
    fn add(&mut self, Observation { arm, passed, .. }: Observation) {
        *match (arm, passed) {
            (Arm::Control, true) => &mut self.control_passed,
            (Arm::Control, false) => &mut self.control_failed,
            (Arm::Provisional, true) => &mut self.provisional_passed,
            (Arm::Provisional, false) => &mut self.provisional_failed,
        } += 1;
    }

    /// The logarithm of what a bet on these two pass rates returns.
    fn log_return(&self, share: f64, [control, provisional]: [f64; 2]) -> f64 {
        let of_result = |in_control: u64, control: f64, in_provisional: u64, provisional: f64| {
            let overall = share * provisional + (1.0 - share) * control;
            in_control as f64 * (control / overall).ln()
                + in_provisional as f64 * (provisional / overall).ln()
        };
        of_result(self.control_passed, control, self.provisional_passed, provisional)
            + of_result(self.control_failed, 1.0 - control, self.provisional_failed, 1.0 - provisional)
    }

    /// The mean return of the bets on each pair of rates, the provisional one being the higher or the lower.
    fn odds(&self, share: f64, higher: bool) -> f64 {
        let rates = (0..RATES.len()).flat_map(|high| (0..high).map(move |low| (RATES[low], RATES[high])));
        let returns =
            rates.map(|(low, high)| self.log_return(share, if higher { [low, high] } else { [high, low] }));
        returns.map(f64::exp).sum::<f64>() / (RATES.len() * (RATES.len() - 1) / 2) as f64
    }
}

#[derive(Clone, Debug)]
pub struct Trial {
    share: f64,
    targets: Vec<String>,
    all: Table,
    on_targets: Table,
    by_task: BTreeMap<String, Table>,
}

impl Trial {
    /// `share` is the chance that an episode gets the edit. A gain is sought on `targets`, the tasks
    /// that the edit claims to fix, or on all episodes if there are none. Fix both before it starts.
    pub fn new(share: f64, targets: Vec<String>) -> Self {
        Self { share, targets, all: Table::default(), on_targets: Table::default(), by_task: BTreeMap::new() }
    }

    pub fn add(&mut self, observation: Observation) {
        self.all.add(observation);
        if self.targets.is_empty() || self.targets.iter().any(|task| Some(task.as_str()) == observation.task)
        {
            self.on_targets.add(observation);
        }
        if let Some(task) = observation.task {
            self.by_task.entry(task.to_owned()).or_default().add(observation);
        }
    }

    pub fn table(&self) -> Table {
        self.all
    }

    /// The evidence that it helps. At 20 it is shown.
    pub fn odds_of_gain(&self) -> f64 {
        self.on_targets.odds(self.share, true)
    }

    /// It may be asked after every episode. The first answer other than `Open` ends the trial.
    pub fn verdict(&self) -> Verdict {
        let (odds, overall) = (f64::from(ODDS), self.all.odds(self.share, false));
        // One episode says nothing of a task.
        let recurring = self.by_task.values().filter(|table| {
            table.control_passed + table.control_failed > 0
                && table.provisional_passed + table.provisional_failed > 0
        });
        let in_doubt = recurring.clone().any(|table| table.log_return(self.share, BREAK).exp() > DOUBT);
        let by_task: Vec<_> = recurring.map(|table| table.odds(self.share, false)).collect();
        let worst = by_task.iter().copied().fold(0.0, f64::max);
        let exposed = self.all.provisional_passed + self.all.provisional_failed;
        if overall >= odds || worst >= odds * by_task.len().max(1) as f64 {
            Verdict::Harms
        } else if self.odds_of_gain() >= odds && exposed >= FEWEST && overall <= DOUBT && !in_doubt {
            Verdict::Helps
        } else {
            Verdict::Open
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRIALS: u64 = 400;

    /// The shares of trials that end in `Helps` and `Harms`, and their median length. Task 0 is the
    /// target. `rate` takes the episode's number, its task and whether it has the edit.
    fn simulate(named: bool, episodes: u32, rate: impl Fn(u32, usize, bool) -> f64) -> (f64, f64, u32) {
        let names: Vec<_> = (0..21).map(|task| task.to_string()).collect();
        let one = |seed| {
            let mut random = fastrand::Rng::with_seed(58_000_000 + seed);
            let mut trial = Trial::new(0.5, names[..usize::from(named)].to_vec());
            for number in 1..=episodes {
                let (task, edited) = (random.usize(..names.len()), random.bool());
                let arm = if edited { Arm::Provisional } else { Arm::Control };
                let passed = random.f64() < rate(number, task, edited);
                trial.add(Observation { arm, passed, task: named.then_some(names[task].as_str()) });
                if number % 20 == 0 && trial.verdict() != Verdict::Open {
                    return (trial.verdict(), number);
                }
            }
            (Verdict::Open, episodes)
        };
        let mut ends: Vec<_> = (0..TRIALS).map(one).collect();
        ends.sort_by_key(|end| end.1);
        let share = |verdict| ends.iter().filter(|end| end.0 == verdict).count() as f64 / TRIALS as f64;
        let found = (share(Verdict::Helps), share(Verdict::Harms), ends[ends.len() / 2].1);
        println!("named {named}, up to {episodes} episodes: {found:.3?}");
        found
    }

    fn edit(target: f64, second: f64) -> impl Fn(u32, usize, bool) -> f64 {
        move |_, task, edited| match (task, edited) {
            (0, true) => target,
            (0, false) => 0.1,
            (1, true) => second,
            _ => 0.9,
        }
    }

    #[test]
    fn error_rates_where_tasks_recur() {
        let helps = |episodes| {
            [(0.1, 0.9), (0.9, 0.9), (0.9, 0.2)]
                .map(|(target, second)| simulate(true, episodes, edit(target, second)).0)
        };
        let [_, [idle, good, mixed]] = [200, 1000].map(helps);
        assert!(idle <= 0.05 && good >= 0.8 && mixed <= 0.1);
    }

    #[test]
    fn drift_is_not_taken_for_an_effect() {
        let (helps, harms, _) = simulate(false, 1000, |number, _, _| 0.2 + f64::from(number) / 1500.0);
        assert!(helps <= 0.05 && harms <= 0.05);
    }

    #[test]
    fn a_broad_gain_is_found_and_harm_ends_a_trial_early() {
        assert!(simulate(false, 1000, |_, _, edited| if edited { 0.8 } else { 0.6 }).0 >= 0.9);
        let (_, harms, length) = simulate(false, 1000, |_, _, edited| if edited { 0.4 } else { 0.9 });
        assert!(harms >= 0.99 && length <= 60);
    }
}
