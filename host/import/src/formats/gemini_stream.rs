//! What `gemini --output-format stream-json` prints.

use std::collections::HashMap;

use sprag_hosts::{Host, gemini};
use sprag_model::{Event, Role};

use super::content::{role_of, text_of};
use super::{Format, Reader};
use crate::ImportError;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;

pub fn fits(record: &Json) -> bool {
    let kind = record["type"].str();
    (kind == "init" && record.has("session_id")) || (kind == "tool_use" && record.has("tool_id"))
}

#[derive(Default)]
pub struct GeminiStream {
    run: Run,
    /// By the id of a call that has no result yet, its tool.
    tools: HashMap<String, String>,
}

impl GeminiStream {
    /// A reply comes in pieces.
    fn say(&mut self, role: Role, text: String, is_piece: bool) {
        match self.run.episode.events.last_mut() {
            Some(Event::Assistant(reply)) if is_piece && role == Role::Assistant => {
                reply.text.push_str(&text);
                self.run.grow(text.len());
            }
            _ => self.run.say(role, text, None),
        }
    }
}

impl Reader for GeminiStream {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        let id = json["tool_id"].str();
        self.run.time = json["timestamp"].time();
        match json["type"].str() {
            "init" => {
                self.finish(sink)?;
                self.run.episode.name = Host::Gemini.episode_name(json["session_id"].str(), None);
            }
            "message" if let Some(role) = role_of(json["role"].str()) => {
                self.say(role, text_of(&json["content"]), json["delta"].is_true())
            }
            "tool_use" => {
                self.tools.insert(id.into(), json["tool_name"].str().into());
                self.run.call(id, json["tool_name"].str(), json["parameters"].to_value());
            }
            "tool_result" => {
                let output = text_of(json["error"]["message"].or(&json["output"]));
                let tool = self.tools.remove(id).unwrap_or_default();
                let outcome = gemini::outcome(&tool, &output, json["status"].str() != "success");
                self.run.result(id, output, outcome);
            }
            "result" | "error" => {}
            kind => sink.unknown(kind, json),
        }
        Ok(sink.check(&mut self.run)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        let mut run = std::mem::take(self).run;
        run.former_names.push(format!("{}/{}/{}", Format::OpenaiChat, sink.stem, sink.summary.episodes + 1));
        sink.emit_unless_empty(run)
    }
}
