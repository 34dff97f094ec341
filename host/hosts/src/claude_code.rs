//! Claude Code.

use crate::Outcome;
use crate::outcome::number_after;

/// How a call ended, where the text of its result says so.
pub fn outcome(output: &str) -> Option<Outcome> {
    const OPENINGS: &[(&str, Outcome)] = &[
        ("The user doesn't want to proceed", Outcome::Refused),
        ("The user doesn't want to take this action", Outcome::Refused),
        ("[Request interrupted by user", Outcome::Interrupted),
        ("<tool_use_error>", Outcome::Failed),
    ];
    Outcome::by_opening(output, OPENINGS).or_else(|| number_after(output, "Exit code ").map(Outcome::of_exit))
}
