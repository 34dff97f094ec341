//! What fresh runs showed of each task. It is logged with the decision.

use crate::stats::Pairs;
use serde::{Deserialize, Serialize};
use sprag_model::keywords;

keywords! {
    /// What is asked of a task.
    pub enum Aim {
        /// The proposal says that it fixes the task.
        Claimed = "claimed",
        /// The task fails, and a gain on any such task would do.
        Hoped = "hoped",
        /// It must only not get worse.
        Kept = "kept",
    }
}

keywords! {
    pub enum Shown { Worse = "worse", Better = "better", Unsettled = "unsettled", Same = "same" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskRuns {
    pub task: String,
    pub aim: Aim,
    pub shown: Shown,
    /// Its pairs came out in more than one way.
    pub flaky: bool,
    pub pairs: Pairs,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reruns {
    pub runs: u64,
    /// `max_runs` ended them with a question still open.
    pub ran_out: bool,
    /// The tasks that were run.
    pub tasks: Vec<TaskRuns>,
}

impl Reruns {
    /// Every task on which a gain was sought came out the same with the edit as without.
    pub fn helps_none(&self) -> bool {
        let mut sought = self.tasks.iter().filter(|task| task.aim != Aim::Kept).peekable();
        !self.ran_out && sought.peek().is_some() && sought.all(|task| task.shown == Shown::Same)
    }
}
