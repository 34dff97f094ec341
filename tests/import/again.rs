//! Importing a transcript that is stored already, as release 0.1 read it.
//!
//! `fixtures/imported-by-0.1` has synthetic transcripts, and a store into which that release imported them.

use serde_json::{Value, json};

use super::agents::{bash, claude, result};
use super::codex::{exec, printed};
use super::{episode, episodes, import, lines, names, outline};
use crate::support::{Project, beside, repository};

fn transcripts() -> String {
    repository("tests/fixtures/imported-by-0.1/transcripts")
}

fn upgraded() -> Project {
    let project = Project::new();
    let packed = repository("tests/fixtures/imported-by-0.1/store.gz");
    project.write("store", beside(&project, "gzip").args(["-dc", &packed]).output().unwrap().stdout);
    project.json(&["--store", "old", "restore", "store"], 0);
    let file = std::fs::read_to_string(project.path("sprag.toml")).unwrap();
    project.write("sprag.toml", format!("{file}\nstore = \"old\"\n"));
    project
}

fn labels(project: &Project) -> Vec<Value> {
    names(project).iter().map(|name| episode(project, name)["label"].take()).collect()
}

#[test]
fn the_same_files_change_nothing() {
    let project = upgraded();
    let before = episodes(&project);
    let summary = project.json(&["import", &transcripts()], 0);
    assert_eq!(
        [&summary["added"], &summary["grown"], &summary["known"], &summary["outdated"]],
        [0, 0, 10, 6]
    );
    assert_eq!(episodes(&project), before);
    project.run(&["import", &transcripts()]).exits(0).says("--reread");
}

#[test]
fn reading_anew_keeps_names_labels_and_marks() {
    let project = upgraded();
    let before = (names(&project), labels(&project));
    project.json(&["import", &transcripts(), "--reread"], 0);
    assert_eq!((names(&project), labels(&project)), before);
    let calls = |name| {
        Vec::from_iter(outline(&episode(&project, name)).into_iter().filter(|line| line.contains("exec_")))
    };
    assert_eq!(
        calls("codex/script"),
        ["a.1 exec_command ls good", "a.2 exec_command pwd good", "b exec_command rm x bad"]
    );
    assert_eq!(calls("codex/fork"), ["f exec_command pwd bad"]);
    assert!(!project.run(&["episodes", "--jsonl"]).stdout.contains("hunter2hunter2"));
    assert_eq!(project.json(&["import", &transcripts(), "--reread"], 0)["grown"], 0);
    project.run(&["verify"]).exits(0);
}

#[test]
fn a_grown_transcript_takes_over_the_marks_and_leaves_a_label_with_its_part() {
    let project = upgraded();
    let begun = std::fs::read_to_string(format!("{}/script.jsonl", transcripts())).unwrap();
    project.write(
        "script.jsonl",
        begun + &lines(&[exec("c", "RUN({cmd: 'make'})"), printed("c", "completed", &[])]),
    );
    assert_eq!(project.json(&["import", "script.jsonl"], 0)["grown"], 1);
    let grown = episode(&project, "codex/script");
    assert!(outline(&grown).contains(&"b exec_command rm x bad".to_owned()));
    assert_eq!(
        [&grown["label"], &episode(&project, "codex/script@2")["label"]],
        [&Value::Null, &json!("fail")]
    );
    project.run(&["verify"]).exits(0);
}

#[test]
fn another_run_of_the_same_name_is_not_taken_for_it() {
    let project = Project::new();
    for (command, output) in [("ls", "a"), ("ls", "b"), ("pwd", "a")] {
        let records =
            [claude("s", "user", json!("Go.")), bash("s", "a", command), result("s", "a", output, false)];
        assert_eq!(import(&project, "run.jsonl", &records, &[])["added"], 1, "{command} {output}");
    }
}

#[test]
fn a_secret_that_is_recognised_later_does_not_double_a_growing_session() {
    let project = Project::new();
    let mut records =
        vec![claude("s", "user", json!("Log in with k7Qw2mZp9x now.")), bash("s", "a", "cat .env")];
    import(&project, "run.jsonl", &records, &[]);
    records.push(result("s", "a", "DB_PASSWORD=k7Qw2mZp9x", false));
    assert_eq!(import(&project, "run.jsonl", &records, &[])["grown"], 1);
    assert!(!project.run(&["episodes", "--jsonl"]).stdout.contains("k7Qw2mZp9x"));
}

#[test]
fn a_chat_grows_by_a_result_and_is_another_run_with_a_call_in_between() {
    let project = Project::new();
    let (user, done) =
        (json!({"role": "user", "content": "Go."}), json!({"role": "assistant", "content": "Done."}));
    let call = json!({"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "pay"}}]});
    let result = json!({"role": "tool", "tool_call_id": "a", "content": "paid"});
    for (id, messages, became) in [
        (1, json!([user, done]), "added"),
        (1, json!([user, call, result, done]), "added"),
        (2, json!([user, call]), "added"),
        (2, json!([user, call, result]), "grown"),
        (2, json!([user, call]), "known"),
    ] {
        assert_eq!(
            import(&project, "run.json", &[json!({"id": id, "messages": messages})], &[])[became],
            1,
            "{messages}"
        );
    }
}
