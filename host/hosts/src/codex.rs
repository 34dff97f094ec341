//! Codex.

use crate::Outcome;
use crate::outcome::number_after;

const EXITS: [&str; 2] = ["Exit code: ", "Process exited with code "];

/// How a call ended, where the text of its result says so.
pub fn outcome(output: &str) -> Option<Outcome> {
    const OPENINGS: &[(&str, Outcome)] = &[
        ("user rejected MCP tool call", Outcome::Refused),
        ("aborted by user", Outcome::Interrupted),
        ("apply_patch verification failed", Outcome::Failed),
        ("patch rejected", Outcome::Failed),
        ("exec command rejected", Outcome::Failed),
        ("exec_command failed", Outcome::Failed),
        ("write_stdin failed", Outcome::Failed),
        ("execution error", Outcome::Failed),
        ("failed in sandbox", Outcome::Failed),
        ("failed to parse function arguments", Outcome::Failed),
        ("unsupported call", Outcome::Failed),
        ("Script failed", Outcome::Failed),
    ];
    let is_refused = || output.lines().next().is_some_and(|first| first.contains("rejected by user"));
    match Outcome::by_opening(output, OPENINGS) {
        Some(Outcome::Failed) if is_refused() => Some(Outcome::Refused),
        None if header(output).any(|line| line == "aborted by user") => Some(Outcome::Interrupted),
        None => exit_code(output).map(Outcome::of_exit).or(session(output).map(|_| Outcome::Running)),
        said => said,
    }
}

/// The exit code that Codex has put before a command's output.
pub fn exit_code(output: &str) -> Option<i64> {
    header(output).find_map(|line| EXITS.iter().find_map(|opening| number_after(line, opening)))
}

/// The session in which Codex has left a command running. It ends in the output of a later `write_stdin`.
pub fn session(output: &str) -> Option<&str> {
    header(output).find_map(|line| line.strip_prefix("Process running with session ID "))
}

/// The lines that Codex puts before a command's output, if it has put any.
fn header(output: &str) -> impl Iterator<Item = &str> {
    let has_one = ["Chunk ID: ", "Wall time"].iter().chain(&EXITS).any(|opening| output.starts_with(opening));
    let is_end = |line: &str| line.starts_with("Output:") || line.starts_with("Final output:");
    output.lines().take(if has_one { 8 } else { 0 }).take_while(move |line| !is_end(line))
}
