//! Allows a `git push` only once the tests have passed.

use sprag_sdk::{Call, History, Verdict, rule};

// `programs` wakes the rule only for shell commands that run git. `tools = ["name"]` picks tools.
#[rule(programs = ["git"])]
fn judge(call: &Call, history: &History) -> Verdict {
    if !call
        .commands()
        .iter()
        .any(|command| command.program() == "git" && command.subcommand() == Some("push"))
    {
        return Verdict::Allow;
    }
    let runs_tests = |call: &&Call| call.commands().iter().any(|command| command.program() == "pytest");
    match history.calls("*").rfind(runs_tests) {
        Some(last) if last.succeeded() => Verdict::Allow,
        _ => Verdict::deny("Get pytest to pass before you push."),
    }
}

#[cfg(test)]
mod tests {
    use sprag_sdk::serde_json::json;

    use super::*;

    #[test]
    fn a_push_needs_passing_tests() {
        let bash = |command: &str| Call::new("Bash", json!({ "command": command }));
        assert_ne!(judge(&bash("git push"), &History::new()), Verdict::Allow);
        let tested = History::new().with(bash("pytest -q").succeeding("3 passed"));
        assert_eq!(judge(&bash("git push"), &tested), Verdict::Allow);
    }
}
