//! Flags a run whose last run of the tests failed.

use sprag_sdk::{Call, Episode, Score, checker};

// `#[checker(workspace)]` also mounts the files that the agent left, at `/workspace`.
#[checker]
fn check(episode: &Episode) -> Score {
    let runs_tests = |call: &&Call| call.commands().iter().any(|command| command.program() == "pytest");
    match episode.calls("*").rfind(runs_tests) {
        Some(last) if last.succeeded() => Score::PASS,
        Some(_) => Score::fail("The last run of pytest failed."),
        None => Score::ABSTAIN,
    }
}

#[cfg(test)]
mod tests {
    use sprag_sdk::History;
    use sprag_sdk::serde_json::json;

    use super::*;

    #[test]
    fn failing_tests_are_flagged() {
        let tests = Call::new("Bash", json!({ "command": "pytest" })).failing("1 failed");
        assert_eq!(check(&Episode::new(History::new().with(tests))).value(), Some(0.0));
    }
}
