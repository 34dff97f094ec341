//! Langfuse's traces, observations and scores: downloaded from a trace's page, fetched from the API, or
//! exported in bulk, where keys are in snake case.

use super::{Span, ToolRun, Traces, Work, nanos, tool_output};
use crate::formats::content::arguments;
use crate::formats::{Format, Reader};
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::scores::{listed, named};
use crate::sink::Sink;
use crate::{ImportError, Reason};

const TRACE: &[&str] = &["traceId", "trace_id"];
const SESSION: &[&str] = &["sessionId", "session_id"];
const START: &[&str] = &["startTime", "start_time", "timestamp"];
const KINDS: &[&str] = &[
    "AGENT",
    "CHAIN",
    "EMBEDDING",
    "EVALUATOR",
    "EVENT",
    "GENERATION",
    "GUARDRAIL",
    "RETRIEVER",
    "SPAN",
    "TOOL",
];

pub fn fits(record: &Json) -> bool {
    is_trace(record)
        || is_observation(record)
        || is_score(record)
        || record["data"].items().first().is_some_and(fits)
}

fn is_trace(record: &Json) -> bool {
    let is_own = record.has("htmlPath") || (record.has("bookmarked") && record.has("input"));
    record["trace"].or(record).has("id")
        && (record["observations"].is_array() || is_own || record["trace"]["observations"].is_array())
}

fn is_observation(record: &Json) -> bool {
    record.any(TRACE).is_set() && KINDS.contains(&record["type"].str())
}

fn is_score(record: &Json) -> bool {
    record.any(&["dataType", "data_type"]).is_set() && record.has("name") && record.any(TRACE).is_set()
}

#[derive(Default)]
pub struct Langfuse(Traces);

impl Langfuse {
    fn read(&mut self, json: &Json, sink: &mut Sink) -> Result<(), ImportError> {
        if is_observation(json) {
            self.observation(json.any(TRACE).str(), json)?;
        } else if is_score(json) {
            self.0.trace(json.any(TRACE).str()).scores.extend(listed(json));
        } else if is_trace(json) {
            let trace = json["trace"].or(json);
            let id = trace["id"].id().unwrap_or_default();
            let work =
                self.0.exchange(&[&trace["input"]], &trace["output"]).map_or(Work::Other, Work::Request);
            let start = trace.any(START).utc_time();
            self.0.add(
                &id,
                trace.any(SESSION).id(),
                Span { id: format!("trace {id}"), start, work, ..Span::default() },
            )?;
            self.0.trace(&id).scores.extend(named(trace["scores"].or(&json["scores"])));
            self.0.trace(&id).former_name = Some(format!("{}/{id}", sink.stem));
            for observation in json["observations"].or(&trace["observations"]).items() {
                match observation.is_object() {
                    true => self.observation(&id, observation)?,
                    false => sink
                        .skip(Reason::Unreadable("an observation of which only the id was exported".into())),
                }
            }
        } else if json["data"].is_array() {
            json["data"].items().iter().try_for_each(|each| self.read(each, sink))?;
        } else {
            sink.unknown(json["type"].str(), json);
        }
        Ok(())
    }

    fn observation(&mut self, trace: &str, json: &Json) -> Result<(), ImportError> {
        let (kind, input, output) = (json["type"].str(), &json["input"], &json["output"]);
        let parent = json.any(&["parentObservationId", "parent_observation_id"]).str();
        let (call, tool) = json["metadata"].unquoted(&mut |metadata| {
            let attributes = metadata["attributes"].or(metadata);
            let call = attributes.any(&["ai.toolCall.id", "gen_ai.tool.call.id", "tool_call_id"]).id();
            (call, attributes.any(&["ai.toolCall.name", "gen_ai.tool.name", "tool.name"]).id())
        });
        let work = match kind {
            _ if kind == "TOOL" || (kind == "SPAN" && tool.is_some()) => {
                let (answered, output, failed) = tool_output(output);
                Work::Tool(ToolRun {
                    call: call.or(answered).unwrap_or_default(),
                    tool: tool.unwrap_or_else(|| json["name"].str().into()),
                    input: arguments(input),
                    output: output.or(json.any(&["statusMessage", "status_message"]).id()),
                    failed: failed || json["level"].str() == "ERROR",
                })
            }
            "GENERATION" => self.0.exchange(&[input], output).map_or(Work::Other, Work::Model),
            _ if parent.is_empty() => self.0.exchange(&[input], output).map_or(Work::Other, Work::Request),
            _ => Work::Other,
        };
        let (start, end) = (json.any(START).utc_time(), json.any(&["endTime", "end_time"]).utc_time());
        let span = Span {
            id: json["id"].str().into(),
            parent: parent.into(),
            start,
            nanos: nanos(json.any(START)),
            end,
            work,
        };
        self.0.add(trace, json.any(SESSION).id(), span)
    }
}

impl Reader for Langfuse {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        Ok(self.read(json, sink)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        std::mem::take(&mut self.0).finish(Format::Langfuse, sink)
    }
}
