//! Provisional authority on a share of live episodes.

use serde_json::{Value, json};

use super::{answer, briefing, scored};
use crate::live::agent::{Agent, verdict};
use crate::support::{Project, repository};

const ON: &[[&str; 2]] = &[["trials", "on"]];

fn propose_hint(project: &Project) -> Value {
    project.write("hint.md", "Mind the gap.").json(&["propose", "hint.md"], 4)
}

/// Runs sessions until the trial ends, and returns how it did.
fn until_it_ends(project: &Project, session: impl Fn(&Agent)) -> Value {
    for batch in 0..40 {
        (0..5).for_each(|number| session(&Agent::new(project, format!("{batch}-{number}"))));
        if let Some(end) = project.json(&["trial"], 0)["ended"].as_array_mut().unwrap().pop() {
            return end;
        }
    }
    panic!("the trial never ended");
}

#[test]
fn a_text_that_helps_is_admitted_with_no_person_and_never_reaches_the_control() {
    let project = scored(ON);
    project.write("hint.md", "Old.").run(&["track", "hint.md"]).exits(0);
    let earlier = Agent::new(&project, "earlier");
    earlier.prompt("Improve the hint.");
    earlier.call(1, "Bash", json!({"command": "python3 improve.py"}));
    project.write("hint.md", "Mind the gap.");
    earlier.result(1, "", false);
    assert!(earlier.stop()["systemMessage"].as_str().unwrap().contains("goes on trial"));
    project.run(&["key", "new", "key"]).exits(0);
    let exported = || {
        project.run(&["export", "-o", "set.bundle", "--key", "key"]).exits(0);
        let worker = Project::new();
        let [bundle, key] = ["set.bundle", "key.pub"].map(|file| project.path(file).display().to_string());
        worker.run(&["pull", &bundle, "--trust", &key]).exits(0);
        briefing(&Agent::new(&worker, "worker"))
    };
    assert!(exported().ends_with("Old."));
    let end = until_it_ends(&project, |agent| {
        let handed = briefing(agent);
        assert_eq!(briefing(agent), handed);
        assert_eq!(std::fs::read(project.path("hint.md")).unwrap(), b"Old.");
        answer(agent, if handed.contains("Mind the gap.") { 1.0 } else { 0.0 });
    });
    assert_eq!((&end["decision"], &end["evidence"]), (&json!("admitted"), &json!("trial")));
    assert_eq!(briefing(&Agent::new(&project, "later")), "");
    assert_eq!(std::fs::read(project.path("hint.md")).unwrap(), b"Mind the gap.");
    project.run(&["log"]).says("helps in a live trial");
    assert!(exported().ends_with("Mind the gap."));
    for command in [&["verify", "--recompute"][..], &["guard"], &["sweep"], &["report"], &["rollback"]] {
        project.run(command).exits(0);
    }
    assert_eq!(std::fs::read(project.path("hint.md")).unwrap(), b"Old.");
}

#[test]
fn harm_ends_a_trial_early_and_the_same_version_gets_no_other() {
    let project = scored(ON);
    assert_eq!(propose_hint(&project)["on_trial"], true);
    assert!(!project.run(&["status"]).stdout.contains("hint"));
    let end =
        until_it_ends(&project, |agent| answer(agent, if briefing(agent).is_empty() { 1.0 } else { 0.0 }));
    assert_eq!(end["decision"], "rejected");
    assert_eq!(project.active(), ["self-scored"]);
    assert!((0..12).all(|number| briefing(&Agent::new(&project, number)).is_empty()));
    project.run(&["propose", "hint.md"]).exits(4).says("has had its trial");
}

#[test]
fn only_episodes_that_began_in_the_trial_and_asked_for_text_count_and_each_once() {
    let project = scored(&[["trials", "on"], ["trial_episodes", "2"]]);
    let (before, silent, twice) = (Agent::new(&project, 1), Agent::new(&project, 2), Agent::new(&project, 3));
    before.prompt("Go.");
    propose_hint(&project);
    assert_eq!(briefing(&before), "");
    briefing(&twice);
    for agent in [&before, &silent, &twice, &twice] {
        answer(agent, 1.0);
        assert!(project.json(&["trial"], 0)["trial"].is_object());
    }
    let last = Agent::new(&project, 4);
    briefing(&last);
    answer(&last, 1.0);
    project.run(&["trial"]).says("No trial is under way").says("its trial expired");
}

#[test]
fn a_rule_blocks_in_its_arm_alone_and_replay_then_agrees() {
    let project = scored(ON);
    project.run(&["propose", &repository("tests/live/modules/as-told.rs")]).exits(4).says("on trial on 50%");
    let end = until_it_ends(&project, |agent| {
        let denied = [1, 2].map(|id| verdict(&agent.call(id, "act", json!({"do": "deny"}))).0 == "deny");
        assert_eq!(denied[0], denied[1]);
        answer(agent, if denied[0] { 1.0 } else { 0.0 });
    });
    assert_eq!(end["decision"], "admitted");
    project.run(&["why", "claude-code/0-0"]).exits(0).says("Not with");
    project.run(&["guard"]).exits(0);
}

#[test]
fn a_rule_in_shadow_blocks_nothing_and_is_rejected_for_a_passing_run_that_it_would_break() {
    let project = scored(ON);
    project.run(&["trial", "start", &repository("tests/live/modules/as-told.rs"), "--shadow"]).exits(0);
    for (score, goes_on) in [(0.0, true), (1.0, false)] {
        let agent = Agent::new(&project, score);
        assert_eq!(agent.call(1, "act", json!({"do": "deny"})), json!({}));
        agent.result(1, "done", false);
        answer(&agent, score);
        assert_eq!(project.json(&["trial"], 0)["trial"].is_object(), goes_on);
    }
    project.run(&["trial"]).says("would have broken 1 passing live episode");
}

#[test]
fn trials_need_leave_and_end_when_it_is_withdrawn_or_time_is_up() {
    let project = scored(&[]);
    assert_eq!(propose_hint(&project)["on_trial"], Value::Null);
    project.run(&["trial", "start", "hint"]).exits(1).says("trials are off");
    project.run(&["config", "set", "trials", "on"]).exits(0);
    for ending in [&["trial", "stop"][..], &["config", "set", "trials", "off"]] {
        project.run(&["trial", "start", "hint"]).exits(0).says("ON TRIAL");
        project.run(ending).exits(0);
        assert!(
            (0..12)
                .all(|number| briefing(&Agent::new(&project, format!("{}{number}", ending[0]))).is_empty())
        );
    }
    project.run(&["config", "set", "trials", "on"]).exits(0);
    project.run(&["config", "set", "trial_days", "0"]).exits(0);
    project.run(&["trial", "start", "hint"]).exits(0).says("its trial expired");
    project.write("hint.md", "Locked.").run(&["promote", "./hint.md", "--lock", "--reason", "mine"]).exits(0);
    project.write("hint.md", "Other.").run(&["propose", "hint.md"]).exits(4).says("not on trial");
}
