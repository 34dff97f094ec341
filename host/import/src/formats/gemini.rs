//! Gemini CLI's chats: one document, or in later versions a header and a log of messages.
//!
//! The log repeats a message whenever it changes, so each text, call and result is taken where it first
//! appears. Rewinds are passed over, since the calls that they hide did run.

use std::collections::HashSet;
use std::path::Path;

use sprag_hosts::{Host, Outcome, gemini};
use sprag_model::Role;

use super::Reader;
use super::content::text_of;
use crate::ImportError;
use crate::beside::small_file;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;

pub fn fits(record: &Json) -> bool {
    record.has("sessionId")
        && (record.has("projectHash") || (record.has("startTime") && record.has("messages")))
}

#[derive(PartialEq, Eq, Hash)]
enum Part {
    Text,
    Call(String),
    Result(String),
}

#[derive(Default)]
pub struct Gemini {
    run: Run,
    /// By the id of the message.
    seen: HashSet<(String, Part)>,
}

impl Gemini {
    fn header(&mut self, header: &Json, sink: &mut Sink) -> Result<(), ImportError> {
        // Chats lie in `<project>/chats`, and a subagent's in a folder below, named after its parent.
        let folder = sink.folder.and_then(Path::file_name).and_then(|name| name.to_str());
        let parent = folder.filter(|&name| header["kind"].str() == "subagent" && name != "chats");
        let id = header["sessionId"].str();
        let name = Host::Gemini.episode_name(parent.unwrap_or(id), parent.and(Some(id)));
        if name != self.run.episode.name {
            self.finish(sink)?;
            self.run.episode.name = name;
            let chats =
                sink.folder.and_then(|folder| folder.ancestors().take(2).find(|up| up.ends_with("chats")));
            if let Some(chats) = chats {
                self.run
                    .enter(small_file(&chats.with_file_name(".project_root"))?.unwrap_or_default().trim());
            }
        }
        Ok(())
    }

    fn is_new(&mut self, message: &Json, part: Part) -> bool {
        message["id"].id().is_none_or(|id| self.seen.insert((id, part)))
    }

    fn message(&mut self, message: &Json, sink: &mut Sink) {
        let (kind, text) = (message["type"].str(), text_of(&message["content"]));
        self.run.time = message["timestamp"].time();
        let fresh = !text.is_empty() && self.is_new(message, Part::Text);
        match kind {
            "user" if fresh && text.starts_with("<session_context>") => {
                self.run.say(Role::System, text, None)
            }
            "user" if fresh => self.run.say(Role::User, text, None),
            "gemini" if fresh => self.run.say(Role::Assistant, text, None),
            "info" if fresh && text.starts_with("Request cancelled") => self.run.interrupt(),
            "user" | "gemini" | "info" | "warning" | "error" => {}
            kind => sink.unknown(kind, &message["content"]),
        }
        for call in message["toolCalls"].items() {
            let (id, status) = (call["id"].str(), call["status"].str());
            self.run.time = call["timestamp"].or(&message["timestamp"]).time();
            if self.is_new(message, Part::Call(id.into())) {
                self.run.call(id, call["name"].str(), call["args"].to_value());
            }
            let ended = matches!(status, "success" | "error" | "cancelled") || !call["result"].is_null();
            if ended && self.is_new(message, Part::Result(id.into())) {
                self.result(call);
            }
        }
    }

    fn result(&mut self, call: &Json) {
        let part = call["result"].items().first().unwrap_or(&call["result"]);
        let response = &part["functionResponse"]["response"];
        let output = text_of(response["error"].or(&response["output"]).or(response).or(&call["result"]));
        let status = call["status"].str();
        let has_error = matches!(status, "error" | "cancelled") || response["error"].is_set();
        let outcome = match gemini::outcome(call["name"].str(), &output, has_error) {
            Outcome::Failed if status == "cancelled" => Outcome::Interrupted,
            outcome => outcome,
        };
        self.run.result(call["id"].str(), output, outcome);
    }
}

impl Reader for Gemini {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        match json.fields().next().map_or("", |(key, _)| key) {
            _ if fits(json) => self.header(json, sink)?,
            "$set" | "$rewindTo" | "$patch" => {}
            operation if operation.starts_with('$') => sink.unknown(operation, json),
            _ => self.message(json, sink),
        }
        for message in json["$set"].or(json)["messages"].items() {
            self.message(message, sink);
        }
        Ok(sink.check(&mut self.run)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        sink.emit_unless_empty(std::mem::take(self).run)
    }
}
