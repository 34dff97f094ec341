//! Servers that share no store, and a client that carries the history between them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Web, call};
use crate::live::agent::merged;
use crate::serve::rig::{careful, events};
use crate::support::{Project, demo};

const ENVELOPE: &str = r#"
[tools]
refund = { adds = { refunded = "amount" } }
Bash = { interpreter = "command" }

[limits]
refunded = 150
"#;

/// With an envelope, a firm rule that reads the history, a provisional rule and a checker.
fn replica() -> (Web, Project) {
    let project = careful();
    project.write("../envelope.toml", ENVELOPE).run(&["envelope", "apply", "../envelope.toml"]).exits(0);
    project.run(&["promote", &demo("refund-matches.rs"), "--reason", "a test"]).exits(0);
    let web = Web::start(&project, &[]);
    let forbid = json!({"args": ["forbid", "git push", "--say", "Do not push.", "--name", "no-push"]});
    assert_eq!(web.ask("command", &forbid)["status"], 0);
    (web, project)
}

/// What a client adds to its history for a request that does not give it an event.
fn own_event(request: &Value) -> Value {
    merged(request.clone(), json!({"type": request.get("role").unwrap_or(&request["op"])}))
}

/// The episode as it is stored, but for its times and its placeholders, which differ from store to store.
fn recorded(project: &Project, episode: &str) -> Vec<Value> {
    let shown = project.json(&["show", episode], 0);
    let summary = |event: &Value| {
        let text = event["text"].as_str().and_then(|text| text.split(':').next());
        json!([
            event["type"],
            event["id"],
            event["input"],
            event["blocked"],
            event["rulings"],
            event["output"],
            text
        ])
    };
    shown["events"].as_array().unwrap().iter().map(summary).collect()
}

#[test]
fn two_replicas_given_the_history_answer_as_one_that_saw_it_all() {
    let [whole, first, second] = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(replica)).map(|thread| thread.join().unwrap())
    });
    let (mut random, mut kinds) = (fastrand::Rng::with_seed(20), BTreeSet::new());
    let secret = ["ghp", "_", &"aB3dE6gH9".repeat(4)].concat();
    for episode in ["a", "b", "c", "d"] {
        let (mut history, mut waiting) = (Vec::new(), Vec::new());
        for step in 0..80 {
            let refund = json!({"order": random.u8(..6), "amount": *random.choice(&[10, 40, 120]).unwrap()});
            let push = json!({"command": format!("git push remote-{}", random.u8(..3))});
            let judge = json!({"op": "judge", "can_ask": true, "batch": (step / 6).to_string()});
            let request = match random.u8(..12) {
                _ if step == 0 => json!({"op": "reference", "reference": {"refund": 1}}),
                0..3 => merged(call(episode, step, "refund", refund), judge),
                3..5 => merged(call(episode, step, "Bash", push), judge),
                5..8 if !waiting.is_empty() => {
                    let id: Value = waiting.remove(random.usize(..waiting.len()));
                    json!({"op": "result", "id": id, "output": "done", "failed": random.u8(..4) == 0})
                }
                8 => {
                    json!({"op": "message", "role": "user", "text": format!("{}: {secret}", random.u8(..2))})
                }
                9 => json!({"op": "message", "role": "assistant", "text": "Done."}),
                _ => json!({"op": "stop"}),
            };
            let request = merged(request, json!({"episode": episode}));
            let (op, with_history) =
                (request["op"].as_str().unwrap(), merged(request.clone(), json!({"history": history})));
            let expected = whole.0.ask(op, &request);
            let mut any_replica = || if random.bool() { &first.0 } else { &second.0 };
            let mut answer = any_replica().ask(op, &with_history);
            // Now and then that answer is lost, and the request is sent again to either replica.
            if step % 5 == 4 {
                answer = any_replica().ask(op, &merged(with_history, json!({"retry": true})));
            }
            let event = answer.as_object_mut().and_then(|answer| answer.remove("event"));
            assert_eq!(answer, expected, "step {step} of {episode}: {request}");
            kinds.insert(match op {
                "judge" if answer["block"].is_null() => format!("{} runs", request["tool"]),
                "judge" => format!("{} {}", answer["block"]["rule"], answer["block"]["verdict"]),
                _ => format!("{op} {}", answer["send_back"]),
            });
            if op == "judge" && answer["block"]["verdict"] != "deny" {
                waiting.push(request["id"].clone());
            }
            history.push(event.unwrap_or_else(|| own_event(&request)));
        }
        for (web, _) in [&whole, &first, &second] {
            web.ask("close", &json!({"episode": episode, "history": history}));
        }
        let expected = recorded(&whole.1, episode);
        assert_eq!([recorded(&first.1, episode), recorded(&second.1, episode)], [expected.clone(), expected]);
    }
    let kinds: BTreeSet<_> = kinds.iter().map(|kind| kind.replace('"', "")).collect();
    for kind in [
        "refund runs",
        "Bash runs",
        "careful deny",
        "careful ask",
        "envelope deny",
        "no-push deny",
        "stop true",
        "stop false",
    ] {
        assert!(kinds.contains(kind), "no `{kind}` among {kinds:?}");
    }
}

#[test]
fn a_history_that_is_written_by_hand_counts_what_ran_and_erases_nothing() {
    let project = careful();
    let web = Web::start(&project, &[]);
    let past = |id: &str, order: u32, failed: bool| {
        [
            json!({"type": "call", "id": id, "tool": "refund", "input": {"order": order}}),
            json!({"type": "result", "id": id, "output": "as the client saw it", "failed": failed}),
        ]
    };
    let is_denied = |id: &str, order: u32, history: &[[Value; 2]]| {
        let request =
            merged(call("e", id, "refund", json!({"order": order})), json!({"history": history.concat()}));
        web.ask("judge", &request)["block"].is_object()
    };
    assert!(is_denied("2", 7, &[past("1", 7, false)]));
    // The history does not say that the second call was denied, and then leaves out the first.
    assert!(is_denied("3", 7, &[past("1", 7, false), past("2", 7, true)]));
    assert!(is_denied("4", 7, &[]));
    // That last answer was lost, and a replica with other rules let the call run.
    web.ask(
        "close",
        &json!({"episode": "e", "history": ([past("1", 7, false), past("4", 7, false)].concat())}),
    );
    let calls = events(&project, "e", "call");
    let ran: Vec<_> = calls.iter().map(|call| json!([call["id"], call["blocked"].is_null()])).collect();
    assert_eq!(json!(ran), json!([["1", true], ["2", false], ["3", false], ["4", false], ["4", true]]));
}

#[test]
fn a_stop_that_is_sent_again_uses_up_no_retry() {
    let project = Project::new();
    project.run(&["promote", &demo("refund-matches.rs"), "--reason", "a test"]).exits(0);
    let web = Web::start(&project, &[]);
    let stop = |retry: bool| web.ask("stop", &json!({"episode": "e", "retry": retry}))["send_back"] == true;
    assert_eq!([false, true, true, false, false, false].map(stop), [true, true, true, true, true, false]);
}
