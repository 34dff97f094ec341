//! How a call ended, in a format that any agent may have written.
//!
//! Only the words that an agent wraps around a call's output count: a command that prints `Exit code: 1`
//! has not failed. The hosts' own wording is theirs to read.

use sprag_hosts::{Outcome, claude_code, codex, gemini, number_after};

use crate::json::Json;

/// The outcome that `output` states, if it states one.
pub fn stated(output: &str) -> Option<Outcome> {
    let of_gemini = || {
        let outcome =
            output.starts_with(['[', 'C']).then(|| gemini::outcome("run_shell_command", output, false));
        outcome.filter(|&outcome| outcome.hint().is_some() || outcome == Outcome::Running)
    };
    let code = || in_tag(output).or_else(|| in_json(output)).or_else(|| in_footer(output));
    let of_hosts = claude_code::outcome(output).or_else(|| codex::outcome(output)).or_else(of_gemini);
    of_hosts.or_else(|| code().map(Outcome::of_exit))
}

/// The outcome of a result that its format has `flagged` as an error, or has not.
pub fn flagged(output: &str, is_error: bool) -> Outcome {
    or_failed(stated(output).unwrap_or(Outcome::Succeeded), is_error)
}

/// For formats with no flag of their own, where tools say `Error` by convention.
pub fn unflagged(output: &str) -> Outcome {
    flagged(output, output.starts_with("Error"))
}

/// A refusal or an interruption is a failure already, and says more.
pub fn or_failed(outcome: Outcome, failed: bool) -> Outcome {
    if failed && !outcome.failed() { Outcome::Failed } else { outcome }
}

/// mini-swe-agent opens with a tag, which may follow a note of an exception.
fn in_tag(output: &str) -> Option<i64> {
    let rest = output.strip_prefix("<exception>").and_then(|rest| rest.split_once("</exception>"));
    number_after(rest.map_or(output, |(_, rest)| rest.trim_start()), "<returncode>")
}

/// mini-swe-agent and others also wrap output in an object.
fn in_json(output: &str) -> Option<i64> {
    let opening = output.strip_prefix('{')?.trim_start();
    ["\"output\"", "\"returncode\"", "\"exit_code\""].iter().find(|key| opening.starts_with(*key))?;
    Some(Json::within(output, |json| json.any(&["returncode", "exit_code"]).as_f64())?? as i64)
}

/// OpenHands ends with a few lines in brackets.
fn in_footer(output: &str) -> Option<i64> {
    let footer = output.trim_end().strip_suffix(']')?.lines().rev();
    let openings = ["[The command completed with exit code ", "[Command finished with exit code "];
    let code = |line: &str| openings.iter().find_map(|opening| number_after(line, opening));
    footer.take_while(|line| line.starts_with('[')).find_map(code)
}
