//! The Agent Trajectory Interchange Format, which Harbor writes.

use sprag_model::{Hint, Role};

use super::Reader;
use super::content::{arguments, role_of, text_of};
use super::outcome::{flagged, stated};
use crate::ImportError;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;

pub fn fits(record: &Json) -> bool {
    record["schema_version"].str().starts_with("ATIF") && record["steps"].is_array()
}

pub struct Atif;

impl Reader for Atif {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        if !json["steps"].is_array() {
            sink.unknown(json["schema_version"].or(&json["type"]).str(), json);
            return Ok(());
        }
        Ok(trajectory(json, sink.stem, sink)?)
    }
}

/// Hands over a trajectory, and then each of its subagents'.
fn trajectory(json: &Json, parent: &str, sink: &mut Sink) -> Result<(), ImportError> {
    let id = json["trajectory_id"].or(&json["session_id"]).id();
    let name = format!("{parent}/{}", id.unwrap_or_else(|| (sink.summary.episodes + 1).to_string()));
    let mut run = Run::default();
    run.episode.name.clone_from(&name);
    let own = || json["steps"].items().iter().filter(|step| !step["is_copied_context"].is_true());
    // Several working directories are listed in alphabetical order, so only a lone one is surely the first.
    let listed = match json["agent"]["extra"]["cwds"].items() {
        [only] => only,
        _ => &json["agent"]["extra"]["cwd"],
    };
    run.enter(own().find_map(|step| step["extra"]["cwd"].as_str()).unwrap_or(listed.str()));
    own().for_each(|own| step(&mut run, own, sink));
    sink.emit_unless_empty(run)?;
    json["subagent_trajectories"].items().iter().try_for_each(|subagent| trajectory(subagent, &name, sink))
}

fn step(run: &mut Run, step: &Json, sink: &mut Sink) {
    let Some(role) = role_of(step["source"].str()) else { return sink.unknown(step["source"].str(), step) };
    run.enter(step["extra"]["cwd"].str());
    run.time = step["timestamp"].time();
    let text = text_of(&step["message"]);
    let hint = stated(&text)
        .and_then(|said| said.hint())
        .filter(|&hint| role == Role::User && hint == Hint::Interrupted);
    run.say(role, text, hint);
    let calls = step["tool_calls"].items();
    for call in calls {
        run.call(call["tool_call_id"].str(), call["function_name"].str(), arguments(&call["arguments"]));
    }
    let results = step["observation"]["results"].items();
    // Results that name no call answer the last ones: a terminal shows one screen after several commands.
    let unnamed =
        calls[calls.len().saturating_sub(results.len())..].iter().map(Some).chain(std::iter::repeat(None));
    for (result, call) in results.iter().zip(unnamed) {
        let output = text_of(&result["content"]);
        let Some(id) = result["source_call_id"].as_str().or(call.map(|call| call["tool_call_id"].str()))
        else {
            run.say(Role::User, output, None);
            continue;
        };
        let is_error =
            |extra: &Json| ["is_error", "tool_result_is_error"].iter().any(|key| extra[key].is_true());
        let failed = is_error(&result["extra"])
            || (results.len() == 1 && is_error(&step["extra"]))
            || output.ends_with("[error] tool reported failure")
            || output.starts_with("ERROR:\n");
        let outcome = flagged(&output, failed);
        run.result(id, output, outcome);
    }
}
