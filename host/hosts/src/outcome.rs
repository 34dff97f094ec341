//! How a call ended.
//!
//! Many hosts say so only in the words that they wrap around its output. Only that wrapping counts: a
//! command that prints `Exit code: 1` has not failed.

use serde_json::Value;
use sprag_model::Hint;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    /// An error, an exit status other than 0, a signal or a timeout.
    Failed,
    /// The user did not let the call run.
    Refused,
    /// The user broke the call off.
    Interrupted,
    /// The command goes on in the background, so the call has no result yet.
    Running,
    /// The call has ended, and the host has not said how.
    Unknown,
}

impl Outcome {
    pub fn of_exit(code: i64) -> Self {
        if code == 0 { Self::Succeeded } else { Self::Failed }
    }

    /// A call that is running, or whose end is unknown, has neither failed nor succeeded.
    pub fn failed(self) -> bool {
        matches!(self, Self::Failed | Self::Refused | Self::Interrupted)
    }

    pub fn hint(self) -> Option<Hint> {
        match self {
            Self::Refused => Some(Hint::Refused),
            Self::Interrupted => Some(Hint::Interrupted),
            _ => None,
        }
    }

    /// How a call ended that opencode or Copilot reports as an error. The user may be its cause.
    pub fn of_error(error: &str) -> Self {
        const OPENINGS: &[(&str, Outcome)] = &[
            ("The user rejected ", Outcome::Refused),
            ("Denied by user", Outcome::Refused),
            ("Tool execution aborted", Outcome::Interrupted),
        ];
        Self::by_opening(error.trim_start_matches("Error: "), OPENINGS).unwrap_or(Self::Failed)
    }

    /// The outcome that a response states in a field: an exit code, or the error flag of an MCP result.
    pub(crate) fn of_response(response: &Value) -> Option<Self> {
        let is_error = ["isError", "is_error"].iter().any(|&key| response[key] == true);
        let code = ["exit_code", "exitCode"].iter().find_map(|&key| response[key].as_i64());
        is_error.then_some(Self::Failed).or(code.map(Self::of_exit))
    }

    /// The outcome that goes with the first of these openings that `text` has.
    pub(crate) fn by_opening(text: &str, openings: &[(&str, Self)]) -> Option<Self> {
        openings.iter().find(|(opening, _)| text.starts_with(opening)).map(|&(_, outcome)| outcome)
    }
}

/// The number with which `line` goes on after `opening`.
pub fn number_after(line: &str, opening: &str) -> Option<i64> {
    line.strip_prefix(opening)?.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.parse().ok()
}

/// The reason that the user typed as they refused a call, from the result that the host made of it.
pub fn users_reason(refusal: &str) -> Option<&str> {
    const LEADS: [&str; 4] =
        ["the user said:", "reason for the rejection:", "following feedback:", "User feedback:"];
    let (_, reason) = LEADS.iter().find_map(|lead| refusal.split_once(lead))?;
    // Claude Code follows the reason with advice of its own.
    let reason = reason.split_once("\n\nNote: The user's next message").map_or(reason, |(reason, _)| reason);
    Some(reason.trim()).filter(|reason| !reason.is_empty())
}
