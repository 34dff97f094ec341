//! `guard`, `sweep` and `compare`.

use super::*;
use crate::support::demo;

fn promote(project: &Project, file: &str, content: &str) {
    project.write(file, content).run(&["promote", file, "--reason", "ours"]).exits(0);
}

fn causes(report: &Value) -> Vec<Value> {
    let regressions = report["regressions"].as_array().unwrap().iter();
    regressions.map(|breach| json!([breach["episode"], breach["module"], breach["with"]])).collect()
}

#[test]
fn guard_finds_the_text_or_the_pair_and_fix_is_reversible() {
    let project = project(4);
    for (file, text) in [("left.md", "left\n"), ("harsh.md", "break ok1\n"), ("right.md", "right\n")] {
        promote(&project, file, text);
    }
    project.write("hook.sh", "[ $SPRAG_TASK = ok2 ] && says left && says right && label=fail");
    assert_eq!(
        causes(&project.json(&["guard"], 3)),
        [json!(["ok1", "harsh", null]), json!(["ok2", "right", ["left"]])]
    );
    assert_eq!(project.json(&["guard", "--no-runs"], 0)["runs"], 0);

    project.run(&["guard", "--fix"]).exits(0).says("retired harsh, right").says("sprag rollback 4");
    assert_eq!(project.active(), ["left"]);
    project.json(&["guard"], 0);
    project.json(&["rollback", "4"], 0);
    assert_eq!(project.active(), ["left", "harsh", "right"]);

    set(&project, "max_runs", "4");
    project.run(&["guard"]).exits(4).says("UNSETTLED");
}

#[test]
fn guard_keeps_what_a_text_fixed_and_notes_when_it_is_no_longer_needed() {
    let project = project(10);
    propose(&project, "tips.md", "fix a\n", &["--fixes", "a"], 0);
    assert_eq!(project.json(&["guard"], 0)["idle"], json!([]));
    promote(&project, "more.md", "break a\n");
    assert_eq!(causes(&project.json(&["guard"], 3)), [json!(["a", "more", null])]);
    project.json(&["rollback"], 0);
    assert_eq!(project.write("hook.sh", "label=pass").json(&["guard"], 0)["idle"], json!(["tips"]));
}

#[test]
fn guard_finds_rules_that_fail_only_together() {
    let project = Project::new();
    let rule = |tool: &str, condition: &str| {
        format!(
            r#"use sprag_sdk::{{Call, History, Verdict, rule}};
            #[rule(tools = ["{tool}"])]
            fn judge(_: &Call, history: &History) -> Verdict {{
                let looked = history.calls("look").any(|call| call.succeeded());
                if {condition} {{ Verdict::deny("No.") }} else {{ Verdict::Allow }}
            }}"#
        )
    };
    promote(&project, "look-first.rs", &rule("work", "!looked"));
    promote(&project, "no-looking.rs", &rule("look", "!looked"));
    project.run(&["promote", "no-looking.rs", "--name", "twin", "--reason", "ours"]).exits(0);
    project.import([episode("run", Some("pass"), &[("look", json!({})), ("work", json!({}))])]);
    project.run(&["label", "run", "--bad", "1"]).exits(0);
    let report = project.json(&["guard"], 3);
    assert_eq!(
        (causes(&report), &report["idle"]),
        (vec![json!(["run", "look-first", ["no-looking"]])], &json!(["twin"]))
    );
    assert_eq!(project.json(&["guard", "--fix"], 0)["retired"], json!(["no-looking", "twin"]));
}

#[test]
fn a_sweep_agrees_with_deciding_again() {
    let project = Project::with_refunds();
    let [checker, rule] = ["refund-matches.rs", "no-refunds.rs"].map(demo);
    project.run(&["sweep"]).exits(0).says("No decision");
    project.json(&["propose", &checker], 0);
    project.json(&["propose", &rule], 3);
    let swept = project.json(&["sweep", "--margins", "0.05", "--max-regressions", "0,7,8"], 0);
    for point in swept["points"].as_array().unwrap() {
        set(&project, "max_regressions", &point["max_regressions"].to_string());
        let would_be = point["changed"][0]["would_be"].as_str().unwrap_or("rejected");
        assert_eq!(project.run(&["--json", "replay", &rule]).json()["decision"], would_be);
    }
    assert_eq!(swept["points"][2]["changed"][0]["name"], "no-refunds");
}

#[test]
fn a_sweep_moves_the_margins() {
    let project = project(10);
    project.run(&["config", "unset", "runner"]).exits(0);
    let checker = r#"use sprag_sdk::{Episode, Score, checker};
        #[checker]
        fn check(episode: &Episode) -> Score {
            Score::new(if episode.calls("work").any(|call| call.input()["on"] == "a") { 0.7 } else { 1.0 })
        }"#;
    let rule = r#"use sprag_sdk::{Call, History, Verdict, rule};
        #[rule]
        fn judge(call: &Call, _: &History) -> Verdict {
            if call.input()["on"] == "a" { Verdict::deny("No.") } else { Verdict::Allow }
        }"#;
    propose(&project, "graded.rs", checker, &[], 0);
    propose(&project, "not-a.rs", rule, &[], 0);
    let swept =
        project.json(&["sweep", "--margins", "0.3,0.31", "--max-regressions", "0"], 0)["points"].take();
    assert_eq!(
        (&swept[0]["changed"], &swept[1]["changed"][0]["authority"]),
        (&json!([]), &json!("provisional"))
    );

    let compared = project.json(&["compare"], 0);
    assert_eq!(compared["pass_at_1"], json!([10.0 / 12.0, 11.0 / 12.0]));
}

#[test]
fn generations_are_compared_on_fresh_runs() {
    let project = project(2);
    promote(&project, "tips.md", "fix a\nfix b\nbreak ok0\n");
    project.run(&["compare"]).exits(0).says("sprag compare 1 2 --runs");
    let compared = project.json(&["compare", "1", "2", "--runs", "3"], 0);
    assert_eq!((&compared["runs"], runs(&project).len()), (&json!(24), 24));
    assert_eq!(compared["pass_hat_k"][2], json!({"k": 3, "tasks": 4, "rates": [0.5, 0.75]}));
    assert_eq!(
        (&compared["better"], &compared["worse"], &compared["difference"]),
        (&json!(2), &json!(1), &json!(0.25))
    );
    project.run(&["compare", "--runs", "30"]).exits(1).says("`max_runs`");
    project.run(&["compare", "1", "9"]).exits(1).says("no generation 9");
}

#[test]
fn compare_counts_a_failure_that_is_stopped_at_its_bad_call() {
    let project = Project::with_refunds();
    project.run(&["label", "asks-twice-1", "--bad", "2"]).exits(0);
    project.json(&["propose", &crate::support::demo("refund-once.rs")], 0);
    assert_eq!(project.json(&["compare"], 0)["better"], 1);
}
