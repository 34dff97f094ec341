//! From the way a script ended to its score.

use serde::Deserialize;
use sprag_confine::{Ending, Finished};
use sprag_model::text::clip;
use sprag_model::{Fault, FaultKind, Fraction, Score};

const OUTPUT_LINES: usize = 10;
const SIGNALLED: &str = "A signal ended it, perhaps at the limit on memory.";
/// Python exits with 1 for these too, but they say nothing about the workspace.
const BROKEN_PYTHON: &[&str] =
    &["ModuleNotFoundError", "ImportError", "SyntaxError", "IndentationError", "NameError", "MemoryError"];

/// What the runner of Python checkers leaves.
#[derive(Deserialize)]
#[serde(untagged)]
enum TestResult {
    Scored {
        score: Fraction,
        reason: String,
    },
    Faulted {
        fault: String,
    },
    /// The process ended, and not by the checker's own code.
    Unfinished {
        unfinished: bool,
    },
}

/// The files in which a script may leave its answer.
#[derive(Default)]
pub(crate) struct Left<'a> {
    /// The script's file name.
    pub entry: &'a str,
    pub test_result: Option<&'a [u8]>,
    /// The name and content.
    pub reward: Option<(&'a str, &'a [u8])>,
}

pub(crate) fn score(finished: &Finished, left: &Left) -> Result<Score, Fault> {
    let fault = |kind, cause: &str| Fault { kind, message: with_output(cause, finished) };
    let Ending::Exited(status) = finished.ending else {
        return Err(fault(FaultKind::Time, "It ran out of time."));
    };
    let scored = |value, cause: &str| {
        Ok(Score {
            value: Some(value),
            reason: if value == Fraction::ONE { String::new() } else { with_output(cause, finished) },
        })
    };
    if let Some(result) = left.test_result {
        return match serde_json::from_slice(result) {
            Ok(TestResult::Scored { score, reason }) => {
                Ok(Score { value: Some(score), reason: clip(&reason, 2_000).into() })
            }
            Ok(TestResult::Faulted { fault }) => {
                Err(Fault { kind: FaultKind::Trap, message: clip(&fault, 2_000).into() })
            }
            Ok(TestResult::Unfinished { unfinished: true }) if status.code().is_some() => scored(
                Fraction::ZERO,
                "The workspace's code ended the process, before the checks had all run.",
            ),
            Ok(TestResult::Unfinished { .. }) => Err(fault(FaultKind::Trap, SIGNALLED)),
            Err(_) => Err(fault(FaultKind::BadResult, "The result of its tests cannot be read.")),
        };
    }
    if let Some((name, content)) = left.reward {
        let value = sprag_python::reward::parse(name, content)
            .map_err(|cause| fault(FaultKind::BadResult, &cause))?;
        return scored(value, &format!("It wrote the reward {value}."));
    }
    let last_error = finished.stderr.lines().next_back().unwrap_or_default();
    let is_own_usage = |line: &str| {
        let is_usage =
            line.trim_start().to_lowercase().starts_with("usage:") || line.contains("$1: unbound variable");
        is_usage && line.contains(left.entry)
    };
    match status.code() {
        // An argument that names a bad file gets the usage too, with an error after it.
        _ if [&finished.stdout, &finished.stderr]
            .iter()
            .any(|said| said.lines().any(is_own_usage) && !said.contains("error: argument")) =>
        {
            Err(fault(
                FaultKind::Trap,
                "It was not given the arguments that it needs; put `args = [..]` in its header.",
            ))
        }
        Some(0) => scored(Fraction::ONE, ""),
        Some(126 | 127) => Err(fault(FaultKind::Trap, "It could not run a program that it needs.")),
        Some(1) if BROKEN_PYTHON.iter().any(|error| last_error.starts_with(error)) => {
            Err(fault(FaultKind::Trap, "It broke."))
        }
        Some(2) if last_error.to_lowercase().contains("syntax error") => {
            Err(fault(FaultKind::Trap, "It broke."))
        }
        Some(129..=159) | None => Err(fault(FaultKind::Trap, SIGNALLED)),
        Some(code) => scored(Fraction::ZERO, &format!("It exited with code {code}.")),
    }
}

fn with_output(cause: &str, finished: &Finished) -> String {
    let lines: Vec<_> = finished.stdout.lines().chain(finished.stderr.lines()).collect();
    let last = lines[lines.len().saturating_sub(OUTPUT_LINES)..].iter().map(|line| clip(line, 200));
    [cause.into()].into_iter().chain(last).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    fn value(code: i32, stderr: &str, left: &Left) -> Result<f64, FaultKind> {
        let finished = Finished {
            ending: Ending::Exited(ExitStatus::from_raw(code << 8)),
            stdout: String::new(),
            stderr: stderr.into(),
        };
        score(&finished, left).map(|score| score.value.unwrap().to_f64()).map_err(|fault| fault.kind)
    }

    #[test]
    fn a_failed_check_is_a_verdict_and_a_broken_script_is_a_fault() {
        let nothing = Left::default();
        assert_eq!(value(0, "", &nothing), Ok(1.0));
        assert_eq!(value(1, "AssertionError: no total", &nothing), Ok(0.0));
        assert_eq!(value(1, "ModuleNotFoundError: No module named 'numpy'", &nothing), Err(FaultKind::Trap));
        assert_eq!(
            value(1, "Usage: check.sh FILE", &Left { entry: "check.sh", ..nothing }),
            Err(FaultKind::Trap)
        );
        assert_eq!(value(1, "Usage: their.sh FILE", &Left { entry: "check.sh", ..nothing }), Ok(0.0));
        assert_eq!(value(127, "jq: not found", &nothing), Err(FaultKind::Trap));
    }

    #[test]
    fn a_reward_file_overrides_the_exit_code() {
        let reward = |content: &'static str| Left {
            reward: Some(("reward.txt", content.as_bytes())),
            ..Left::default()
        };
        assert_eq!(value(0, "", &reward("0\n")), Ok(0.0));
        assert_eq!(value(0, "", &reward("yes")), Err(FaultKind::BadResult));
    }
}
