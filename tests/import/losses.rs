//! A call or a label is read, or its loss is told.

use serde_json::{Value, json};

use super::{episode, episodes, import, outline};
use crate::support::Project;

#[test]
fn a_chats_label_is_read_as_a_tables_would_be() {
    let project = Project::new();
    let labels = ["true", r#""1""#, r#""failed""#, "0", r#""good enough""#, "0.5", "NaN", "null"];
    let chat = |label: &&str| {
        format!(r#"{{"label": {label}, "messages": [{{"role": "user", "content": "Go."}}]}}"#) + "\n"
    };
    project.write("chats.jsonl", labels.iter().map(chat).collect::<String>());
    project
        .run(&["import", "chats.jsonl"])
        .exits(0)
        .says("3 labels lost")
        .says("`good enough` is not a label");
    let read: Value = episodes(&project).iter().map(|episode| episode["label"].clone()).collect();
    assert_eq!(read, json!(["pass", "pass", "fail", "fail", null, null, null, null]));
}

#[test]
fn a_number_that_json_lacks_stays_in_a_calls_input() {
    let project = Project::new();
    let call = json!({"id": "a", "function": {"name": "pay", "arguments": r#"{"n": NaN}"#}});
    import(&project, "chat.json", &[json!({"messages": [{"role": "assistant", "tool_calls": [call]}]})], &[]);
    project.write(
        "own.jsonl",
        r#"{"task": NaN, "events": [{"type": "call", "id": "a", "tool": "pay", "input": {"n": NaN}}]}"#,
    );
    project.json(&["import", "own.jsonl"], 0);
    for episode in episodes(&project) {
        assert_eq!(
            (outline(&episode), &episode["task"]),
            (vec![r#"a pay {"n":"NaN"}"#.to_owned()], &Value::Null)
        );
    }
}

#[test]
fn calls_in_an_unknown_form_are_counted() {
    let (user, call) =
        (json!({"role": "user", "content": "Go."}), json!({"tool": "pay", "params": {"n": 1}}));
    let offered = json!([{"name": "pay", "parameters": {}}]);
    for (records, lost) in [
        (vec![json!({"messages": [user, {"role": "assistant", "content": [call, call]}]})], 2),
        (vec![json!({"messages": [user], "steps": [call]})], 1),
        (vec![user.clone(), json!({"type": "invocation", "payload": call})], 1),
        (vec![json!({"messages": [user], "tools": offered, "model": offered[0], "reference": [call]})], 0),
    ] {
        assert_eq!(import(&Project::new(), "run.jsonl", &records, &[])["lost_calls"], lost, "{records:?}");
    }
}

#[test]
fn a_table_gives_scores_and_marks() {
    let project = Project::new();
    let run =
        |name| crate::support::episode(name, None, &[("f", json!(1)), ("f", json!(2)), ("f", json!(3))]);
    project.import([run("a"), run("b")]);
    project.write("t.csv", "episode;score;bad;good\na;0,7;1, 3;\nb;0,69;;\na;;;2\n");
    project.run(&["import", "--labels", "t.csv"]).exits(1).says("line 2").says("--threshold");
    project.json(&["import", "--labels", "t.csv", "--threshold", "0.7"], 0);
    let (a, b) = (episode(&project, "a"), episode(&project, "b"));
    assert_eq!([&a["label"], &b["label"]], ["pass", "fail"]);
    let marks: Vec<_> =
        a["events"].as_array().unwrap().iter().filter_map(|event| event["mark"].as_str()).collect();
    assert_eq!(marks, ["bad", "good", "bad"]);
    project
        .write("t.csv", "episode,bad\nb,0\n")
        .run(&["import", "--labels", "t.csv"])
        .exits(1)
        .says("from 1");
}

#[test]
fn the_own_format_has_times_and_unknown_outcomes() {
    let project = Project::new();
    let events = |time| {
        json!([{"type": "call", "id": "", "tool": "f", "input": 1, "time": time},
        {"type": "result", "id": "", "output": "", "failed": false, "unknown": true}])
    };
    project.import([json!({"name": "a", "events": events("2026-03-01T10:30:00+01:00")})]);
    assert_eq!(episode(&project, "a")["events"], events("2026-03-01T09:30:00Z"));
    project.write("bad.jsonl", json!({"events": events("Monday")}).to_string());
    project.run(&["import", "bad.jsonl"]).exits(1).says("RFC 3339");
}
