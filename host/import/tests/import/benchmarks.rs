//! Harbor, tau2, Inspect and the model APIs.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use sprag_import::Format;
use sprag_model::Label;
use zip::write::SimpleFileOptions;

use crate::support::{folder, import, lines, outline, read_path, refusal};

#[test]
fn a_trial_joins_its_continuations_and_takes_its_reward() {
    let trajectory =
        |steps| json!({"schema_version": "ATIF-v1.7", "session_id": "s", "steps": steps}).to_string();
    let call = |id| json!({"tool_call_id": id, "function_name": "sh", "arguments": {}});
    let screen = json!({"results": [{"content": "no\n[The command completed with exit code 1.]"}]});
    let first = trajectory(json!([
        {"source": "user", "message": "Go."},
        {"source": "agent", "message": "", "tool_calls": [call("a"), call("b")], "observation": screen}]));
    let second = trajectory(json!([
        {"source": "user", "message": "Go.", "is_copied_context": true}, {"source": "agent", "message": "Done."}]));
    let folder = folder(&[
        ("job/sort__x1/agent/claude-code.txt", b""),
        ("job/sort__x1/agent/trajectory.json", first.as_bytes()),
        ("job/sort__x1/agent/trajectory.cont-1.json", second.as_bytes()),
        ("job/sort__x1/verifier/reward.txt", "\u{feff}1\r\n".as_bytes()),
    ]);
    let (episodes, summary) = read_path(folder.path()).unwrap();
    let [episode] = &episodes[..] else { panic!("{episodes:?}") };
    assert_eq!((episode.name.as_str(), episode.task.as_deref()), ("sort__x1", Some("sort")));
    assert_eq!((episode.label, summary.format), (Some(Label::Pass), Some(Format::Atif)));
    assert_eq!(outline(episode), ["user: Go.", "a sh {}", "b sh {}", "b failed", "assistant: Done."]);
}

#[test]
fn a_grade_labels_one_run_and_never_several() {
    let run = lines(&[json!({"messages": [{"role": "user", "content": "Go."}]})]);
    for (runs, label, task) in [(1, Some(Label::Fail), Some("triage")), (2, None, None)] {
        let folder = folder(&[
            ("triage/run1/output.txt", run.repeat(runs).as_bytes()),
            ("triage/run1/grade.json", br#"{"task_success": false}"#),
        ]);
        let (episodes, _) = read_path(folder.path()).unwrap();
        let found: Vec<_> = episodes.iter().map(|episode| (episode.label, episode.task.as_deref())).collect();
        assert_eq!(found, vec![(label, task); runs]);
    }
}

#[test]
fn tau2_leaves_out_the_simulated_users_calls() {
    let messages = json!([
        {"role": "user", "content": "Go.", "tool_calls": [{"id": "u", "name": "reboot", "arguments": {}}]},
        {"role": "tool", "id": "u", "content": "done", "requestor": "user"},
        {"role": "assistant", "tool_calls": [{"id": "a", "name": "pay", "arguments": {"n": 1}}]},
        {"role": "tool", "id": "a", "content": "Error: no", "requestor": "assistant", "error": false}]);
    let (episodes, summary) = import(lines(&[json!({
        "info": {"environment_info": {"domain_name": "shop"}}, "tasks": [{"id": "3"}],
        "simulations": [{"task_id": "3", "trial": 1, "reward_info": {"reward": 0.0}, "messages": messages}]})]))
    .unwrap();
    assert_eq!((episodes[0].name.as_str(), episodes[0].task.as_deref()), ("runs/3.1", Some("shop/3")));
    assert_eq!(episodes[0].reference, json!({"id": "3"}));
    assert_eq!(outline(&episodes[0]), ["user: Go.", r#"a pay {"n":1}"#, "a failed"]);
    assert_eq!(summary.skipped, []);
}

fn archive(members: &[(&str, &Value)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, json) in members {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        write!(archive, "{json}").unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn inspect_resolves_attachments_in_both_its_forms() {
    let sample = json!({"id": 4, "epoch": 2, "target": "x", "scores": {"a": {"value": "C"}, "length": {"value": 70}},
        "attachments": {"k": "long"}, "messages": [
        {"role": "assistant", "content": [{"type": "reasoning", "reasoning": "Hm."}, {"type": "text", "text": "attachment://k"}],
         "tool_calls": [{"id": "a", "function": "bash", "arguments": {"cmd": "attachment://k"}}]},
        {"role": "tool", "tool_call_id": "a", "content": "", "error": {"type": "approval", "message": "No."}}]});
    let log = json!({"status": "success", "eval": {"task": "t"}, "samples": [sample]});
    let (episodes, _) = import(log.to_string()).unwrap();
    assert_eq!((episodes[0].name.as_str(), episodes[0].label), ("runs/4.2", Some(Label::Pass)));
    assert_eq!(outline(&episodes[0]), ["assistant: long", r#"a bash {"cmd":"long"}"#, "a failed (refused)"]);

    let mut zipped = archive(&[("header.json", &log), ("samples/4_epoch_2.json", &sample)]);
    assert_eq!(import(&zipped).unwrap().0, episodes);
    assert!(refusal(&zipped[..zipped.len() / 2]).starts_with("the archive is damaged"));
    // The directory at the end gives each member's size 24 bytes into its entry.
    let entry = zipped.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    zipped[entry + 24..][..4].copy_from_slice(&(1u32 << 30).to_le_bytes());
    assert_eq!(
        refusal(&zipped),
        "member `samples/4_epoch_2.json`: a record is larger than the limit of 128 MiB"
    );
}

#[test]
fn the_three_apis_give_the_same_episode() {
    let (system, user) =
        (json!({"role": "system", "content": "Be brief."}), json!({"role": "user", "content": "Go."}));
    let call = json!({"role": "assistant", "content": null, "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}]});
    let chat =
        [system, user.clone(), call, json!({"role": "tool", "tool_call_id": "a", "content": "Error: no"})];
    let reply = json!({"role": "assistant", "content": [{"type": "text", "text": "Sorry."}]});
    let whole = [&chat[..], std::slice::from_ref(&reply)].concat();
    let responses = json!({"instructions": "Be brief.", "input": "Go.", "output": [
        {"type": "reasoning"},
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "Error: no"}, reply]});
    let anthropic = json!({"system": [{"type": "text", "text": "Be brief."}], "messages": [user,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "no", "is_error": true}]}, reply]});
    for (text, format, count) in [
        (
            json!({"request": {"messages": chat}, "response": {"choices": [{"message": reply}]}}).to_string(),
            Format::OpenaiChat,
            1,
        ),
        (lines(&whole), Format::OpenaiChat, 1),
        (lines(&[json!(whole), json!(whole)]), Format::OpenaiChat, 2),
        (json!([whole, whole]).to_string(), Format::OpenaiChat, 2),
        (responses.to_string(), Format::OpenaiResponses, 1),
        (format!("{anthropic:#}"), Format::AnthropicMessages, 1),
    ] {
        let (episodes, summary) = import(&text).unwrap();
        assert_eq!(
            (summary.format, episodes.len(), summary.skipped),
            (Some(format), count, vec![]),
            "{text}"
        );
        for episode in &episodes {
            assert_eq!(
                outline(episode),
                ["system: Be brief.", "user: Go.", "a f {}", "a failed", "assistant: Sorry."]
            );
        }
    }
}
