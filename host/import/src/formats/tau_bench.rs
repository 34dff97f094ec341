//! tau-bench's result files: an array of runs, each with chat messages under `traj`.

use sprag_model::text::nearest;

use super::{Reader, chat};
use crate::ImportError;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;

const KEYS: [&str; 5] = ["task_id", "reward", "info", "traj", "trial"];
const MESSAGE_KEYS: [&str; 6] = ["role", "content", "tool_calls", "tool_call_id", "name", "function_call"];

/// Whether `record` is a run, even with one key misspelt.
pub fn fits(record: &Json) -> bool {
    let present = KEYS.iter().filter(|key| record.has(key)).count();
    (record.has("traj") && present >= 2) || (present >= 4 && check_spelling(record, &KEYS).is_err())
}

pub struct TauBench;

impl Reader for TauBench {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        check_spelling(json, &KEYS)?;
        let needs = |key: &str, kind: &str| ImportError::new(format_args!("a run needs `{key}`, as {kind}"));
        let task = json["task_id"].id().ok_or_else(|| needs("task_id", "a number or a string"))?;
        if !json["traj"].is_array() {
            return Err(needs("traj", "a list of messages").into());
        }
        let mut run = Run::default();
        for message in json["traj"].items() {
            check_spelling(message, &MESSAGE_KEYS)?;
            if !chat::message(&mut run, message) {
                let role = message["role"].str();
                return Err(ImportError::new(format_args!("a message has the unknown role `{role}`")).into());
            }
        }
        if !json["reward"].is_null() && json["reward"].as_f64().is_none() {
            return Err(needs("reward", "a number").into());
        }
        run.episode.label = sink.label(sink.options.scoring.of_rewarded(&json["reward"]));
        let trial = json["trial"].id().unwrap_or_else(|| "0".into());
        run.episode.name = sink.unique(format!("{}/{task}.{trial}", sink.stem));
        run.episode.task = Some(task);
        run.episode.reference = json["info"]["task"].to_value();
        Ok(sink.emit(run.without_orphans()?)?)
    }
}

/// Forks add keys of their own, so only one that looks like a missing key is an error.
fn check_spelling(object: &Json, keys: &[&str]) -> Result<(), ImportError> {
    let mut missing = None;
    for (key, _) in object.fields().filter(|(key, _)| !keys.contains(key)) {
        let missing = missing.get_or_insert_with(|| Vec::from_iter(keys.iter().filter(|it| !object.has(it))));
        if let Some(meant) = nearest(key, missing.iter().filter(|it| it.len().abs_diff(key.len()) <= 1)) {
            return Err(ImportError::new(format_args!("unknown key `{key}`; did you mean `{meant}`?")));
        }
    }
    Ok(())
}
