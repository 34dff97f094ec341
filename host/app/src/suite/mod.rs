//! Test suites: do the old tests still pass on the new code?
//!
//! A suite's files grow with the project, so recordings say nothing about an edit to them. Instead the
//! suite's own command is run on throw-away views of the work tree, with the tests of one moment laid over
//! the code of another.
//!
//! `capture` finds the state of a work tree, `tree` remembers it, and `files` tells its tests from its code. `runner` runs the
//! command on one state, `report` and `formats` read what it printed, and `compare` draws conclusions. The other files are
//! the use cases.

mod capture;
mod check;
mod compare;
mod copy;
mod edits;
mod elsewhere;
mod files;
mod formats;
mod inline;
mod job;
mod operator;
mod private;
mod pulled;
mod report;
mod runner;
mod tree;
mod turn;
mod writers;

pub use edits::KIND;
pub use elsewhere::{BranchCheck, Scored, Snapshot, check_branch, names, score, snapshot};
pub(crate) use files::is_named_as_test;
pub use job::work_if_asked;
pub use operator::{FirstRun, Request, TrackedSuite};
use sprag_model::text::{clip, count};
pub use turn::{begin_turn, end, end_call, hear_call, hear_user, passed, report_late, stop};

/// How many tests one message names, and how much of each name.
const TESTS_NAMED: usize = 10;
const NAME_CHARS: usize = 200;

fn listed(tests: &[String]) -> String {
    let quoted = |test: &String| match test.as_str() {
        report::WHOLE => test.clone(),
        _ => format!("`{}`", clip(test, NAME_CHARS)),
    };
    // That the command failed says nothing more where tests are named.
    let tests: Vec<_> = tests.iter().filter(|test| tests.len() == 1 || *test != report::WHOLE).collect();
    let named = tests.iter().take(TESTS_NAMED).map(|test| quoted(test)).collect::<Vec<_>>().join(", ");
    match tests.len().saturating_sub(TESTS_NAMED) {
        0 => named,
        more => format!("{named} and {}", count(more as u64, "other")),
    }
}

/// Seconds since 1970.
fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
