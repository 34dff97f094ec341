//! The settings of trials and repairs.

use serde::{Deserialize, Serialize};
use sprag_model::Fraction;

pub(super) const KEYS: &[(&str, &str)] = &[
    ("trials", "Try a pending rule or text on live episodes, where there is no runner"),
    (
        "trial_share",
        "The share of live episodes that get a module on trial. At 0, only rules are tried, in shadow",
    ),
    ("trial_episodes", "After how many episodes a trial expires"),
    ("trial_days", "After how many days a trial expires"),
    ("healer", "A shell command that writes a candidate for one notice, for `heal`"),
    ("heal_attempts", "How many candidates the healer may write for one notice"),
    ("heal_seconds", "How long one attempt of the healer may take"),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HealingSettings {
    pub trials: bool,
    pub trial_share: Fraction,
    pub trial_episodes: u64,
    pub trial_days: u32,
    /// Empty where there is none.
    pub healer: String,
    pub heal_attempts: u32,
    pub heal_seconds: u32,
}

impl Default for HealingSettings {
    fn default() -> Self {
        Self {
            trials: false,
            trial_share: Fraction::from_ten_thousandths(5_000),
            trial_episodes: 1_000,
            trial_days: 14,
            healer: String::new(),
            heal_attempts: 3,
            heal_seconds: 900,
        }
    }
}
