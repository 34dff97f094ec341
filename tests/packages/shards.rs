//! Workers with no store give the decision that one machine gives.

use serde_json::Value;
use sprag_model::Digest;

use super::parcels;
use crate::support::{Project, demo};

/// The answer to each shard, from a machine that has nothing else.
fn answers(project: &Project, module: &str, size: &str) -> Vec<Vec<u8>> {
    let split = project.json(&["shard", "split", module, "--episodes", size, "--into", "shards"], 0);
    let answer = |number| {
        let worker = Project::bare();
        worker.write("in", std::fs::read(project.path(&format!("shards/{number:06}.shard"))).unwrap());
        parcels(&worker, &["shard", "work", "in"], "out")
    };
    let answers = (1..=split["shards"].as_u64().unwrap()).map(answer).collect();
    std::fs::remove_dir_all(project.path("shards")).unwrap();
    answers
}

fn replay(project: &Project, module: &str) -> Value {
    let report = project.run(&["replay", module, "--json"]).json();
    assert!(report["replay_digest"].is_string(), "{report}");
    ["decision", "replay_digest", "counts", "cases"].map(|field| report[field].clone()).into()
}

/// A sound parcel with another heading.
fn altered(parcel: &[u8], change: impl Fn(&mut Value)) -> Vec<u8> {
    let end = 56 + u64::from_le_bytes(parcel[48..56].try_into().unwrap()) as usize;
    let mut heading = serde_json::from_slice(&parcel[56..end]).unwrap();
    change(&mut heading);
    let heading = heading.to_string();
    let body = [&(heading.len() as u64).to_le_bytes(), heading.as_bytes(), &parcel[end..]].concat();
    [&parcel[..8], &(body.len() as u64).to_le_bytes(), &Digest::of(&body).0, &body].concat()
}

#[test]
fn answers_in_any_order_give_the_same_decision() {
    let project = Project::checked();
    project.write(
        "faulty.py",
        "from sprag import rule\n@rule(tools=['refund'])\ndef judge(call, history):\n    1 / 0\n",
    );
    for module in
        [&demo("no-refunds.rs"), &demo("refund-once.rs"), &demo("loosened/refund-matches.rs"), "faulty.py"]
    {
        let alone = replay(&project, module);
        let mut answers = answers(&project, module, "5");
        assert_eq!(answers.len(), 4);
        answers.reverse();
        answers.push(answers[1].clone());
        project.pipe(&["shard", "merge"], answers.concat()).exits(0).says("5 answers");
        assert_eq!(replay(&project, module), alone, "{module}");
    }
}

#[test]
fn a_shard_carries_the_snapshots_that_a_script_reads() {
    let (project, script) = (Project::new(), demo("reports/check_report.py"));
    project.json(&["import", &demo("reports/reports.jsonl")], 0);
    let alone = replay(&project, &script);
    assert!(alone[2]["improved"].as_u64() > Some(0), "{alone}");
    project.pipe(&["shard", "merge"], answers(&project, &script, "4").concat()).exits(0);
    assert_eq!(answers(&project, &script, "4").len(), 0);
    assert_eq!(replay(&project, &script), alone);
}

#[test]
fn a_lost_shard_is_split_again_or_done_here() {
    let (project, module) = (Project::checked(), demo("refund-once.rs"));
    let alone = replay(&project, &module);
    project.pipe(&["shard", "merge"], answers(&project, &module, "5")[1..].concat()).exits(0);
    assert_eq!(project.json(&["shard", "split", &module, "--into", "rest"], 0)["episodes"], 5);
    assert_eq!(replay(&project, &module), alone);
}

#[test]
fn the_decision_rests_on_the_workers_runs() {
    let (project, module) = (Project::checked(), demo("no-refunds.rs"));
    assert_ne!(replay(&project, &module)[2]["regressed"], 0);
    let blocks_nothing = altered(&answers(&project, &module, "100")[0], |answer| {
        for done in answer["episodes"].as_array_mut().unwrap() {
            done["runs"][1]["hits"] = Value::Array(Vec::new());
        }
    });
    project.pipe(&["shard", "merge"], blocks_nothing).exits(0);
    assert_eq!(replay(&project, &module)[2]["regressed"], 0);
}

#[test]
fn what_does_not_fit_is_refused() {
    let (project, module) = (Project::checked(), demo("refund-once.rs"));
    let shard = parcels(&project, &["shard", "split", &module], "shard");
    let answer = parcels(&project, &["shard", "work", "shard"], "answer");
    let foreign =
        |parcel| altered(parcel, |heading| heading["engine"] = Digest::of("other").to_string().into());
    let mut flipped = answer.clone();
    flipped[100] ^= 1;
    for (step, input, cause) in [
        ("work", &foreign(&shard)[..], "another engine"),
        ("merge", &foreign(&answer), "another engine"),
        ("merge", &answer[..answer.len() - 1], "cut short or altered"),
        ("merge", &flipped, "cut short or altered"),
        ("merge", &shard, "not a worker's answer"),
        ("gather", b"{}\n", "not a collection"),
    ] {
        project.pipe(&["shard", step], input).exits(1).says(cause);
    }
    project
        .write("notes.md", "Be brief.")
        .run(&["shard", "split", "notes.md"])
        .exits(1)
        .says("nothing to split");
    let as_proposer = project.command(&["shard", "merge", "answer"]).env("SPRAG_ROLE", "proposer").output();
    crate::support::Finished::from(as_proposer.unwrap()).exits(1).says("for the operator");
    project.json(&["retire", "refund-matches", "--reason", "to change the set"], 0);
    project.run(&["shard", "merge", "answer"]).exits(1).says("the active set has changed");
}
