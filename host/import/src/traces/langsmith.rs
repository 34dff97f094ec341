//! LangSmith's runs, as its SDK and API give them. A run may come as two records, `post` and `patch`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Span, ToolRun, Traces, Work, nanos, tool_output};
use crate::ImportError;
use crate::formats::content::arguments;
use crate::formats::{Format, Reader};
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::scores::named;
use crate::sink::Sink;

/// The keys under which several runs may lie.
const LISTS: [&str; 4] = ["runs", "post", "patch", "child_runs"];

pub fn fits(record: &Json) -> bool {
    let is_run = |run: &Json| run.has("run_type") && (run.has("inputs") || run.has("trace_id"));
    is_run(record) || LISTS.iter().any(|key| record[key].items().first().is_some_and(is_run))
}

#[derive(Default)]
pub struct Langsmith {
    traces: Traces,
    /// By id, the runs of which one record has come and the other has not.
    halves: BTreeMap<String, Map<String, Value>>,
}

impl Langsmith {
    /// `trace` is that of the run within which this one stands.
    fn read(&mut self, json: &Json, trace: Option<&str>, sink: &mut Sink) -> Result<(), ImportError> {
        let id = json.any(&["id", "run_id"]).as_str();
        let is_whole =
            |run: &Json| run["run_type"].is_set() && run.any(&["end_time", "outputs", "error"]).is_set();
        match id {
            Some(id) if !self.halves.contains_key(id) && is_whole(json) => self.run(json, trace)?,
            Some(id) => {
                let given = json.fields().filter(|(_, value)| !value.is_null());
                let mut run = self.halves.remove(id).unwrap_or_default();
                run.extend(given.map(|(key, value)| (key.into(), value.to_value())));
                match Json::deserialize(&run) {
                    Ok(joined) if is_whole(&joined) => self.run(&joined, trace)?,
                    _ => _ = self.halves.insert(id.into(), run.clone()),
                }
            }
            None if LISTS.iter().any(|key| json.has(key)) => {}
            None => sink.unknown(json["run_type"].str(), json),
        }
        let trace = json["trace_id"].as_str().or(trace).or(id);
        LISTS.iter().flat_map(|key| json[key].items()).try_for_each(|inner| self.read(inner, trace, sink))
    }

    fn run(&mut self, json: &Json, trace: Option<&str>) -> Result<(), ImportError> {
        let (id, parent) = (json.any(&["id", "run_id"]).str(), json["parent_run_id"].str());
        let trace =
            json["trace_id"].as_str().or(trace).unwrap_or(if parent.is_empty() { id } else { parent });
        let (inputs, outputs) = (&json["inputs"], &json["outputs"]);
        let work = match json["run_type"].str() {
            "llm" => self.traces.exchange(&[inputs], outputs).map_or(Work::Other, Work::Model),
            "tool" => {
                let (answered, output, failed) = tool_output(outputs["output"].or(outputs));
                // LangChain puts a tool's arguments under `input`, as a string.
                let is_wrapped = inputs.fields().count() == 1 && inputs["input"].str().starts_with('{');
                Work::Tool(ToolRun {
                    call: json["extra"]["tool_call_id"].id().or(answered).unwrap_or_default(),
                    tool: json["name"].str().into(),
                    input: arguments(if is_wrapped { &inputs["input"] } else { inputs }),
                    output: json["error"].id().or(output),
                    failed: failed || json["error"].is_set(),
                })
            }
            _ if parent.is_empty() => {
                self.traces.exchange(&[inputs], outputs).map_or(Work::Other, Work::Request)
            }
            _ => Work::Other,
        };
        let metadata = json["extra"]["metadata"].or(&json["metadata"]);
        let thread = metadata.any(&["thread_id", "session_id", "conversation_id"]).id();
        let (start, end) = (json["start_time"].utc_time(), json["end_time"].utc_time());
        self.traces.trace(trace).scores.extend(named(&json["feedback_stats"]));
        self.traces.add(
            trace,
            thread,
            Span {
                id: id.into(),
                parent: parent.into(),
                start,
                nanos: nanos(&json["start_time"]),
                end,
                work,
            },
        )
    }
}

impl Reader for Langsmith {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        Ok(self.read(json, None, sink)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        for run in std::mem::take(&mut self.halves).values() {
            Json::deserialize(run).map_or(Ok(()), |run| self.run(&run, None))?;
        }
        std::mem::take(&mut self.traces).finish(Format::Langsmith, sink)
    }
}
