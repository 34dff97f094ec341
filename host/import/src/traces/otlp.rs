//! OpenTelemetry's spans in OTLP JSON.
//!
//! Their attributes may follow the GenAI conventions, in the present form or the earlier ones with numbered
//! keys or events; OpenInference; or those of the Vercel AI SDK, Google's ADK or Langfuse.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Span, ToolRun, Traces, Work, tool_output};
use crate::ImportError;
use crate::formats::Reader;
use crate::formats::content::arguments;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::scores::word_of;
use crate::sink::Sink;

/// Grafana Tempo says `batches`.
const RESOURCES: &[&str] = &["resourceSpans", "resource_spans", "batches"];
const SCOPES: &[&str] = &["scopeSpans", "scope_spans", "instrumentationLibrarySpans"];

const CONVERSATION: &[&str] = &[
    "gen_ai.conversation.id",
    "session.id",
    "langfuse.session.id",
    "ai.telemetry.metadata.sessionId",
    "traceloop.association.properties.session_id",
];
const SENT: &[&str] =
    &["gen_ai.input.messages", "ai.prompt.messages", "gen_ai.prompt", "gcp.vertex.agent.llm_request"];
const RECEIVED: &[&str] = &["gen_ai.output.messages", "gen_ai.completion", "gcp.vertex.agent.llm_response"];
/// What a span of any kind was given, and gave back.
const INPUT: &[&str] = &["input.value", "langfuse.observation.input", "traceloop.entity.input"];
const OUTPUT: &[&str] = &["output.value", "langfuse.observation.output", "traceloop.entity.output"];
const KIND: &[&str] = &["openinference.span.kind", "langfuse.observation.type", "traceloop.span.kind"];
const TOOL_NAME: &[&str] = &["gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"];
const TOOL_CALL: &[&str] = &["gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id"];
const TOOL_INPUT: &[&str] = &[
    "gen_ai.tool.call.arguments",
    "ai.toolCall.args",
    "ai.toolCall.input",
    "gcp.vertex.agent.tool_call_args",
    "tool_arguments",
    "gen_ai.tool.args",
];
const TOOL_OUTPUT: &[&str] = &[
    "gen_ai.tool.call.result",
    "ai.toolCall.result",
    "ai.toolCall.output",
    "gcp.vertex.agent.tool_response",
    "tool_response",
];

pub fn fits(record: &Json) -> bool {
    resources(record).first().is_some_and(|resource| resource.any(SCOPES).is_array())
}

fn resources<'a>(record: &'a Json<'a>) -> &'a [Json<'a>] {
    record.any(&["trace", "result"]).or(record).any(RESOURCES).items()
}

#[derive(Default)]
pub struct Otlp(Traces);

impl Reader for Otlp {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        if resources(json).is_empty() && !json.has("resourceMetrics") {
            sink.unknown(json.fields().next().map_or("", |(key, _)| key), json);
        }
        let scopes = resources(json).iter().flat_map(|resource| resource.any(SCOPES).items());
        Ok(scopes.flat_map(|scope| scope["spans"].items()).try_for_each(|span| self.span(span))?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        std::mem::take(&mut self.0).finish(sink)
    }
}

impl Otlp {
    fn span(&mut self, span: &Json) -> Result<(), ImportError> {
        let (trace, parent) =
            (span.any(&["traceId", "trace_id"]).str(), span.any(&["parentSpanId", "parent_span_id"]).str());
        let mut attributes = attributes(&span["attributes"]);
        let (mut sent, mut received) = (Vec::new(), Vec::new());
        for event in span["events"].items() {
            let mut fields = self::attributes(&event["attributes"]);
            match event["name"].str().strip_prefix("gen_ai.").unwrap_or_default() {
                "evaluation.result" => self.0.trace(trace).scores.extend(score(&fields)),
                "choice" => received.push(message("assistant", fields)),
                name if let Some(role) = name.strip_suffix(".message") => sent.push(message(role, fields)),
                "" => {}
                _ => attributes.append(&mut fields),
            }
        }
        sent.extend(
            ["llm.input_messages.", "gen_ai.prompt."]
                .iter()
                .flat_map(|prefix| numbered(&attributes, prefix, "user")),
        );
        received.extend(
            ["llm.output_messages.", "gen_ai.completion."]
                .iter()
                .flat_map(|prefix| numbered(&attributes, prefix, "assistant")),
        );
        let field = |key| attributes.get(key).cloned().unwrap_or_default();
        if attributes.contains_key("ai.prompt.messages") {
            received.push(
                json!({"content": field("ai.response.text"), "toolCalls": field("ai.response.toolCalls")}),
            );
        }
        let listed = |messages: Vec<Value>| if messages.is_empty() { Value::Null } else { messages.into() };
        let all = json!({"sent": listed(sent), "received": listed(received), "system": {"system": instructions(field("gen_ai.system_instructions"))}});
        let (Ok(all), Ok(attributes)) = (Json::deserialize(&all), Json::deserialize(&attributes)) else {
            return Ok(());
        };

        let kind = attributes.any(KIND).str().to_lowercase();
        let (input, output) = (attributes.any(INPUT), attributes.any(OUTPUT));
        let (sent, received) =
            (attributes.any(SENT).or(&all["sent"]), attributes.any(RECEIVED).or(&all["received"]));
        let operation = attributes["gen_ai.operation.name"].str();
        let is_tool = operation.is_empty() && attributes.any(&TOOL_NAME[..3]).is_set() && sent.is_null();
        let work = if is_tool || kind == "tool" || operation == "execute_tool" {
            let (answered, output, failed) = tool_output(attributes.any(TOOL_OUTPUT).or(output).or(received));
            let status = &span["status"];
            let has_error = status["code"].as_f64() == Some(2.0) || status["code"].str().ends_with("ERROR");
            let name = span["name"].str().trim_start_matches("execute_tool ");
            Work::Tool(ToolRun {
                call: attributes.any(TOOL_CALL).id().or(answered).unwrap_or_default(),
                tool: attributes.any(TOOL_NAME).id().unwrap_or_else(|| name.into()),
                input: arguments(
                    attributes
                        .any(TOOL_INPUT)
                        .or(input)
                        .or(&sent.items().first().unwrap_or(&Json::Null)["content"]),
                ),
                output: output.or(status["message"].id()),
                failed: failed || has_error || attributes.has("error.type"),
            })
        } else if !sent.is_null() || !received.is_null() || matches!(&*kind, "llm" | "generation") {
            let system =
                Some(&all["system"]).filter(|system| !system["system"].is_null()).unwrap_or(&Json::Null);
            self.0.exchange(&[system, sent.or(input)], received.or(output)).map_or(Work::Other, Work::Model)
        } else if parent.is_empty() {
            self.0.exchange(&[input], output).map_or(Work::Other, Work::Request)
        } else {
            Work::Other
        };
        let id = span.any(&["spanId", "span_id"]).str().into();
        let start = span.any(&["startTimeUnixNano", "start_time_unix_nano"]).time();
        let end = span.any(&["endTimeUnixNano", "end_time_unix_nano"]).time();
        self.0.add(
            trace,
            attributes.any(CONVERSATION).id(),
            Span { id, parent: parent.into(), start, end, work },
        )
    }
}

/// A list of keys and typed values, as an object.
fn attributes(list: &Json) -> Map<String, Value> {
    list.items().iter().map(|pair| (pair["key"].str().into(), plain(&pair["value"]))).collect()
}

fn plain(value: &Json) -> Value {
    match value.fields().next() {
        Some(("arrayValue" | "array_value", list)) => list["values"].items().iter().map(plain).collect(),
        Some(("kvlistValue" | "kvlist_value", list)) => attributes(&list["values"]).into(),
        Some(("intValue" | "int_value", Json::Text(digits))) => digits.parse::<i64>().ok().into(),
        Some((_, value)) => value.to_value(),
        None => value.to_value(),
    }
}

/// The list or object that a string holds as JSON, or else the value itself.
fn unquoted(value: Value) -> Value {
    let inner = value
        .as_str()
        .filter(|text| text.starts_with(['[', '{']))
        .and_then(|text| serde_json::from_str(text).ok());
    inner.unwrap_or(value)
}

fn instructions(value: Value) -> Value {
    Some(unquoted(value.clone())).filter(Value::is_array).unwrap_or(value)
}

fn score(fields: &Map<String, Value>) -> Option<(String, String)> {
    let fields = Json::deserialize(fields).ok()?;
    let value = fields.any(&["gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label"]);
    Some((fields["gen_ai.evaluation.name"].id()?, word_of(value)))
}

/// A message from the fields of an event or of numbered keys. Its parts and calls may be JSON in a string.
fn message(role: &str, mut fields: Map<String, Value>) -> Value {
    match fields.remove("message").map(|message| (unquoted(message.clone()), message)) {
        Some((Value::Object(inner), _)) => fields.extend(inner),
        Some((_, content)) => _ = fields.insert("content".into(), content),
        None => {}
    }
    let content = fields.remove("content").unwrap_or_default();
    let is_part =
        |part: &Value| ["type", "text", "toolUse", "toolResult"].iter().any(|key| part.get(key).is_some());
    let parts = Some(unquoted(content.clone()))
        .filter(|parts| parts.as_array().is_some_and(|parts| !parts.is_empty() && parts.iter().all(is_part)));
    fields.insert("content".into(), parts.unwrap_or(content));
    fields.entry("role").or_insert(role.into());
    fields.into()
}

/// The messages in keys such as `llm.input_messages.0.message.tool_calls.1.tool_call.function.name`.
fn numbered(attributes: &Map<String, Value>, prefix: &str, role: &str) -> Vec<Value> {
    let paths = attributes.iter().filter_map(|(key, value)| {
        let names = key.strip_prefix(prefix)?.splitn(10, '.');
        let path = names.filter(|name| !matches!(*name, "message" | "tool_call" | "message_content"));
        Some((path.map(|name| if name == "contents" { "content" } else { name }).collect(), value))
    });
    let Value::Array(messages) = nested(paths.collect()) else { return Vec::new() };
    messages
        .into_iter()
        .filter_map(|it| if let Value::Object(fields) = it { Some(message(role, fields)) } else { None })
        .collect()
}

/// The tree that has each value at its path. A level that has numbers for names is a list.
fn nested(mut leaves: Vec<(Vec<&str>, &Value)>) -> Value {
    if leaves.iter().all(|(path, _)| path.is_empty()) {
        return leaves.pop().map_or(Value::Null, |(_, value)| value.clone());
    }
    let mut branches = BTreeMap::<_, Vec<_>>::new();
    for (path, value) in leaves {
        if let [name, rest @ ..] = &path[..] {
            branches.entry((name.parse::<u64>().ok(), *name)).or_default().push((rest.to_vec(), value));
        }
    }
    match branches.keys().any(|(number, _)| number.is_some()) {
        true => branches
            .into_iter()
            .filter(|((number, _), _)| number.is_some())
            .map(|(_, it)| nested(it))
            .collect(),
        false => branches.into_iter().map(|((_, name), leaves)| (name, nested(leaves))).collect(),
    }
}
