//! opencode's sessions, as `opencode export` writes them and `opencode run --format json` prints them.

use sprag_hosts::{Host, Outcome, opencode};
use sprag_model::Role;

use super::Reader;
use super::content::{part_text, role_of, text_of};
use super::unread::calls_within;
use crate::ImportError;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;

pub fn fits(record: &Json) -> bool {
    is_export(record) || (record.has("sessionID") && record["part"].is_object())
}

fn is_export(record: &Json) -> bool {
    let is_message = |message: &Json| message["info"].has("role") && message.has("parts");
    record["info"].has("id") && record["messages"].items().first().is_some_and(is_message)
}

#[derive(Default)]
pub struct Opencode {
    /// The session that is being printed.
    run: Run,
}

impl Reader for Opencode {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        if json["messages"].is_array() {
            let info = &json["info"];
            let mut run = begin(info["id"].str(), info["parentID"].as_str(), info["directory"].str());
            for each in json["messages"].items() {
                message(&mut run, &each["info"], each["parts"].items());
            }
            return Ok(sink.emit_unless_empty(run)?);
        }
        let Some(session) = json["sessionID"].as_str() else {
            sink.unknown(json["type"].str(), json);
            return Ok(());
        };
        if self.run.episode.name != Host::Opencode.episode_name(session, None) {
            self.finish(sink)?;
            self.run = begin(session, None, "");
        }
        self.run.time = json["timestamp"].time();
        part(&mut self.run, Role::Assistant, &json["part"]);
        Ok(sink.check(&mut self.run)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        sink.emit_unless_empty(std::mem::take(&mut self.run))
    }
}

pub fn begin(session: &str, parent: Option<&str>, folder: &str) -> Run {
    let mut run = Run::default();
    run.episode.name = Host::Opencode.episode_name(parent.unwrap_or(session), parent.and(Some(session)));
    run.enter(folder);
    run
}

pub fn message(run: &mut Run, info: &Json, parts: &[Json]) {
    // The summary that replaces a long history is no reply to the user.
    let role = role_of(info["role"].str()).filter(|_| !info["summary"].is_true()).unwrap_or(Role::System);
    run.enter(info["path"]["cwd"].str());
    for each in parts {
        run.time = info["time"]["created"].time();
        part(run, role, each);
    }
    if info["error"]["name"].str() == "MessageAbortedError" {
        run.interrupt();
    }
}

fn part(run: &mut Run, role: Role, part: &Json) {
    let state = &part["state"];
    run.time = state["time"].or(&part["time"])["start"].time().or(run.time);
    match (part["type"].str(), state["status"].str()) {
        // The arguments are still arriving.
        ("tool", "pending") => {}
        ("tool", status) => {
            let (id, tool) = (part["callID"].str(), part["tool"].str());
            run.call(id, tool, state["input"].to_value());
            run.time = state["time"]["end"].time().or(run.time);
            let output = text_of(state.any(&["output", "error"]));
            let outcome = match status {
                "completed" => opencode::outcome(
                    tool,
                    &output,
                    state["metadata"]["exit"].as_f64().map(|code| code as i64),
                ),
                "error" => Outcome::of_error(&output),
                _ => Outcome::Running,
            };
            run.result(id, output, outcome);
        }
        ("text" | "file", _) => {
            let role = if part["synthetic"].is_true() { Role::System } else { role };
            run.say(role, part_text(part).unwrap_or_default().into(), None)
        }
        _ => run.unread_calls += calls_within(part),
    }
}
