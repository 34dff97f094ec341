//! Which tests a change broke or made go away.
//!
//! A flaky test can fail after any change. So a test is blamed only if it has one outcome in every run before
//! the change and another in every run after it, and the runs are repeated while any test is blamed.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::files::with_tests;
use super::report::Outcome::{Failed, Passed, Skipped};
use super::report::{COVERAGE, Report, is_setup_failure};
use super::runner::Runner;
use super::tree::Tree;

/// A test that fails at random half of the time is blamed in one check of 16 after two rounds, and in one
/// of 1,024 after five. The rounds after the second are left out once the check has taken this long.
const ROUNDS: std::ops::RangeInclusive<usize> = 2..=5;
const TIME_FOR_MORE_ROUNDS: Duration = Duration::from_secs(8);

/// Which old tests must pass on the new code.
#[derive(Clone, Copy, PartialEq)]
pub enum Owed {
    /// For the tests that were there just before the change. One that failed already may go on failing, but
    /// may not go away.
    All,
    /// For older tests. Those that failed before the change may have been outdated by anyone.
    Passing,
}

/// The tests that fail after a change, and did not before it.
pub fn broken(before: &[Report], after: &[Report]) -> Vec<String> {
    let is_broken = |test: &&String| {
        after.iter().all(|run| run.outcome(test) == Some(Failed)) && !before.iter().any(|run| run.fails(test))
    };
    after.iter().take(1).flat_map(|run| run.with(Failed)).filter(is_broken).cloned().collect()
}

/// The old tests that do not pass on the new code, although the new tests do not show it. `before` and
/// `after` are runs of the old tests on the old and the new code.
fn lost(before: &[Report], after: &[Report], new: &[Report], owed: Owed) -> Vec<String> {
    let Some(first) = before.first() else { return Vec::new() };
    let is_lost = |test: &&String| {
        let was = first.outcome(test);
        let is_worse = |run: &Report| match (was, run.outcome(test)) {
            (_, Some(Passed)) => false,
            (Some(Passed), _) => true,
            (_, Some(Failed)) => owed == Owed::All || !first.fails(test),
            (Some(Failed), None | Some(Skipped)) => owed == Owed::All && !is_setup_failure(test),
            _ => false,
        };
        *test != COVERAGE
            && before.iter().all(|run| run.outcome(test) == was)
            && after.iter().all(is_worse)
            && !new.iter().any(|run| run.fails(test))
    };
    let tests: BTreeSet<_> = before.iter().chain(after).flat_map(|run| run.tests.keys()).collect();
    tests.into_iter().filter(is_lost).cloned().collect()
}

/// Whether a test that was found lost still is, given a run of the old and one of the new tests.
pub fn is_still_lost(test: &str, old: &Report, new: &Report) -> bool {
    let passes = old.outcome(test).map_or(is_setup_failure(test), |outcome| outcome == Passed);
    !passes && new.outcome(test) != Some(Failed)
}

impl Runner<'_> {
    /// The tests that fail in `now` and did not in `start`.
    pub fn broken(&mut self, start: &Tree, now: &Tree) -> Result<Vec<String>> {
        if self.report(now)?.with(Failed).next().is_none() {
            return Ok(Vec::new());
        }
        self.recall(start);
        self.confirm(|runner, round| Ok(broken(&runner.reports(start, round)?, &runner.reports(now, round)?)))
    }

    /// Those of the `old` tests that were lost on the way from the code of `start` to that of `now`.
    pub fn lost(&mut self, old: &Tree, start: &Tree, now: &Tree, owed: Owed) -> Result<Vec<String>> {
        let before = with_tests(self.archive, self.suite, start, old)?;
        let after = with_tests(self.archive, self.suite, now, old)?;
        if before == after && owed == Owed::Passing {
            return Ok(Vec::new());
        }
        self.recall(&before);
        self.confirm(|runner, round| {
            let [before, after, new] = [&before, &after, now].map(|tree| runner.reports(tree, round));
            Ok(lost(&before?, &after?, &new?, owed))
        })
    }

    fn confirm(&mut self, blamed: impl Fn(&mut Self, usize) -> Result<Vec<String>>) -> Result<Vec<String>> {
        let mut round = 1;
        loop {
            let tests = blamed(self, round)?;
            let is_enough =
                round == *ROUNDS.end() || (ROUNDS.contains(&round) && self.spent > TIME_FOR_MORE_ROUNDS);
            if tests.is_empty() || is_enough {
                return Ok(tests);
            }
            round += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs of one test: it passes, fails, is skipped, or is not listed.
    fn runs(letters: &str) -> Vec<Report> {
        let run = |letter| {
            let outcome =
                [('p', Passed), ('f', Failed), ('s', Skipped)].into_iter().find(|(said, _)| *said == letter);
            Report {
                tests: outcome.map(|(_, outcome)| ("t".into(), outcome)).into_iter().collect(),
                ..Report::default()
            }
        };
        letters.chars().map(run).collect()
    }

    #[test]
    fn only_a_steady_new_failure_is_broken() {
        for (before, after, is_broken) in [
            ("pp", "ff", true),
            ("--", "ff", true),
            ("ff", "ff", false),
            ("pf", "ff", false),
            ("pp", "fp", false),
        ] {
            assert_eq!(!broken(&runs(before), &runs(after)).is_empty(), is_broken, "{before} {after}");
        }
    }

    #[test]
    fn a_test_is_lost_if_it_does_not_pass_and_nothing_shows_it() {
        // The last two say whether it is lost among the tests of the turn's start, and among older ones.
        for (before, after, new, expected) in [
            ("pp", "ff", "pp", [true, true]),
            ("pp", "ss", "ss", [true, true]),
            ("pp", "--", "--", [true, true]),
            ("ff", "ff", "--", [true, false]),
            ("ff", "ff", "ff", [false, false]),
            ("pp", "pp", "--", [false, false]),
            ("ss", "ss", "--", [false, false]),
            ("pp", "fp", "pp", [false, false]),
            ("pf", "ff", "pp", [false, false]),
        ] {
            let is_lost = |owed| !lost(&runs(before), &runs(after), &runs(new), owed).is_empty();
            assert_eq!([Owed::All, Owed::Passing].map(is_lost), expected, "{before} {after} {new}");
        }
    }
}
