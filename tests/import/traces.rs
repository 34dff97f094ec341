//! Traces: one conversation is one episode, whatever the order of its spans.

use serde_json::{Value, json};

use super::{episode, import, outline, read};
use crate::support::Project;

const EXPECTED: [&str; 7] = [
    "user: Yes.",
    r#"a pay {"n":1}"#,
    "a failed",
    "assistant: No luck.",
    "user: Yes.",
    r#"b pay {"n":1}"#,
    "b ok",
];

fn span(trace: &str, second: u64, attributes: Value) -> Value {
    let pair = |(key, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        json!({"key": key, "value": {"stringValue": text}})
    };
    let attributes: Vec<_> = attributes.as_object().unwrap().iter().map(pair).collect();
    json!({"traceId": trace, "spanId": second.to_string(), "parentSpanId": "root", "attributes": attributes,
        "startTimeUnixNano": format!("{}000000000", 1_780_000_000 + second)})
}

/// Each span as a request of its own, the last first, and the first of them sent twice.
fn otlp(spans: Vec<Value>) -> Vec<Value> {
    let request = |span: &Value| json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]});
    spans.iter().rev().chain(spans.first()).map(request).collect()
}

#[test]
fn genai_spans_of_two_traces_make_one_conversation() {
    let said = |role, text| json!({"role": role, "parts": [{"type": "text", "content": text}]});
    let call = |id| json!({"role": "assistant", "parts": [{"type": "tool_call", "id": id, "name": "pay", "arguments": {"n": 1}}]});
    let told =
        json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": "declined"}]});
    let history = [
        said("user", "Yes."),
        call("a"),
        told,
        said("assistant", "No luck."),
        said("user", "Yes."),
        call("b"),
    ];
    let chat = |trace, second, sent: usize| {
        let (sent, received) = (&history[..sent], &history[sent..=sent]);
        span(
            trace,
            second,
            json!({"gen_ai.conversation.id": "c", "gen_ai.input.messages": sent, "gen_ai.output.messages": received}),
        )
    };
    let tool = |trace, second| {
        span(trace, second, json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay"}))
    };
    let mut failed = tool("t1", 2);
    failed["status"] = json!({"code": 2});
    let mut wrapper = chat("t1", 0, 1);
    (wrapper["spanId"], wrapper["parentSpanId"]) = ("root".into(), "".into());
    let spans = vec![chat("t1", 1, 1), wrapper, failed, chat("t1", 3, 3), chat("t2", 4, 5), tool("t2", 5)];
    let requests = otlp(spans);
    assert_eq!(read(&requests), EXPECTED);

    let project = Project::new();
    for (number, request) in requests.iter().enumerate() {
        project.write(&format!("all/{number}.json"), request.to_string());
    }
    let summary = project.json(&["import", "all"], 0);
    assert_eq!([&summary["added"], &summary["skipped"]], [&json!(1), &json!([])]);
    assert_eq!(outline(&episode(&project, "otlp/c")), EXPECTED);
}

#[test]
fn openinference_spans_need_not_repeat_their_history() {
    let chat = |trace, second, id| {
        let call = "llm.output_messages.0.message.tool_calls.0.tool_call";
        span(
            trace,
            second,
            json!({"session.id": "c", "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.content": "Yes.", format!("{call}.id"): id,
            format!("{call}.function.name"): "pay", format!("{call}.function.arguments"): {"n": 1}}),
        )
    };
    let tool = |trace, second, output| {
        span(
            trace,
            second,
            json!({"openinference.span.kind": "TOOL", "tool.name": "pay", "output.value": output}),
        )
    };
    let reply = span("t1", 3, json!({"llm.output_messages.0.message.content": "No luck."}));
    let spans = vec![
        chat("t1", 1, "a"),
        tool("t1", 2, "Error: declined"),
        reply,
        chat("t2", 4, "b"),
        tool("t2", 5, "paid"),
    ];
    assert_eq!(read(&otlp(spans)), EXPECTED);
}

#[test]
fn langsmith_joins_the_halves_of_a_run() {
    let human = json!({"lc": 1, "id": ["langchain", "HumanMessage"], "kwargs": {"content": "Yes."}});
    let reply =
        json!({"type": "ai", "content": "", "tool_calls": [{"id": "a", "name": "pay", "args": {"n": 1}}]});
    let events = read(&[
        json!({"id": "2", "trace_id": "t", "parent_run_id": "t", "run_type": "tool", "name": "pay", "error": "declined",
            "inputs": {"input": "{'n': 1}"}, "start_time": "2026-01-01T00:00:02"}),
        json!({"id": "1", "outputs": {"generations": [[{"type": "ChatGeneration", "text": "", "message": reply}]]}}),
        json!({"id": "1", "trace_id": "t", "parent_run_id": "t", "run_type": "llm", "inputs": {"messages": [[human]]},
            "start_time": "2026-01-01T00:00:01"}),
    ]);
    assert_eq!(events, EXPECTED[..3]);
}

#[test]
fn a_score_is_a_label_only_where_it_is_clear_which_values_are_good() {
    let cases: [(Value, &[&str], Value); 7] = [
        (json!({"correctness": 0, "latency": 3}), &[], "fail".into()),
        (json!({"toxicity": 0}), &[], Value::Null),
        (json!({"toxicity": 0}), &["--lower-is-better"], "pass".into()),
        (json!({"correctness": 0.8}), &[], Value::Null),
        (json!({"correctness": 0.8}), &["--threshold", "0.8"], "pass".into()),
        (json!({"correctness": 1, "helpfulness": 0}), &[], Value::Null),
        (json!({"correctness": 1, "tone": 0.2}), &["--score", "tone", "--threshold", "0.5"], "fail".into()),
    ];
    for (scores, options, label) in cases {
        let listed =
            scores.as_object().unwrap().iter().map(|(name, value)| json!({"name": name, "value": value}));
        let trace = json!({"id": "t", "input": "Go.", "output": "Done.", "observations": [], "scores": Vec::from_iter(listed)});
        let project = Project::new();
        let summary = import(&project, "trace.json", &[trace], options);
        assert_eq!(summary["lost_labels"], u64::from(label.is_null()), "{scores} {options:?}");
        assert_eq!(episode(&project, "langfuse/t")["label"], label, "{scores} {options:?}");
    }
}

#[test]
fn messages_may_come_as_log_records_and_spans_may_share_a_millisecond() {
    let record = |event, key, text| {
        let body = json!({"kvlistValue": {"values": [{"key": key, "value": {"stringValue": text}}]}});
        json!({"traceId": "t", "spanId": "1", "eventName": event, "body": body})
    };
    let call = r#"{"tool_calls": [{"id": "a", "function": {"name": "pay", "arguments": {"n": 1}}}]}"#;
    let records =
        [record("gen_ai.user.message", "content", "Yes."), record("gen_ai.choice", "message", call)];
    let mut tool = span("t", 2, json!({"gen_ai.tool.name": "pay", "error.type": "declined"}));
    tool["startTimeUnixNano"] = "1780000001000000500".into();
    let logs = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]});
    assert_eq!(read(&[vec![logs], otlp(vec![span("t", 1, json!({})), tool])].concat()), EXPECTED[..3]);
}
