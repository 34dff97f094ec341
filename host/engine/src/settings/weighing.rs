//! The settings of fresh runs, held-out tasks and text.

use serde::{Deserialize, Serialize};
use sprag_model::Fraction;

pub(super) const KEYS: &[(&str, &str)] = &[
    ("holdout", "The share of tasks that a proposer may not see"),
    ("max_attempts", "How many replays and proposals a proposer gets in 24 hours, while tasks are held out"),
    ("runner", "A shell command that performs one task once, for fresh runs"),
    ("runner_folder", "Where the runner starts. Setting `runner` sets it to the current folder"),
    ("max_runs", "How many fresh runs one command may spend"),
    ("run_seconds", "How long one fresh run may take"),
    ("parallel_runs", "How many fresh runs may be under way at once"),
    ("text_budget", "How many bytes the main files of the active texts may hold together"),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WeighingSettings {
    pub holdout: Fraction,
    pub max_attempts: u64,
    /// Empty where there is none.
    pub runner: String,
    pub runner_folder: String,
    pub max_runs: u64,
    pub run_seconds: u32,
    pub parallel_runs: usize,
    pub text_budget: u64,
}

impl Default for WeighingSettings {
    fn default() -> Self {
        Self {
            holdout: Fraction::from_ten_thousandths(2_500),
            max_attempts: 50,
            runner: String::new(),
            runner_folder: String::new(),
            max_runs: 200,
            run_seconds: 900,
            parallel_runs: 4,
            text_budget: 64_000,
        }
    }
}

impl WeighingSettings {
    pub fn has_runner(&self) -> bool {
        !self.runner.trim().is_empty()
    }
}
