//! The test for a live trial, in which each episode gets the edit with a known chance.
//!
//! If the edit does nothing, an episode's result says nothing about its arm. The test bets on the
//! arm, given the result. So it needs no model of the agent, and holds when the work drifts.

use serde::{Deserialize, Serialize};

use crate::stats::ODDS;

/// The pass rates between which the bets are spread.
const RATES: [f64; 10] = [0.03, 0.1, 0.3, 0.5, 0.65, 0.78, 0.86, 0.91, 0.95, 0.99];
/// How many episodes must have had the edit before it can be admitted.
const FEWEST: u64 = 20;
/// An admission waits while the bet on harm returns more than this.
const DOUBT: f64 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arm {
    Control,
    Provisional,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// Counts one closed episode. Its arm must have been drawn at random, before it began.
    pub fn add(&mut self, arm: Arm, passed: bool) {
        *match (arm, passed) {
            (Arm::Control, true) => &mut self.control_passed,
            (Arm::Control, false) => &mut self.control_failed,
            (Arm::Provisional, true) => &mut self.provisional_passed,
            (Arm::Provisional, false) => &mut self.provisional_failed,
        } += 1;
    }

    pub fn episodes(&self, arm: Arm) -> u64 {
        match arm {
            Arm::Control => self.control_passed + self.control_failed,
            Arm::Provisional => self.provisional_passed + self.provisional_failed,
        }
    }

    /// `share` is the chance that an episode gets the edit. It may be asked after every episode, and
    /// the first answer other than `Open` ends the trial.
    pub fn verdict(&self, share: f64) -> Verdict {
        let (odds, of_harm) = (f64::from(ODDS), self.odds(share, false));
        if of_harm >= odds {
            Verdict::Harms
        } else if self.odds(share, true) >= odds
            && self.episodes(Arm::Provisional) >= FEWEST
            && of_harm <= DOUBT
        {
            Verdict::Helps
        } else {
            Verdict::Open
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    const TRIALS: u64 = 400;
    const EPISODES: u32 = 1_000;

    /// The shares of trials that end in `Helps` and `Harms`, and their median length. `rate` takes the
    /// episode's number and whether it has the edit.
    fn simulate(edit: &str, rate: impl Fn(u32, bool) -> f64) -> (f64, f64, u32) {
        let one = |seed| {
            let (mut random, mut table) = (fastrand::Rng::with_seed(58_000_000 + seed), Table::default());
            for number in 1..=EPISODES {
                let edited = random.bool();
                let arm = if edited { Arm::Provisional } else { Arm::Control };
                table.add(arm, random.f64() < rate(number, edited));
                if number % 10 == 0 && table.verdict(0.5) != Verdict::Open {
                    return (table.verdict(0.5), number);
                }
            }
            (Verdict::Open, EPISODES)
        };
        let mut ends: Vec<_> = (0..TRIALS).map(one).collect();
        ends.sort_by_key(|end| end.1);
        let share = |verdict| ends.iter().filter(|end| end.0 == verdict).count() as f64 / TRIALS as f64;
        let found = (share(Verdict::Helps), share(Verdict::Harms), ends[ends.len() / 2].1);
        println!("{edit}: {found:.3?}");
        found
    }

    fn moving(without: f64, with: f64) -> (f64, f64, u32) {
        simulate(&format!("{without} to {with}"), |_, edited| if edited { with } else { without })
    }

    #[test]
    fn neither_luck_nor_drift_is_taken_for_an_effect() {
        for (helps, harms, _) in
            [moving(0.8, 0.8), simulate("drift", |number, _| 0.2 + f64::from(number) / 1500.0)]
        {
            assert!(helps <= 0.05 && harms <= 0.05);
        }
    }

    #[test]
    fn a_broad_gain_is_found_and_a_narrow_one_seldom() {
        assert!(moving(0.6, 0.8).0 >= 0.9);
        assert!((0.05..0.5).contains(&moving(0.86, 0.9).0));
    }

    #[test]
    fn harm_ends_a_trial_early() {
        let (_, harms, length) = moving(0.9, 0.4);
        assert!(harms >= 0.99 && length <= 60);
    }
}
