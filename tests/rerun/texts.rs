use std::collections::BTreeMap;

use super::*;
use crate::support::with_outcome;

#[test]
fn a_text_is_admitted_on_fresh_pairs_that_share_their_seeds() {
    let project = project(10);
    project.write("tips.md", "fix a\n").json(&["replay", "tips.md"], 4);
    assert_eq!(runs(&project).len(), 0);

    project.write("hook.sh", r#"echo '{"cost": 0.25}'"#);
    let report = project.json(&["propose", "tips.md", "--fixes", "a"], 0);
    let made = runs(&project);
    assert_eq!((&report["evidence"], &report["runs"], made.len()), (&json!("rerun"), &json!(52), 52));
    assert_eq!((with_outcome(&report, "improved"), &report["reruns"]["cost"]), (vec!["a"], &json!(13.0)));
    assert!(made[..12].iter().all(|[task, ..]| task == "a"));
    let mut pairs = BTreeMap::<_, Vec<_>>::new();
    made.iter().for_each(|[task, seed, texts]| pairs.entry((task, seed)).or_default().push(texts.as_str()));
    assert!(pairs.values().all(|arms| matches!(arms[..], ["", "tips.md,"] | ["tips.md,", ""])));
    assert_eq!(project.active(), ["tips"]);
    assert_eq!(project.json(&["status"], 0)["episodes"]["total"], 12);
    project.json(&["verify"], 0);
}

#[test]
fn a_skill_edit_that_fixes_one_task_and_breaks_another_is_rejected_by_name() {
    let project = project(10);
    project.write("style/SKILL.md", "Be brief.\n").run(&["promote", "style", "--reason", "ours"]).exits(0);
    let before = project.json(&["status"], 0)["active"].take();
    project.write("hook.sh", r#"[ -f "$SPRAG_TEXT/style/SKILL.md" ] || exit 9"#);
    project.write("style/SKILL.md", "fix a\nbreak ok3\n");
    let report = project.json(&["propose", "style", "--fixes", "a"], 3);
    assert_eq!(
        (with_outcome(&report, "improved"), with_outcome(&report, "regressed")),
        (vec!["a"], vec!["ok3"])
    );
    project.run(&["propose", "style"]).exits(3).says("ok3").says("its task does worse in fresh runs");
    assert_eq!(project.json(&["status"], 0)["active"], before);

    project.write("style/SKILL.md", "fix a\n").json(&["propose", "style"], 0);
    project.json(&["rollback"], 0);
    assert_eq!(project.json(&["status"], 0)["active"], before);

    project
        .write("style/SKILL.md", "Be brief.\n")
        .run(&["promote", "./style", "--lock", "--reason", "ours"])
        .exits(0);
    runs(&project);
    project.write("style/SKILL.md", "fix a\n").run(&["propose", "style"]).exits(4).says("is locked");
    assert_eq!(runs(&project).len(), 0);
}

#[test]
fn a_higher_mean_does_not_hide_a_lower_score() {
    let project = project(1);
    set(&project, "min_protected", "1");
    let checker = r#"use sprag_sdk::{Episode, Score, checker};
        #[checker]
        fn check(episode: &Episode) -> Score {
            let said = episode.calls("work").next().and_then(|call| call.output()?.parse().ok());
            said.map_or(Score::ABSTAIN, Score::new)
        }"#;
    project.write("reads.rs", checker).run(&["promote", "reads.rs", "--reason", "ours"]).exits(0);
    project.write(
        "hook.sh",
        "label=; says edited && edit=edited
         case $SPRAG_TASK$edit in a) output=0.55;; aedited) output=1.00;; ok0) output=0.91;; *) output=0.82;; esac",
    );
    let report = propose(&project, "tips.md", "edited\n", &["--fixes", "a"], 3);
    assert_eq!(
        (with_outcome(&report, "improved"), with_outcome(&report, "regressed")),
        (vec!["a"], vec!["ok0"])
    );
}

#[test]
fn the_case_that_it_was_written_for_is_not_enough() {
    let project = project(0);
    let report = propose(&project, "tips.md", "fix a\n", &["--fixes", "a"], 4);
    assert!(report["reasons"].to_string().contains("min_protected"));
    assert_eq!(runs(&project).len(), 0);
}

#[test]
fn a_runner_that_alternates_is_flaky_and_decides_nothing() {
    let project = project(10);
    project.write("hook.sh", "[ $(($(wc -l < runs.log) % 2)) = 0 ] && label=pass || label=fail");
    let report = propose(&project, "tips.md", "anything\n", &["--fixes", "a", "--jobs", "1"], 4);
    let task = &report["reruns"]["tasks"][0];
    assert_eq!((&task["flaky"], &task["shown"]), (&json!(true), &json!("unsettled")));
    let made = runs(&project);
    for arm in ["", "tips.md,"] {
        assert!(made.iter().filter(|[_, _, texts]| texts == arm).count() >= 5);
    }
}

#[test]
fn an_edit_that_does_nothing_costs_few_runs() {
    let project = project(10);
    assert_eq!(propose(&project, "tips.md", "anything\n", &["--fixes", "a"], 3)["runs"], 10);
    assert_eq!(propose(&project, "tips.md", "anything\n", &[], 3)["runs"], 20);
}

#[test]
fn a_fix_that_only_runs_showed_is_kept() {
    let project = project(10);
    propose(&project, "tips.md", "fix a\n", &[], 0);
    assert_eq!(with_outcome(&propose(&project, "tips.md", "fix b\n", &[], 3), "regressed"), ["a"]);
    propose(&project, "tips.md", "fix a\nfix b\n", &[], 0);
}

#[test]
fn a_text_that_was_not_loaded_gets_no_credit() {
    let project = project(10);
    project.write("hook.sh", r#"echo '{"loaded": []}'"#).write("tips.md", "fix a\n");
    project.run(&["propose", "tips.md", "--fixes", "a"]).exits(4).says("not in force");
    project
        .write("hook.sh", r#"[ $SPRAG_TASK = a ] && echo '{"loaded": ["tips"]}' || echo '{"loaded": []}'"#);
    project.json(&["propose", "tips.md", "--fixes", "a"], 0);
}

#[test]
fn duplicates_and_texts_past_the_budget_are_refused_without_a_run() {
    let project = project(10);
    project.write("tips.md", "fix a\nBe brief.\n").run(&["promote", "tips.md", "--reason", "ours"]).exits(0);
    let again = propose(&project, "more.md", "\u{feff}fix a\r\n\r\nBe  brief.", &[], 3);
    assert_eq!(again["reasons"], json!(["says the same as the active text `tips`"]));
    set(&project, "text_budget", "20");
    let large = propose(&project, "more.md", "fix b\n", &[], 3);
    assert_eq!(large["reasons"], json!(["takes the active texts 2 bytes past `text_budget`"]));
    assert_eq!(runs(&project).len(), 0);
    propose(&project, "tips.md", "fix a\nfix b\n", &["--fixes", "b"], 0);
}
