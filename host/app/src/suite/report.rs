//! What one run of a suite showed, read from a JUnit file or from the runner's output.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Stands for a failure of the command that no named test explains.
pub const WHOLE: &str = "the command as a whole";
/// Stands for a failure that only the share of covered code explains. Old tests never cover new code.
pub const COVERAGE: &str = "the coverage threshold";
/// Follows the name of a test file that failed before its tests could run.
pub const DOES_NOT_LOAD: &str = " (does not load)";
const COVERAGE_FAILURES: [&str; 3] =
    ["Required test coverage", "coverage threshold", "coverage does not meet"];
const TAIL_LINES: usize = 25;
const LINE_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Failed,
    /// Also a test that is expected to fail.
    Skipped,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub tests: BTreeMap<String, Outcome>,
    pub timed_out: bool,
    /// The last lines of the output.
    pub tail: String,
}

/// Whether this name stands for a failure around the tests. Such a name is absent once all is well.
pub fn is_setup_failure(name: &str) -> bool {
    name == WHOLE || name == COVERAGE || name.ends_with(DOES_NOT_LOAD)
}

impl Report {
    pub fn read(junit: &str, output: &str, succeeded: bool) -> Self {
        // A report is kept for days, and a test may print a secret.
        let shown = super::private::redacted(output);
        let tail: Vec<_> = shown.trim_end().lines().rev().take(TAIL_LINES).collect();
        let tail: Vec<_> = tail.iter().rev().map(|line| sprag_model::text::clip(line, LINE_CHARS)).collect();
        let mut report = Self { tail: tail.join("\n"), ..Self::default() };
        let mut seen = BTreeMap::<String, u32>::new();
        for (name, outcome) in super::formats::tests_in(junit, output) {
            let times = *seen.entry(name.clone()).and_modify(|times| *times += 1).or_insert(1);
            report.tests.insert(
                if times == 1 || is_setup_failure(&name) { name } else { format!("{name} #{times}") },
                outcome,
            );
        }
        if !succeeded && report.with(Outcome::Failed).next().is_none() {
            let is_coverage =
                !report.tests.is_empty() && COVERAGE_FAILURES.iter().any(|said| output.contains(said));
            report.tests.insert(if is_coverage { COVERAGE } else { WHOLE }.to_owned(), Outcome::Failed);
        }
        report
    }

    pub fn with(&self, wanted: Outcome) -> impl Iterator<Item = &String> {
        self.tests.iter().filter(move |(_, outcome)| **outcome == wanted).map(|(name, _)| name)
    }

    pub fn outcome(&self, test: &str) -> Option<Outcome> {
        self.tests.get(test).copied()
    }

    /// Whether the test failed, or could not run because its file or the whole command did.
    pub fn fails(&self, test: &str) -> bool {
        let file = test.split("::").next().unwrap_or(test);
        match self.outcome(test) {
            Some(outcome) => outcome == Outcome::Failed,
            None => {
                self.tests.contains_key(WHOLE) || self.tests.contains_key(&format!("{file}{DOES_NOT_LOAD}"))
            }
        }
    }
}
