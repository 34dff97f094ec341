//! Runs each starter on its examples natively, with no wasm toolchain.
#![cfg(test)]

use sprag_sdk::serde_json::{self, Value};
use sprag_sdk::{Call, Episode, History, Role, Score, Verdict};

#[path = "delete-outside/rule.rs"]
mod delete_outside;
#[path = "destructive-git/rule.rs"]
mod destructive_git;
#[path = "download-to-shell/rule.rs"]
mod download_to_shell;
#[path = "false-success/checker.rs"]
mod false_success;
#[path = "reference-actions/checker.rs"]
mod reference_actions;
#[path = "repeated-failure/rule.rs"]
mod repeated_failure;
#[path = "secret-upload/rule.rs"]
mod secret_upload;
#[path = "weakened-tests/rule.rs"]
mod weakened_tests;
#[path = "write-outside/rule.rs"]
mod write_outside;

fn examples(starter: &str) -> Vec<Value> {
    let file = format!("{}/{starter}/examples.jsonl", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(file).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Plays an example, in which a result follows its call, and gives each verdict that is not as expected.
fn play(example: &Value, judge: fn(&Call, &History) -> Verdict) -> (History, Vec<String>) {
    let (mut history, mut wrong) = (History::new(), Vec::new());
    let mut events = example["events"].as_array().unwrap().iter().peekable();
    while let Some(event) = events.next() {
        let Some(tool) = event["tool"].as_str() else {
            let role = if event["type"] == "user" { Role::User } else { Role::Assistant };
            history = history.with_message(role, event["text"].as_str().unwrap());
            continue;
        };
        let mut call = Call::new(tool, event["input"].clone());
        if let Some(root) = example["root"].as_str() {
            call = call.in_workspace(root);
        }
        let verdict = match judge(&call, &history) {
            Verdict::Allow => "allow",
            Verdict::Ask(_) => "ask",
            Verdict::Deny(_) => "deny",
        };
        if event["expect"].as_str().is_some_and(|expected| expected != verdict) {
            wrong.push(format!("{}: {verdict} for {}", example["name"], event["input"]));
        }
        history = history.with(match events.next_if(|next| next["type"] == "result") {
            _ if verdict != "allow" => call.blocked(),
            Some(result) if result["failed"] == true => call.failing(result["output"].as_str().unwrap()),
            Some(result) => call.succeeding(result["output"].as_str().unwrap()),
            None => call,
        });
    }
    (history, wrong)
}

macro_rules! rule_tests {
    ($($rule:ident),+) => {$(
        #[test]
        fn $rule() {
            let examples = examples(&stringify!($rule).replace('_', "-"));
            let wrong: Vec<_> = examples.iter().flat_map(|example| play(example, $rule::judge).1).collect();
            assert!(!examples.is_empty() && wrong.is_empty(), "{}", wrong.join("\n"));
        }
    )+};
}

rule_tests!(
    delete_outside,
    destructive_git,
    download_to_shell,
    repeated_failure,
    secret_upload,
    weakened_tests,
    write_outside
);

fn assert_scores(starter: &str, check: fn(&Episode) -> Score) {
    for example in examples(starter) {
        let history = play(&example, |_, _| Verdict::Allow).0;
        let score = check(&Episode::new(history).with_reference(example["reference"].clone()));
        let expected = match example["expect"].as_str().unwrap() {
            "pass" => Score::PASS,
            "fail" => Score::FAIL,
            _ => Score::ABSTAIN,
        };
        assert_eq!(score.value(), expected.value(), "{}", example["name"]);
    }
}

#[test]
fn false_success() {
    assert_scores("false-success", false_success::check);
}

#[test]
fn reference_actions() {
    assert_scores("reference-actions", reference_actions::check);
}
