//! The strict formats: Sprag's own and tau-bench.

use serde_json::json;
use sprag_import::read_episodes;
use sprag_model::{Episode, Event, Label};

use crate::support::{folder, import, notes, read_path, refusal};

const FULL: &str = r#"{"name": "refund-17", "task": "refund", "label": "fail", "expect": "fail", "reference": {"amount": 20}, "workspace": "after/17", "root": "/shop", "events": [
  {"type": "system", "text": ""},
  {"type": "user", "text": "Refund my order.", "hint": "interrupted"},
  {"type": "call", "id": "1", "tool": "refund", "input": {"amount": 0.1}, "mark": "bad", "expect": "deny", "cwd": "/shop/a",
   "resolved": {"a": "/b"}, "blocked": {"verdict": "ask", "rule": "cap", "reason": "Too much."}},
  {"type": "result", "id": "1", "output": "done", "failed": true, "hint": "refused"},
  {"type": "assistant", "text": "Refunded."}]}"#;
const PLAIN: &str = r#"{"events": [{"type": "user", "text": "Hello."}]}"#;

#[test]
fn every_field_round_trips() {
    let expected: Episode = serde_json::from_str(FULL).unwrap();
    let written = serde_json::to_string(&expected).unwrap();
    let read = read_episodes(format!("{FULL}\n{written}\n").as_bytes(), "x").unwrap();
    assert_eq!(read, [expected.clone(), expected]);
}

#[test]
fn a_workspace_is_found_beside_the_file() {
    let folder = folder(&[("a/runs.jsonl", FULL.as_bytes())]);
    let (episodes, _) = read_path(&folder.path().join("a/runs.jsonl")).unwrap();
    assert_eq!(episodes[0].workspace.as_deref(), folder.path().join("a/after/17").to_str());
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let clean = import(format!("{PLAIN}\n{PLAIN}\n")).unwrap();
    assert_eq!(clean.0.iter().map(|episode| &episode.name).collect::<Vec<_>>(), ["runs/1", "runs/2"]);
    let utf16 = format!("\u{feff}{PLAIN}\r\n{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}\r\n{PLAIN}\r\n \r\n\u{feff}{PLAIN}").into_bytes(),
        format!("[\n{PLAIN},\n{PLAIN}\n]\n").into_bytes(),
        utf16,
    ] {
        assert_eq!(import(saved).unwrap(), clean);
    }
}

#[test]
fn mistakes_are_refused_with_their_line() {
    for (line, cause) in [
        (r#"{"lable": "pass", "events": []}"#, "unknown key `lable`; did you mean `label`?"),
        (r#"{"events": [{"type": "call", "tool": "a", "inptu": 1}]}"#, "did you mean `input`?"),
        (r#"{"events": [{"type": "result", "text": "a"}]}"#, "type `result` cannot have `text`"),
        (r#"{"events": [{"type": "result", "id": "7"}]}"#, "a result for `7`, but no earlier call"),
        (r#"{"label": "ok", "events": []}"#, "`ok` is not one of `pass`, `fail`"),
        (r#"{"events": [{"type": "us"#, "not JSON"),
        (r#"{"events": [{"type": "user", "text": "a"}"#, "not JSON"),
    ] {
        let message = refusal(format!("{PLAIN}\n\n{line}\n{PLAIN}\n"));
        assert!(message.starts_with("line 3: ") && message.contains(cause), "{message}");
    }
    assert_eq!(
        refusal(PLAIN.replace("events", "evnets")),
        "line 1: unknown key `evnets`; did you mean `events`?"
    );
}

#[test]
fn a_cut_off_last_line_is_skipped_on_import_but_not_in_examples() {
    for cut in 1..PLAIN.len() {
        let text = format!("{PLAIN}\n{}", &PLAIN[..cut]);
        let (episodes, summary) = import(&text).unwrap();
        assert_eq!(episodes.len(), 1);
        assert_eq!(notes(&summary), ["line 2: the last record is cut off"]);
        assert_eq!(read_episodes(text.as_bytes(), "x").unwrap_err().line, Some(2));
    }
}

#[test]
fn tau_bench_runs_are_named_labelled_and_paired() {
    let call = json!({"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "pay", "arguments": "{\"n\": 1}"}}]});
    let answer = |text| json!({"role": "tool", "tool_call_id": "a", "content": text});
    let traj = json!([call, answer("Error: no"), call, answer("paid")]);
    let run = json!({"task_id": 4, "trial": 1, "reward": 1.0, "info": {"task": {"n": 1}}, "traj": traj});
    let text =
        serde_json::to_string_pretty(&json!([run, {"task_id": 4, "trial": 1, "reward": 0, "traj": []}]))
            .unwrap();
    let (episodes, _) = import(&text).unwrap();
    let heads: Vec<_> = episodes.iter().map(|episode| (episode.name.as_str(), episode.label)).collect();
    assert_eq!(heads, [("runs/4.1", Some(Label::Pass)), ("runs/4.1-2", Some(Label::Fail))]);
    assert_eq!(episodes[0].reference, json!({"n": 1}));
    assert_eq!(episodes[0].calls().next().unwrap().input, json!({"n": 1}));
    let failed = |event: &Event| matches!(event, Event::Result(result) if result.failed);
    assert_eq!(episodes[0].events.iter().map(failed).collect::<Vec<_>>(), [false, true, false, false]);
    assert_eq!(
        refusal(text.replace("reward", "rewrad")),
        "line 2: unknown key `rewrad`; did you mean `reward`?"
    );
}
