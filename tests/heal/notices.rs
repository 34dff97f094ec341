//! What raises a notice, and what it shows to whom.

use serde_json::json;

use super::{answer, notices, scored};
use crate::live::agent::{Agent, promote};
use crate::support::{Finished, Project, demo};

fn causes(project: &Project) -> Vec<String> {
    let describe = |notice: &serde_json::Value| {
        let names =
            notice["evidence"].as_array().unwrap().iter().map(|found| found["episode"].as_str().unwrap());
        format!("{} {}", notice["kind"].as_str().unwrap(), names.collect::<Vec<_>>().join(" "))
            .replace("claude-code/", "")
    };
    notices(project).iter().map(describe).collect()
}

#[test]
fn flags_stalls_and_drops_are_grouped_by_cause_and_lose_what_is_forgotten() {
    let project = scored(&[]);
    for (name, scores) in
        [("fine", &[0.2, 1.0][..]), ("stuck", &[0.3; 6]), ("fell", &[1.0, 0.8]), ("poor", &[0.1])]
    {
        scores.iter().for_each(|&score| answer(&Agent::new(&project, name), score));
        notices(&project);
    }
    assert_eq!(causes(&project), ["flagged poor fell stuck", "stall stuck", "drop fell"]);
    project.run(&["notices"]).exits(0).says("3 episodes flagged by self-scored").says("The answer is poor.");
    project.run(&["forget", "claude-code/fell"]).exits(0);
    project.run(&["label", "claude-code/poor", "pass"]).exits(0);
    project.run(&["label", "claude-code/fine", "fail"]).exits(0);
    assert_eq!(causes(&project), ["flagged stuck", "failed fine", "stall stuck"]);
    project.run(&["notices", "drop-000000"]).exits(1).says("there is no notice");
}

#[test]
fn repeated_denials_are_noticed_while_the_episode_runs() {
    let project = Project::new();
    promote(&project, "tests/live/modules/as-told.rs");
    let agent = Agent::new(&project, "s");
    for id in 1..=3 {
        assert!(notices(&project).is_empty());
        agent.call(id, "act", json!({"do": "deny"}));
    }
    let evidence = |project| notices(project)[0]["evidence"][0].take();
    assert_eq!(
        (&evidence(&project)["running"], &evidence(&project)["calls"]),
        (&json!(true), &json!([1, 2, 3]))
    );
    agent.end();
    assert_eq!(causes(&project), ["denials s"]);
    assert_eq!(evidence(&project)["running"], false);
}

#[test]
fn a_notice_ends_with_the_rule_that_answers_it() {
    let project = Project::with_refunds();
    promote(&project, "host/cli/demo/refund-matches.rs");
    assert!(causes(&project)[0].contains("asks-twice-1"));
    project.run(&["propose", &demo("refund-once.rs")]).exits(0);
    assert!(!causes(&project).concat().contains("asks-twice"));
    project.run(&["rollback"]).exits(0);
    assert!(causes(&project)[0].contains("asks-twice-1"));
}

#[test]
fn the_proposer_is_shown_no_held_out_episode() {
    let project = scored(&[["holdout", "1"]]);
    promote(&project, "tests/live/modules/as-told.rs");
    answer(&Agent::new(&project, "closed"), 0.0);
    (1..=3).for_each(|id| _ = Agent::new(&project, "running").call(id, "act", json!({"do": "deny"})));
    assert_eq!(notices(&project).len(), 2);
    let seen = project.command(&["notices", "--json"]).env("SPRAG_ROLE", "proposer").output().unwrap();
    assert_eq!(Finished::from(seen).exits(0).json(), json!({"notices": []}));
}
