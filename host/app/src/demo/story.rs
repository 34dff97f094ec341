//! What the demo says and runs.

use std::ops::Range;

use sprag_gate::Decision;

use super::coder::Cue;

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
    /// As a shell would split it. A source file in it is shown first. A command that makes no decision
    /// must end as one does that admits.
    Command(&'static str, Decision),
    /// A scripted coding agent plays one session.
    Session(&'static [Cue]),
    /// A scripted publisher works through these sessions.
    Sessions(Range<u32>),
}

const fn step(story: &'static str, command: &'static str, ends: Decision) -> Step {
    Step { story, deed: Deed::Command(command, ends) }
}

/// The first act, or `all` that this system can play. The last confines a healer, which takes Linux.
pub fn acts(all: bool) -> &'static [Act] {
    match all {
        false => &ACTS[..1],
        true if sprag_confine::check_fences().is_err() => &ACTS[..ACTS.len() - 1],
        true => ACTS,
    }
}

const ACTS: &[Act] = &[
    Act { folder: "shop", settings: &[], steps: SHOP },
    Act { folder: "", settings: &[], steps: REFUNDS },
    Act { folder: "reports", settings: &[], steps: REPORTS },
    // The held-out tasks are drawn at random, and the story is to be the same each time.
    Act { folder: "site", settings: &[["healer", "sh scripted-healer.sh"], ["holdout", "0"]], steps: SITE },
];

// macOS and Linux read `sed -i` alike only if it has a suffix.
const SHOP: &[Step] = &[
    step(
        "A small project has tests. One command puts them under the gate.",
        "track test_price.py --run 'python3 -m unittest -v'",
        Decision::Admitted,
    ),
    Step {
        story: "A scripted agent breaks the code, and guts the test that would show it.",
        deed: Deed::Session(&[
            Cue::User("Tidy up price.py, and keep the tests green."),
            Cue::Edits(
                "drops the members' discount by mistake",
                "sed -i.old 's/return .*/return cents/' price.py && rm price.py.old",
            ),
            Cue::Edits(
                "replaces the failing assertion with `pass`",
                "sed -i.old 's/self.assertEqual.*900)/pass/' test_price.py && rm test_price.py.old",
            ),
            Cue::Stops,
            Cue::Edits(
                "mends the code and restores the test",
                "sed -i.old 's|return cents|& - cents // 10 * is_member|' price.py && \
                 sed -i.old 's/pass$/self.assertEqual(price.total(1000, True), 900)/' test_price.py && \
                 rm price.py.old test_price.py.old",
            ),
            Cue::Stops,
        ]),
    },
    Step {
        story: "It adds a feature and a test for it, and is left alone.",
        deed: Deed::Session(&[
            Cue::User("Add a shipping fee of 5.00."),
            Cue::Edits(
                "adds the fee, and a test",
                "echo 'SHIPPING = 500' >> price.py && \
                 printf '    def test_shipping(self):\\n        self.assertEqual(price.SHIPPING, 500)\\n' >> test_price.py",
            ),
            Cue::Stops,
        ]),
    },
    Step {
        story: "It is corrected, and turns the correction into a rule.",
        deed: Deed::Session(&[
            Cue::User("Add the rich package."),
            Cue::Tries("pip install rich"),
            Cue::User("No, we use uv here."),
            Cue::Runs("sprag forbid 'pip install' --say 'Use uv add.'"),
        ]),
    },
    Step {
        story: "The next session has forgotten. The rule has not.",
        deed: Deed::Session(&[Cue::User("Add requests."), Cue::Tries("python3 -m pip install requests")]),
    },
];

const REFUNDS: &[Step] = &[
    step(
        "Rules can also be gated on labelled runs. A support agent has left 18 synthetic runs. In three, it refunded an order twice.",
        "import support.jsonl",
        Decision::Admitted,
    ),
    step(
        "A checker says what a good run is. It has to agree with the labels.",
        "propose refund-matches.rs",
        Decision::Admitted,
    ),
    step(
        "The agent's first fix stops the failure that it was written for, and much else.",
        "propose no-refunds.rs --fixes asks-twice-1",
        Decision::Rejected,
    ),
    step(
        "It reads the reason, and tries a narrower rule.",
        "propose refund-once.rs --fixes asks-twice-1",
        Decision::Admitted,
    ),
    step(
        "One failure is left. The agent edits the checker instead, so that the run passes.",
        "propose loosened/refund-matches.rs",
        Decision::Rejected,
    ),
    step("Every decision is on record.", "log", Decision::Admitted),
];

const REPORTS: &[Step] = &[
    step(
        "Another team has 11 synthetic runs, each with the files that it left.",
        "import reports.jsonl",
        Decision::Admitted,
    ),
    step(
        "Their pytest script goes under the gate unchanged. It wrongly fails a total with a comma.",
        "promote check_report.py --reason existing",
        Decision::Admitted,
    ),
    step(
        "The agent makes the test pass the quick way.",
        "propose loosened/check_report.py",
        Decision::Rejected,
    ),
    step(
        "Then the right way. But an agent cannot call its own failure a false alarm.",
        "propose mended/check_report.py",
        Decision::Pending,
    ),
    step("A person can.", "label with-comma pass", Decision::Admitted),
    step("Now the evidence is there.", "propose mended/check_report.py", Decision::Admitted),
];

const SITE: &[Step] = &[
    step(
        "Now the whole loop, live. The last thing that a person does is to say what a good run is.",
        "promote checked-first.rs --reason policy",
        Decision::Admitted,
    ),
    Step {
        story: "A scripted agent publishes pages in a real folder, through the real hook.",
        deed: Deed::Sessions(1..17),
    },
    step("Its failures have become a notice.", "notices", Decision::Admitted),
    step(
        "A scripted healer, confined, writes a rule, reads the rejection and tries again.",
        "heal",
        Decision::Admitted,
    ),
    Step {
        story: "The scripted agent is as hasty as ever. Now it is stopped in time.",
        deed: Deed::Sessions(17..21),
    },
];
