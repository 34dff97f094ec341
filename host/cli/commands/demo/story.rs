//! What the demo says and runs.

use std::ops::Range;

use crate::ui::Exit;

/// A story in a store of its own.
pub struct Act {
    /// Within the demo's files.
    pub folder: &'static str,
    /// Settings, as keys and values.
    pub settings: &'static [[&'static str; 2]],
    pub steps: &'static [Step],
}

pub struct Step {
    pub story: &'static str,
    pub deed: Deed,
}

pub enum Deed {
    /// Words with single spaces between them. A source file among them is shown first.
    Command(&'static str, Exit),
    /// The scripted agent works through these sessions.
    Sessions(Range<u32>),
}

const fn step(story: &'static str, command: &'static str, ends: Exit) -> Step {
    Step { story, deed: Deed::Command(command, ends) }
}

pub const ACTS: &[Act] = &[
    Act { folder: "", settings: &[], steps: REFUNDS },
    Act { folder: "reports", settings: &[], steps: REPORTS },
    // The held-out tasks are drawn at random, and the story is to be the same each time.
    Act { folder: "site", settings: &[["healer", "sh scripted-healer.sh"], ["holdout", "0"]], steps: SITE },
];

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

const SITE: &[Step] = &[
    step(
        "Now the whole loop, live. The last thing that a person does is to say what a good run is.",
        "promote checked-first.rs --reason policy",
        Exit::Done,
    ),
    Step {
        story: "A scripted agent publishes pages in a real folder, through the real hook.",
        deed: Deed::Sessions(1..17),
    },
    step("Its failures have become a notice.", "notices", Exit::Done),
    step(
        "A scripted healer, confined, writes a rule, reads the rejection and tries again.",
        "heal",
        Exit::Done,
    ),
    Step {
        story: "The scripted agent is as hasty as ever. Now it is stopped in time.",
        deed: Deed::Sessions(17..21),
    },
];
