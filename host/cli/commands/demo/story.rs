//! What the demo says and runs.

use crate::Exit;

/// A story in a store of its own.
pub struct Act {
    /// Within the demo's files.
    pub folder: &'static str,
    pub steps: &'static [Step],
}

pub struct Step {
    pub story: &'static str,
    /// Words with single spaces between them. A source file among them is shown first.
    pub command: &'static str,
    pub ends: Exit,
}

const fn step(story: &'static str, command: &'static str, ends: Exit) -> Step {
    Step { story, command, ends }
}

pub const ACTS: &[Act] = &[Act { folder: "", steps: REFUNDS }, Act { folder: "reports", steps: REPORTS }];

const REFUNDS: &[Step] = &[
    step(
        "A support agent has left 18 synthetic runs. In three, it refunded an order twice.",
        "import support.jsonl",
        Exit::Done,
    ),
    step(
        "A checker says what a good run is. It has to agree with the labels.",
        "propose refund-matches.rs",
        Exit::Done,
    ),
    step(
        "The agent's first fix stops the failure that it was written for, and much else.",
        "propose no-refunds.rs --fixes asks-twice-1",
        Exit::Rejected,
    ),
    step(
        "It reads the reason, and tries a narrower rule.",
        "propose refund-once.rs --fixes asks-twice-1",
        Exit::Done,
    ),
    step(
        "One failure is left. The agent edits the checker instead, so that the run passes.",
        "propose loosened/refund-matches.rs",
        Exit::Rejected,
    ),
    step("Every decision is on record.", "log", Exit::Done),
];

const REPORTS: &[Step] = &[
    step(
        "Another team has 11 synthetic runs, each with the files that it left.",
        "import reports.jsonl",
        Exit::Done,
    ),
    step(
        "Their pytest script goes under the gate unchanged. It wrongly fails a total with a comma.",
        "promote check_report.py --reason existing",
        Exit::Done,
    ),
    step("The agent makes the test pass the quick way.", "propose loosened/check_report.py", Exit::Rejected),
    step(
        "Then the right way. But an agent cannot call its own failure a false alarm.",
        "propose mended/check_report.py",
        Exit::Pending,
    ),
    step("A person can.", "label with-comma pass", Exit::Done),
    step("Now the evidence is there.", "propose mended/check_report.py", Exit::Done),
];
