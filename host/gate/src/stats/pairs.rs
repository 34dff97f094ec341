//! The sequential test for one task, run in pairs: once with the edit and once without. It uses
//! whole numbers only.

use serde::{Deserialize, Serialize};

use crate::stats::ODDS;

/// How the run with the edit compares with the run without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pair {
    Win,
    Loss,
    BothPass,
    BothFail,
    /// The edit was not in force, so the pair says nothing of it.
    Void,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairs {
    pub wins: u32,
    pub losses: u32,
    pub both_pass: u32,
    pub both_fail: u32,
    pub void: u32,
}

/// A task gets no more pairs once this many were void.
const MOST_VOID: u32 = 3;
/// The credit that clears a task: two pairs in which the edit passes.
const CLEAR: i64 = 4;

/// An edit that does nothing wins half of the pairs that differ. The bet is on nine in ten, so a
/// win multiplies the stake by 9/5 and a loss by 1/5.
fn bet_pays(won: u32, lost: u32, odds: u128) -> bool {
    9_u128.saturating_pow(won) >= 5_u128.saturating_pow(won + lost).saturating_mul(odds)
}

impl Pairs {
    /// No task gets more pairs than this.
    pub const MOST: u32 = 20;

    pub fn add(&mut self, pair: Pair) {
        *match pair {
            Pair::Win => &mut self.wins,
            Pair::Loss => &mut self.losses,
            Pair::BothPass => &mut self.both_pass,
            Pair::BothFail => &mut self.both_fail,
            Pair::Void => &mut self.void,
        } += 1;
    }

    pub fn total(&self) -> u32 {
        self.wins + self.losses + self.both_pass + self.both_fail + self.void
    }

    /// `among` is the number of tasks of which any one would do.
    pub fn shows_gain(&self, among: usize) -> bool {
        bet_pays(self.wins, self.losses, u128::from(ODDS) * among.max(1) as u128)
    }

    pub fn shows_harm(&self) -> bool {
        bet_pays(self.losses, self.wins, ODDS.into())
    }

    /// The weights follow the log-likelihood ratio of "still passes 90%" to "now passes 20%". A task
    /// that fails either way is not the edit's doing, and clears slowly.
    pub fn credit(&self) -> i64 {
        2 * i64::from(self.wins + self.both_pass) + i64::from(self.both_fail) - 3 * i64::from(self.losses)
    }

    pub fn is_clear(&self) -> bool {
        self.credit() >= CLEAR
    }

    /// After `patience` pairs, a gain is sought only while it leads in over a quarter of them.
    pub fn is_futile(&self, patience: u32) -> bool {
        self.total() >= patience && 4 * self.wins.saturating_sub(self.losses) <= self.total()
    }

    pub fn is_spent(&self) -> bool {
        self.total() >= Self::MOST || self.void >= MOST_VOID
    }

    /// Whether pairs came out in more than one way, which takes an arm that disagrees with itself.
    pub fn is_flaky(&self) -> bool {
        [self.wins, self.losses, self.both_pass, self.both_fail].iter().filter(|&&count| count > 0).count()
            > 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn six_straight_wins_show_a_gain_and_a_loss_costs_two_more() {
        let needed =
            |losses, among| (0..).find(|&wins| Pairs { wins, losses, ..Pairs::default() }.shows_gain(among));
        assert_eq!([needed(0, 1), needed(1, 1), needed(0, 10)], [Some(6), Some(8), Some(10)]);
    }

    /// Exact, for the worst case: every pair differs, and the test is never given up.
    #[test]
    fn a_fair_coin_shows_a_gain_less_than_one_time_in_twenty() {
        fn chance(pairs: Pairs) -> f64 {
            if pairs.shows_gain(1) || pairs.is_spent() {
                return pairs.shows_gain(1).into();
            }
            let (wins, losses) = (pairs.wins + 1, pairs.losses + 1);
            (chance(Pairs { wins, ..pairs }) + chance(Pairs { losses, ..pairs })) / 2.0
        }
        assert!((0.02..0.05).contains(&chance(Pairs::default())));
    }
}
