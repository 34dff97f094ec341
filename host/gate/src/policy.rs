//! The operator's thresholds.

use serde::{Deserialize, Serialize};
use sprag_model::Fraction;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// An episode that scores below this is flagged. 0.9.
    pub pass_score: Fraction,
    /// The rise in score that counts as an improvement. 0.05.
    pub improve_margin: Fraction,
    /// The fall in score that counts as a regression. 0.05.
    pub regress_margin: Fraction,
    /// How many episodes may regress. 0.
    pub max_regressions: u64,
    /// How many protected episodes it takes to admit a module on a gain. 10.
    pub min_protected: u64,
    /// The share of unlabelled episodes that may diverge. 0.01.
    pub max_disturbed: Fraction,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            pass_score: Fraction::from_ten_thousandths(9_000),
            improve_margin: Fraction::from_ten_thousandths(500),
            regress_margin: Fraction::from_ten_thousandths(500),
            max_regressions: 0,
            min_protected: 10,
            max_disturbed: Fraction::from_ten_thousandths(100),
        }
    }
}

impl Policy {
    /// An episode with no score is neither flagged nor passing.
    pub fn flags(&self, score: Option<Fraction>) -> bool {
        score.is_some_and(|score| score < self.pass_score)
    }

    pub fn passes(&self, score: Option<Fraction>) -> bool {
        score.is_some_and(|score| score >= self.pass_score)
    }
}
