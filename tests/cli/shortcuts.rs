//! Replay leaves episodes unread, and the host reads JSON for modules. Neither changes an answer.

use serde_json::{Value, json};

use crate::support::{Project, episode, repository, with_outcome};

fn rule(tool: &str) -> String {
    format!("from sprag import deny, rule\n@rule(tools=['{tool}'])\ndef judge(*_): return deny('No.')")
}

#[test]
fn an_episode_that_wakes_no_changed_module_is_not_read() {
    let project = Project::new();
    let calling = |tool| episode(tool, Some("fail"), &[("look", json!({})), (tool, json!({}))]);
    project.import(["pay", "ship", "wait"].map(calling));
    project.write("r.py", rule("pay")).json(&["promote", "r.py", "--reason", "a test"], 0);
    let replay = || project.write("r.py", rule("ship")).run(&["--json", "replay", "r.py"]);
    let whole = replay().json();
    // The edit does not watch `pay`, and still changes that episode.
    assert_eq!(with_outcome(&whole, "diverged"), ["pay", "ship"]);

    let database = rusqlite::Connection::open(project.store().join("sprag.db")).unwrap();
    database.execute("UPDATE episodes SET outline = x'00000000' WHERE name = 'ship'", []).unwrap();
    database.execute("UPDATE contents SET checksum = checksum + 1 WHERE id = 3", []).unwrap();
    assert_eq!(replay().json(), whole);
    project.write("other.py", rule("wait")).run(&["replay", "other.py"]).exits(1).says("damaged");

    let swap = "UPDATE episodes SET outline = (SELECT outline FROM episodes WHERE id = 3) WHERE name = 'pay'";
    database.execute(swap, []).unwrap();
    project.run(&["verify"]).exits(1).says("the list of tools of episode `pay`").says("episode `wait`");
}

#[test]
fn json_that_the_host_indexes_reads_as_it_parses() {
    let long = "x".repeat(60);
    let outputs = [
        format!(r#"{{"id": "{long}"}}"#),
        format!(r#" {{"more": [{{"id": 1}}, "\ud800"], "i\u0064": "{long}", "note": "a\né"}} "#),
        format!(r#"{{"id":"{long}","note":null,"items":["Gift",{{"Book":{{"pages":7}}}}]}}"#),
        format!(r#"{{"id":"{long}","by_day":{{"3":[-1.5e2,true]}}}}"#),
        format!(r#"["{long}", null]"#),
        format!(r#"{{"id":"{long}","items":[{{"Book":{{"pages":70000}}}}]}}"#),
        format!(r#"{{"id":"{long}\t"}}"#),
        format!(r#"{{"id":"{long}","id":"twice"}}"#),
        format!(r#"{{"id":"{long}",}}"#),
        "[".repeat(110) + &"]".repeat(110),
        "[".repeat(130) + &"]".repeat(130),
    ];
    let lookups =
        [json!({"order": "A"}), json!({"order": "B", "n": 2}), json!({"order": "say \"C\"", "n": 1})];
    let others = std::iter::repeat_n(json!({"order": "AB", "n": 3}), 130);
    let lookups =
        lookups.into_iter().chain(others).zip(0..).map(|(input, n)| ("get_order", input, n.to_string()));
    let calls = outputs.into_iter().map(|output| ("read", json!({}), output)).chain(lookups);
    let events = calls.chain([("compare", json!({}), String::new())]).flat_map(|(tool, input, output)| {
        [json!({"type": "call", "tool": tool, "input": input}), json!({"type": "result", "output": output})]
    });
    let project = Project::new();
    project.import([json!({"name": "e", "events": events.collect::<Vec<Value>>()})]);
    let report = project.run(&["--json", "replay", &repository("tests/fixtures/indexed.rs")]).json();
    assert_eq!(report["cases"][0]["message"], "indexed: [8, 5, 2] 132 0 1 - 2 0 -");
}
