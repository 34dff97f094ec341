//! What fresh runs showed of each task. It is logged with the decision.

use crate::stats::Pairs;
use serde::{Deserialize, Serialize};
use sprag_model::keywords;
use sprag_model::text::count;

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
    /// A text gained nothing, and every task in which it can matter was cleared.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub harmless: bool,
    /// The sum over all runs, rounded up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u64>,
    /// The sum of what the runs reported, in millionths of their currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_millionths: Option<u64>,
}

impl Reruns {
    /// What the runs took, in words.
    pub fn spent(&self) -> String {
        let time = self.seconds.map(|seconds| match seconds {
            ..120 => format!(", {seconds} s"),
            _ => format!(", {} min", seconds / 60),
        });
        let cost = self.cost_millionths.map(|cost| cost.div_ceil(10_000));
        let cost = cost.map(|cents| format!(", at a reported cost of {}.{:02}", cents / 100, cents % 100));
        [Some(count(self.runs, "fresh run")), time, cost].into_iter().flatten().collect()
    }

    /// Every task on which a gain was sought came out the same with the edit as without.
    pub fn helps_none(&self) -> bool {
        let mut sought = self.tasks.iter().filter(|task| task.aim != Aim::Kept).peekable();
        !self.ran_out
            && !self.harmless
            && sought.peek().is_some()
            && sought.all(|task| task.shown == Shown::Same)
    }
}
