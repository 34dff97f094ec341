//! tau2-bench's results: one document with `tasks` and `simulations`, or a simulation alone.

use std::collections::HashMap;
use std::slice;

use serde_json::Value;
use sprag_model::Role;

use super::content::text_of;
use super::{Reader, chat};
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;

pub fn fits(record: &Json) -> bool {
    (record["simulations"].is_array() && record.has("tasks"))
        || ["task_id", "messages", "termination_reason"].iter().all(|key| record.has(key))
}

#[derive(Default)]
pub struct Tau2 {
    domain: Option<String>,
    /// The agent's system prompt holds it, and a simulation's messages lack that prompt.
    policy: String,
    tasks: HashMap<String, Value>,
}

impl Reader for Tau2 {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        if json.has("simulations") {
            self.domain = json["info"]["environment_info"]["domain_name"].as_str().map(str::to_owned);
            self.policy = json["info"]["environment_info"]["policy"].str().into();
            let tasks = json["tasks"].items().iter();
            self.tasks = tasks.filter_map(|task| Some((task["id"].id()?, task.to_value()))).collect();
        }
        for simulation in json.get("simulations").map_or(slice::from_ref(json), Json::items) {
            let (Some(task), true) = (simulation["task_id"].id(), simulation["messages"].is_array()) else {
                sink.unknown("simulation without messages", simulation);
                continue;
            };
            let mut run = Run::default();
            run.say(Role::System, simulation["policy"].as_str().unwrap_or(&self.policy).into(), None);
            simulation["messages"].items().iter().for_each(|each| message(&mut run, each, sink));
            let trial = simulation["trial"].id().unwrap_or_else(|| "0".into());
            run.episode.name = sink.unique(format!("{}/{task}.{trial}", sink.stem));
            run.episode.label =
                sink.label(sink.options.scoring.of_rewarded(&simulation["reward_info"]["reward"]));
            run.episode.reference = self.tasks.get(&task).cloned().unwrap_or_default();
            run.episode.task =
                Some(self.domain.as_ref().map(|domain| format!("{domain}/{task}")).unwrap_or(task));
            sink.emit(run)?;
        }
        Ok(())
    }
}

/// The simulated user has tools too. The agent sees neither those calls nor their results.
fn message(run: &mut Run, json: &Json, sink: &mut Sink) {
    if let Some(several) = json.get("tool_messages") {
        several.items().iter().for_each(|each| message(run, each, sink));
    } else if json["role"].str() == "user" {
        run.say(Role::User, text_of(&json["content"]), None);
    } else if json["requestor"].str() != "user" && !chat::message(run, json) {
        sink.unknown(json["role"].str(), json);
    }
}
