//! With `signed_only`, nothing unsigned reaches a live session, and what only reads still works.

use serde_json::json;
use sprag_api::Sprag;

use crate::live::agent::{Agent, promote};
use crate::support::{Project, SPRAG, episode};

fn set(project: &Project, key: &str, value: &str) {
    project.json(&["config", "set", key, value], 0);
}

#[test]
fn a_proposers_text_gets_no_trial() {
    let project = Project::new();
    promote(&project, "tests/heal/modules/self-scored.rs");
    [["trials", "on"], ["trial_share", "0.99"]].iter().for_each(|[key, value]| set(&project, key, value));
    project.write("hint.md", "Mind the gap.");
    let sprag = Sprag::with_command(&project.store(), &project.path(""), SPRAG.as_ref()).unwrap();
    let is_handed =
        |session| Agent::new(&project, session).send("SessionStart", json!({})).to_string().contains("Mind");
    // The library offers a trial, as the command does.
    sprag.propose(&project.path("hint.md"), &[]).unwrap();
    assert!((0..5).any(is_handed));

    set(&project, "signed_only", "on");
    assert!(!(5..10).any(is_handed));
    project.write("other.md", "Mind the step.").run(&["propose", "other.md"]).exits(4).says("`signed_only`");
    assert!(!(10..15).any(is_handed));
}

#[test]
fn generations_are_compared_on_fresh_runs() {
    let project = Project::new();
    project.import([episode("a", Some("pass"), &[("work", json!({}))])]);
    project.write("hint.md", "Mind the gap.").json(&["promote", "hint.md", "--reason", "ours"], 0);
    set(
        &project,
        "runner",
        r#"echo '{"label": "pass", "events": [{"type": "user", "text": "go"}]}' > "$SPRAG_OUT/run.jsonl""#,
    );
    set(&project, "signed_only", "on");
    assert_eq!(project.json(&["compare", "--runs", "1"], 0)["pass_at_1"], json!([1.0, 1.0]));
}
