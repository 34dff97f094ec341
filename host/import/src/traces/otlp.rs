//! OpenTelemetry's spans and log records in OTLP JSON.
//!
//! Their attributes may follow the GenAI conventions, in the present form or the earlier ones with numbered
//! keys or events; OpenInference; or those of the Vercel AI SDK, Google's ADK or Langfuse.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::attributes::{attributes, instructions, message, numbered, plain};
use super::{Span, ToolRun, Traces, Work, nanos, tool_output};
use crate::ImportError;
use crate::formats::content::arguments;
use crate::formats::{Format, Reader};
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::scores::word_of;
use crate::sink::Sink;

/// Grafana Tempo says `batches`.
const RESOURCES: &[&str] = &["resourceSpans", "resource_spans", "batches"];
const SCOPES: &[&str] = &["scopeSpans", "scope_spans", "instrumentationLibrarySpans"];

const LOGS: &[&str] = &["resourceLogs", "resource_logs"];
const TRACE: &[&str] = &["traceId", "trace_id"];
const SPAN: &[&str] = &["spanId", "span_id"];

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
        || record.any(LOGS).is_array()
}

fn resources<'a>(record: &'a Json<'a>) -> &'a [Json<'a>] {
    record.any(&["trace", "result"]).or(record).any(RESOURCES).items()
}

#[derive(Default)]
pub struct Otlp(Traces);

impl Reader for Otlp {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        if resources(json).is_empty() && !json.has("resourceMetrics") && json.any(LOGS).is_null() {
            sink.unknown(json.fields().next().map_or("", |(key, _)| key), json);
        }
        let scopes =
            json.any(LOGS).items().iter().flat_map(|logs| logs.any(&["scopeLogs", "scope_logs"]).items());
        scopes
            .flat_map(|scope| scope.any(&["logRecords", "log_records"]).items())
            .for_each(|record| self.log(record));
        let scopes = resources(json).iter().flat_map(|resource| resource.any(SCOPES).items());
        Ok(scopes.flat_map(|scope| scope["spans"].items()).try_for_each(|span| self.span(span))?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        std::mem::take(&mut self.0).finish(Format::Otlp, sink)
    }
}

impl Otlp {
    /// The GenAI conventions let messages and scores travel as log records, apart from their spans.
    fn log(&mut self, record: &Json) {
        let (trace, mut fields) = (record.any(TRACE).str(), attributes(&record["attributes"]));
        let named = ["event.name", "otel.event.name"].iter().find_map(|key| fields.get(*key)?.as_str());
        let name = record.any(&["eventName", "event_name"]).as_str().or(named).unwrap_or_default().to_owned();
        if let Value::Object(body) = plain(&record["body"]) {
            fields.extend(body);
        }
        let Some(name) = name.strip_prefix("gen_ai.") else { return };
        // Google's ADK writes this where it is told to record no content.
        if fields.get("content").is_some_and(|content| content == "<elided>") {
            return;
        }
        if let Some(conversation) = fields.get(CONVERSATION[0]).and_then(Value::as_str) {
            self.0.trace(trace).conversation.get_or_insert_with(|| conversation.into());
        }
        let fields = match (name, name.strip_suffix(".message")) {
            ("evaluation.result", _) => return self.0.trace(trace).scores.extend(score(&fields)),
            ("choice", _) => json!({ RECEIVED[0]: [message("assistant", fields)] }),
            (_, Some(role)) => json!({ SENT[0]: [message(role, fields)] }),
            _ => {
                let system = fields.remove("gen_ai.system_instructions").map(instructions);
                fields.extend(system.map(|system| ("system".to_owned(), json!({ "system": system }))));
                fields.into()
            }
        };
        let Ok(fields) = Json::deserialize(&fields) else { return };
        let Some(exchange) = self.0.exchange(&[&fields["system"], fields.any(SENT)], fields.any(RECEIVED))
        else {
            return;
        };
        let time = Some(&record["timeUnixNano"])
            .filter(|time| time.is_set())
            .unwrap_or(&record["observedTimeUnixNano"]);
        let (parent, work) = (record.any(SPAN).str().into(), Work::Model(exchange));
        self.0.log(trace, Span { parent, start: time.time(), nanos: nanos(time), work, ..Span::default() });
    }

    fn span(&mut self, span: &Json) -> Result<(), ImportError> {
        let (trace, parent) = (span.any(TRACE).str(), span.any(&["parentSpanId", "parent_span_id"]).str());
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
        // Google's ADK adds a span for calls that ran side by side, beside the span of each.
        let work = if attributes.any(TOOL_NAME).str().starts_with("(merged") {
            Work::Other
        } else if is_tool || kind == "tool" || operation == "execute_tool" {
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
        let id = span.any(SPAN).str().into();
        let start = span.any(&["startTimeUnixNano", "start_time_unix_nano"]);
        let (start, nanos) = (start.time(), nanos(start));
        let end = span.any(&["endTimeUnixNano", "end_time_unix_nano"]).time();
        self.0.add(
            trace,
            attributes.any(CONVERSATION).id(),
            Span { id, parent: parent.into(), start, nanos, end, work },
        )
    }
}

fn score(fields: &Map<String, Value>) -> Option<(String, String)> {
    let fields = Json::deserialize(fields).ok()?;
    let value = fields.any(&["gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label"]);
    Some((fields["gen_ai.evaluation.name"].id()?, word_of(value)))
}
