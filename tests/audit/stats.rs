use serde_json::{Value, json};

use crate::live::agent::{Agent, verdict};
use crate::support::{Project, episode};

pub const NO_PIP: &str = "from sprag import deny, rule\n\n@rule(tools=['Bash'])\ndef judge(call, history):\n    \
                          if 'pip install' in call.input['command']:\n        return deny('Use uv.')\n";

pub fn shell(name: &str, label: Option<&str>, commands: &[&str]) -> Value {
    let calls: Vec<_> = commands.iter().map(|command| ("Bash", json!({ "command": command }))).collect();
    episode(name, label, &calls)
}

pub fn at(time: &str, mut episode: Value) -> Value {
    episode["events"].as_array_mut().unwrap().iter_mut().for_each(|event| event["time"] = json!(time));
    episode
}

/// Makes each call, and ends the session. Gives the verdicts.
pub fn play(agent: &Agent, commands: &[&str]) -> Vec<String> {
    let call = |(id, command): (usize, &&str)| {
        let reply = agent.call(id, "Bash", json!({ "command": command }));
        let verdict = verdict(&reply).0.to_owned();
        if verdict == "allow" {
            agent.result(id, "ok", false);
        }
        verdict
    };
    let verdicts = commands.iter().enumerate().map(call).collect();
    agent.end();
    verdicts
}

fn counts<const N: usize>(module: &Value, keys: [&str; N]) -> [u64; N] {
    keys.map(|key| module[key].as_u64().unwrap())
}

#[test]
fn real_blocks_are_kept_apart_from_those_that_would_have_been() {
    let project = Project::new();
    project.import([
        at("2024-05-01T10:00:00Z", shell("old-pip", Some("fail"), &["ls", "pip install a"])),
        at("2024-05-02T10:00:00Z", shell("old-other", Some("fail"), &["make", "make test"])),
        shell("undated", Some("pass"), &["ls"]),
    ]);
    project.write("no-pip.py", NO_PIP).run(&["promote", "no-pip.py", "--reason", "mine"]).exits(0);
    play(&Agent::new(&project, "stubborn"), &["pip install b", "pip install b", "uv add b"]);
    play(&Agent { options: vec!["--shadow"], ..Agent::new(&project, "unwatched") }, &["pip install c"]);

    let stats = project.json(&["stats"], 0);
    let (rule, keys) = (&stats["modules"][0], ["blocks", "changed_course", "shadowed", "would_have_stopped"]);
    assert_eq!(counts(rule, keys), [2, 1, 1, 1]);
    assert_eq!(rule["before"], json!({"hits": {"count": 1, "of": 4}, "failed": {"count": 2, "of": 2}}));
    assert_eq!(rule["after"]["hits"], json!({"count": 3, "of": 4}));
    assert_eq!(stats["failures"], json!({"total": 2, "accounted_for": 1, "unaccounted": ["old-other"]}));
    project
        .run(&["stats"])
        .exits(0)
        .says("2 blocks")
        .says("1 call in shadow mode")
        .says("sprag show old-other");

    let recent = project.json(&["stats", "no-pip", "--since", "7d"], 0);
    assert_eq!(counts(&recent, ["episodes", "calls", "undated"]), [2, 4, 1]);
    assert_eq!(counts(&recent["modules"][0], keys), [2, 1, 1, 0]);
    assert_eq!(project.json(&["stats", "--since", "2024-05-02"], 0)["episodes"], 3);

    project.run(&["retire", "no-pip", "--reason", "done"]).exits(0);
    assert_eq!(counts(&project.json(&["stats"], 0)["modules"][0], keys), [2, 1, 1, 0]);
    project.run(&["stats"]).says("no longer in force");
    project.run(&["stats", "no-pop"]).exits(1).says("did you mean `no-pip`");
    project.run(&["stats", "--since", "lately"]).exits(2).says("such as `7d`");
}

#[test]
fn a_checker_is_counted_by_episodes_and_a_proposer_sees_none_that_is_held_out() {
    let project = Project::checked();
    let all = project.json(&["stats"], 0);
    assert!(all["modules"][0]["flagged"].as_u64().unwrap() > 0, "{all}");
    assert_eq!(all["episodes"], project.json(&["status"], 0)["episodes"]["total"]);
    project.run(&["config", "set", "holdout", "1"]).exits(0);
    let output = project.command(&["stats", "--json"]).env("SPRAG_ROLE", "proposer").output().unwrap();
    let seen: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&seen["episodes"], &seen["failures"]["unaccounted"]), (&json!(0), &json!([])));
}
