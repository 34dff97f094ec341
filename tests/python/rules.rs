//! The SDK, in the sandbox and outside it.

use std::sync::Arc;

use serde_json::{Value, json};
use sprag_model::{Blocked, Kind, Ran, Verdict, View};

use super::rig::*;
use crate::support::{SPRAG, recording, repository};

fn call(tool: &str, input: Value) -> Value {
    json!({"type": "call", "id": "1", "tool": tool, "input": input})
}

fn result(failed: bool) -> Value {
    json!({"type": "result", "id": "1", "output": "out", "failed": failed})
}

fn judge(source: &str, events: Vec<Value>) -> Ran<Verdict> {
    let recording = recording(json!({"root": "/repo", "events": events}));
    load(source).judge(View::of_call(recording.clone(), recording.calls() - 1, Arc::default()), None).unwrap()
}

fn rule(body: &str) -> String {
    format!("from sprag import *\n@rule\ndef judge(call, history):\n    {body}")
}

/// The first Python block in the manual that holds this.
fn example(with: &str) -> &'static str {
    let pages = concat!(include_str!("../../docs/python.md"), include_str!("../../docs/shell.md"));
    let blocks = pages.split("```python\n").skip(1);
    blocks.filter_map(|block| block.split("```").next()).find(|block| block.contains(with)).unwrap()
}

#[test]
fn the_examples_in_the_manual_work() {
    let manifest = load(example("force-with-lease")).describe().unwrap().answer.unwrap();
    assert_eq!(
        (manifest.kind, manifest.programs, manifest.workspace),
        (Kind::Rule, vec!["git".into()], false)
    );
    let shell = |command| {
        judge(example("force-with-lease"), vec![call("Bash", json!({ "command": command }))]).answer
    };
    assert_eq!(shell("cd x && sudo git push -fu"), Ok(Verdict::Deny("Use --force-with-lease.".into())));
    assert_eq!(shell("git push --force-with-lease"), Ok(Verdict::Allow));

    let score = |failures: &[bool]| {
        let events: Vec<_> =
            failures.iter().flat_map(|&it| [call("run_tests", json!({})), result(it)]).collect();
        let view = View::of_episode(recording(json!({ "events": events })), &Blocked::default());
        load(example("@checker")).check(view, None).unwrap().answer.unwrap().value.map(|it| it.to_f64())
    };
    assert_eq!([score(&[]), score(&[true, false]), score(&[false, true])], [None, Some(1.0), Some(0.0)]);

    let guest = load_in(&SANDBOX, &package(&[("test_outputs.py", example("test_total"))]));
    let (_, reason) =
        scored(guest.check(episode(""), workspace(&[("report.json", r#"{"total": 208}"#)])).unwrap());
    assert!(include_str!("../../docs/python.md").contains(&reason), "{reason}");
}

#[test]
fn the_history_behaves_as_a_list() {
    let body = "calls, numbers = history.calls('get_*'), [n for n in range(200) if n % 3]
    assert [it.input for it in calls] == numbers == [it.input for it in reversed(calls)][::-1]
    assert [calls[i].input for i in (0, 7, 8, -1, -8, -9)] == [numbers[i] for i in (0, 7, 8, -1, -8, -9)]
    assert len(calls) == 133 and calls[-2:] == list(calls)[-2:] and calls and history.calls('x') == []
    assert (calls[0].tool, calls[0].output, calls[0].succeeded, calls[1].failed) == ('get_x', 'out', True, True)
    assert history.messages == [Message('user', 'é', 200)] and history.messages[-1].role == 'user'
    assert (call.output, call.reads, call.writes, call.opaque) == (None, [], ['src/a'], False)
    return ask(call.writes[0].name)";
    let step = |n: u32| [call(if n.is_multiple_of(3) { "put" } else { "get_x" }, json!(n)), result(n == 2)];
    let last = [json!({"type": "user", "text": "é"}), call("Write", json!({"file_path": "/repo/src/a"}))];
    assert_eq!(
        judge(&rule(body), (0..200).flat_map(step).chain(last).collect()).answer,
        Ok(Verdict::Ask("a".into()))
    );
}

#[test]
fn an_unclear_answer_is_a_fault() {
    for body in ["return True", "return False", "return 'deny'", "return deny"] {
        faults_with(judge(&rule(body), vec![call("a", json!({}))]), &["a rule returns None"]);
    }
    let checker =
        |answer| check(&format!("from sprag import *\n@checker\ndef check(episode): return {answer}"));
    for answer in ["None", "'1'", "allow()", "1.5", "float('nan')", "10**400"] {
        faults_with(checker(answer), &["from 0 to 1"]);
    }
    assert_eq!(scored(checker("Score(0.5, 'half')")), (0.5, "half".into()));
    faults_with(
        load(&format!("{}\n@checker\ndef other(e): pass", rule("pass"))).describe().unwrap(),
        &["a file each"],
    );
}

#[test]
fn a_traceback_holds_only_the_lines_of_the_user() {
    let source =
        format!("{}\nimport json\ndef parse(text):\n    return json.loads(text)", rule("parse('{')"));
    let fault = faults_with(judge(&source, vec![call("a", json!({}))]), &["check.py:7: JSONDecodeError"]);
    let frames: Vec<_> = fault.message.lines().skip(1).map(str::trim).collect();
    let expected = [
        "File \"check.py\", line 4, in judge",
        "parse('{')",
        "File \"check.py\", line 7, in parse",
        "return json.loads(text)",
    ];
    assert_eq!(frames, expected);
}

#[test]
fn the_native_suite_of_the_sdk_passes() {
    let mut pytest = native_python();
    pytest.args(["-m", "pytest", "-p", "no:cacheprovider"]).current_dir(repository("guest-sdk/python"));
    let said = output(pytest.env("SPRAG_BIN", SPRAG));
    assert!(!said.contains("skipped"), "{said}");
}
