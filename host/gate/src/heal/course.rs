//! How a live episode's score has moved from turn to turn.

use crate::Finding;
use serde::{Deserialize, Serialize};
use sprag_model::{Fraction, Label};

use crate::heal::{Cause, Sign, Trouble};

/// A stall is this many scored turns without a gain over the peak, while the peak is low.
const STALL_TURNS: u32 = 5;
const GAIN: Fraction = Fraction::from_ten_thousandths(200);
const LOW: Fraction = Fraction::from_ten_thousandths(5_000);
const DROP: Fraction = Fraction::from_ten_thousandths(1_500);

/// It has the same size however long the episode is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Course {
    peak: Option<Fraction>,
    /// The peak at the last gain, so that small steps add up to one.
    mark: Fraction,
    turns_since_gain: u32,
    /// The last turn's score, and the checker that gave it. A fault scores 0.
    last: Option<(Fraction, String)>,
}

impl Course {
    /// The name of the run's note that holds it.
    pub const NOTE: &str = "course";

    pub fn turn(&mut self, findings: &[Finding]) {
        let score = |finding: &Finding| Some((finding.recorded_score()?, finding.checker.clone()));
        self.last = findings.iter().filter_map(score).min();
        let Some((score, _)) = self.last else { return };
        if self.peak.is_none() || score.exceeds(self.mark, GAIN) {
            (self.mark, self.turns_since_gain) = (score, 0);
        } else {
            self.turns_since_gain += 1;
        }
        self.peak = self.peak.max(Some(score));
    }

    /// Whether the last turn did. One with no score did not.
    pub fn passes(&self, pass_score: Fraction) -> bool {
        self.last.as_ref().is_some_and(|(score, _)| *score >= pass_score)
    }

    /// The name of the note that says whether the tracked suites passed at the run's last stop.
    pub const SUITES_NOTE: &str = "suites-passed";

    /// How the episode has ended so far, by its checkers and its suites. None if neither has spoken.
    pub fn ending(&self, suites_passed: Option<bool>, pass_score: Fraction) -> Option<Label> {
        let checkers_passed = self.last.as_ref().map(|_| self.passes(pass_score));
        let passed = checkers_passed.into_iter().chain(suites_passed).min()?;
        Some(if passed { Label::Pass } else { Label::Fail })
    }

    /// What holds as of the last turn: an episode that has recovered shows nothing.
    pub fn signs(&self) -> Vec<Sign> {
        let (Some(peak), Some((last, checker))) = (self.peak, &self.last) else { return Vec::new() };
        let sign = |trouble, message| Sign {
            cause: Cause { kind: trouble, subject: checker.clone() },
            calls: Vec::new(),
            message,
        };
        let turns = self.turns_since_gain;
        let stall = (turns >= STALL_TURNS && peak < LOW)
            .then(|| sign(Trouble::Stall, format!("{turns} turns brought no gain on a peak of {peak}")));
        let drop = peak
            .exceeds(*last, DROP)
            .then(|| sign(Trouble::Drop, format!("the score fell from {peak} to {last}")));
        stall.into_iter().chain(drop).collect()
    }
}

#[cfg(test)]
mod tests {
    use sprag_model::Score;

    use super::*;

    fn troubles(scores: &[f64]) -> Vec<Trouble> {
        let mut course = Course::default();
        for &score in scores {
            let recorded = Ok(Score { value: Fraction::new(score), reason: String::new() });
            course.turn(&[Finding {
                checker: "c".into(),
                recorded,
                counterfactual: None,
                read_workspace: false,
            }]);
        }
        course.signs().into_iter().map(|sign| sign.cause.kind).collect()
    }

    #[test]
    fn a_stall_takes_five_scored_turns_and_a_low_peak() {
        assert_eq!(troubles(&[0.3, 0.3, 0.31, 0.3, 0.3199, 0.3]), [Trouble::Stall]);
        assert_eq!(troubles(&[0.3; 5]), []);
        assert_eq!(troubles(&[0.3, 0.3, f64::NAN, 0.3, 0.3, 0.3]), []);
        assert_eq!(troubles(&[0.5; 9]), []);
        assert_eq!(troubles(&[0.3, 0.31, 0.32, 0.33, 0.34, 0.35, 0.36]), []);
    }

    #[test]
    fn a_drop_is_from_the_peak_and_ends_with_recovery() {
        assert_eq!(troubles(&[0.6, 0.95, 0.9, 0.8]), [Trouble::Drop]);
        assert_eq!(troubles(&[0.95, 0.8001]), []);
        assert_eq!(troubles(&[0.95, 0.2, 0.9]), []);
    }
}
