//! The settings of fresh runs, held-out tasks and text.

use serde::{Deserialize, Serialize};
use sprag_model::Fraction;

pub(super) const KEYS: &[(&str, &str)] = &[
    ("holdout", "The share of tasks that a proposer may not see"),
    ("max_attempts", "How many replays and proposals a proposer gets in 24 hours, while tasks are held out"),
    ("agent", "A shell command that runs your agent on a prompt from standard input, for fresh runs"),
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
    /// Each is empty where there is none.
    pub agent: String,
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
            agent: String::new(),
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
    /// Whether fresh runs can be made, in either way.
    pub fn has_runner(&self) -> bool {
        !self.runner.trim().is_empty() || self.uses_agent()
    }

    /// A runner is written for the project's own tasks, so it goes before the agent.
    pub fn uses_agent(&self) -> bool {
        self.runner.trim().is_empty() && !self.agent.trim().is_empty()
    }
}
