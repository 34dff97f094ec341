use std::collections::BTreeSet;

use super::*;
use crate::support::{Finished, repository, shared};

fn as_proposer(project: &Project, arguments: &[&str]) -> Finished {
    project.command(arguments).env("SPRAG_ROLE", "proposer").output().unwrap().into()
}

fn names(episodes: Value) -> BTreeSet<String> {
    episodes.as_array().unwrap().iter().map(|episode| episode["name"].as_str().unwrap().to_owned()).collect()
}

fn hidden(project: &Project) -> Vec<String> {
    let visible = names(as_proposer(project, &["--json", "episodes"]).json());
    names(project.json(&["episodes"], 0)).difference(&visible).cloned().collect()
}

/// 100 passing tasks of two episodes each. No name is part of another.
fn corpus() -> Project {
    let project = Project::new();
    let one = |n: usize| {
        let mut episode = episode(&format!("ok{n:03}"), Some("pass"), &[("work", json!({ "on": n }))]);
        episode["task"] = json!(format!("task{:03}", n / 2));
        episode
    };
    project.import((0..200).map(one));
    project
}

#[test]
fn whole_tasks_are_held_out_by_a_key_of_the_store() {
    let (project, other) = (corpus(), corpus());
    let held_out = hidden(&project);
    assert!((10..100).contains(&held_out.len()));
    assert!(
        held_out
            .chunks(2)
            .all(|task| task[0][2..].parse::<u32>().unwrap() + 1 == task[1][2..].parse::<u32>().unwrap())
    );
    assert_ne!(held_out, hidden(&other));
    set(&project, "holdout", "0");
    assert_eq!(hidden(&project).len(), 0);
}

#[test]
fn no_command_of_the_proposer_names_a_held_out_episode() {
    let (project, rule) = (corpus(), repository("tests/fixtures/airline/deny-all.rs"));
    let held_out = hidden(&project);
    let (secret, mistyped) = (held_out[0].as_str(), format!("{}x", held_out[0]));
    project.run(&["promote", &rule, "--name", "strict", "--reason", "ours"]).exits(0);
    project.run(&["label", secret, "--good", "1"]).exits(0);
    let commands: [&[&str]; 9] = [
        &["episodes"],
        &["episodes", "--jsonl"],
        &["replay", &rule, "--all"],
        &["propose", &rule, "--all"],
        &["show", "strict"],
        &["why"],
        &["guard", "--all"],
        &["log"],
        &["status"],
    ];
    for command in
        commands.into_iter().flat_map(|command| [command.to_vec(), [&["--json"], command].concat()])
    {
        let Finished { status, stdout, stderr } = as_proposer(&project, &command);
        assert!(matches!(status, Some(0 | 3)), "{command:?}: {stderr}");
        assert!(!held_out.iter().any(|name| stdout.contains(name) || stderr.contains(name)), "{command:?}");
    }
    assert_eq!(
        as_proposer(&project, &["--json", "status"]).json()["episodes"]["total"],
        200 - held_out.len()
    );
    for command in [&["show", secret][..], &["why", secret], &["replay", &rule, "--fixes", secret]] {
        as_proposer(&project, command).exits(1).says(&format!("no episode is named `{secret}`"));
    }
    assert!(!as_proposer(&project, &["show", &mistyped]).exits(1).stderr.contains(&format!("`{secret}`")));
    project.run(&["show", &mistyped]).exits(1).says(&format!("did you mean `{secret}`"));
}

#[test]
fn the_proposer_gets_one_count_and_the_operator_a_bound() {
    let (project, rule) = (corpus(), repository("tests/fixtures/airline/deny-all.rs"));
    let held_out = hidden(&project).len();
    let (told, whole) =
        (as_proposer(&project, &["--json", "replay", &rule]).json(), project.json(&["replay", &rule], 3));
    assert_eq!(
        (&told["held_out"], &told["counts"]["regressed"]),
        (&json!({ "against": held_out }), &json!(200 - held_out))
    );
    assert_eq!(
        (&told["tasks"]["exercised"], &whole["counts"]["regressed"]),
        (&json!(100 - held_out / 2), &json!(200))
    );
    assert_ne!(told["replay_digest"], whole["replay_digest"]);
    assert_eq!(
        (&whole["held_out"]["disturbed"], &whole["held_out"]["upper_bound"]),
        (&json!(held_out / 2), &json!(1.0))
    );
}

#[test]
fn attempts_are_logged_and_capped() {
    let (project, rule) = (corpus(), repository("tests/fixtures/airline/deny-all.rs"));
    set(&project, "max_attempts", "2");
    project.json(&["replay", &rule], 3);
    as_proposer(&project, &["replay", &rule]).exits(3);
    as_proposer(&project, &["propose", &rule]).exits(3);
    for command in ["replay", "propose"] {
        as_proposer(&project, &[command, &rule]).exits(1).says("max_attempts");
    }
    let log = project.json(&["log"], 0);
    let attempts = log.as_array().unwrap().iter().filter(|entry| entry["actor"] == "proposer");
    assert_eq!(attempts.map(|entry| &entry["action"]).collect::<Vec<_>>(), ["replay", "propose"]);
    project.json(&["propose", &rule], 3);
    project.json(&["verify"], 0);
}

#[test]
fn a_text_that_breaks_a_held_out_task_is_rejected_without_its_name() {
    let project = project(60);
    set(&project, "max_runs", "400");
    let held_out = hidden(&project);
    let secret = held_out.iter().find(|name| name.len() == 4).unwrap();
    project.write("tips.md", format!("fix a\nbreak {secret}\n"));
    let told = as_proposer(&project, &["--json", "propose", "tips.md"]).exits(3);
    assert!(!told.stdout.contains(secret.as_str()));
    assert_eq!(told.json()["reasons"], json!(["does harm in 1 held-out episode"]));

    project.write("hook.sh", format!("[ $SPRAG_TASK = {secret} ] && {{ echo $SPRAG_TASK >&2; exit 1; }}"));
    assert!(
        !as_proposer(&project, &["propose", "tips.md"])
            .exits(1)
            .says("held-out")
            .stderr
            .contains(secret.as_str())
    );
}

#[test]
fn a_rule_that_memorises_the_visible_airline_runs_is_not_admitted() {
    let Some(corpus) = shared("tau-bench/gpt-4o-airline.json") else { return };
    let project = Project::new();
    project.json(&["import", &corpus], 0);
    project.json(&["propose", &repository("tests/fixtures/airline/writes-match.rs")], 0);
    let passing = as_proposer(&project, &["episodes", "--label", "pass", "--jsonl"]).stdout;
    let episodes: Vec<Value> = passing.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let calls = episodes
        .iter()
        .flat_map(|episode| episode["events"].as_array().unwrap())
        .filter(|event| event["type"] == "call");
    let seen: String =
        calls.map(|call| format!("{} {}\n", call["tool"].as_str().unwrap(), call["input"])).collect();
    project.write("memorised/seen.txt", seen).write(
        "memorised/rule.rs",
        r#"use sprag_sdk::{Call, History, Verdict, rule};
        #[rule]
        fn judge(call: &Call, _: &History) -> Verdict {
            let (seen, this) = (std::fs::read_to_string("/module/seen.txt").unwrap(), format!("{} {}", call.tool(), call.input()));
            if seen.lines().any(|line| line == this) { Verdict::Allow } else { Verdict::deny("No passing run did this.") }
        }"#,
    );
    let told = as_proposer(&project, &["--json", "propose", "memorised"]).exits(3).json();
    assert_eq!((&told["counts"]["regressed"], &told["counts"]["faulted"]), (&json!(0), &json!(0)));
    assert!(told["counts"]["improved"].as_u64() > Some(0) && told["held_out"]["against"].as_u64() > Some(0));
}
