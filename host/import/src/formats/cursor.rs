//! Cursor's agent transcripts. They have messages and calls, but no results, ids, times or folder.

use std::path::Path;

use sprag_hosts::Host;
use sprag_model::Role;

use super::content::{arguments, part_text, role_of};
use super::{Reader, parts};
use crate::ImportError;
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::sink::Sink;

pub fn fits(record: &Json) -> bool {
    role_of(record["role"].str()).is_some() && record["message"]["content"].is_array()
}

/// The name of the folder in which Cursor keeps the transcripts of the project at `root`.
pub fn folder_name(root: &str) -> String {
    let words: Vec<_> =
        root.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-")
}

#[derive(Default)]
pub struct Cursor {
    run: Run,
    calls: u64,
}

impl Cursor {
    fn part(&mut self, role: Role, part: &Json) {
        match part_text(part) {
            // Cursor puts its own context around what the user typed.
            Some(text)
                if role == Role::User
                    && let Some((context, rest)) = text.split_once("<user_query>") =>
            {
                let (query, after) = rest.rsplit_once("</user_query>").unwrap_or((rest, ""));
                self.run.say(Role::System, [context, after].concat().trim().into(), None);
                self.run.say(role, query.trim().into(), None);
            }
            // It stands for reasoning that was left out.
            Some(text) if role == Role::Assistant => {
                self.run.say(role, text.trim_end_matches("[REDACTED]").trim_end().into(), None)
            }
            None if part["type"].str() == "tool_use" && !part.has("id") => {
                self.calls += 1;
                self.run.call(&self.calls.to_string(), part["name"].str(), arguments(&part["input"]));
            }
            _ => parts::add(&mut self.run, role, part),
        }
    }

    /// The project's folder is named after its path, which a call's path may begin with.
    fn root(&self, transcripts: &Path) -> Option<String> {
        let project =
            transcripts.ancestors().find(|up| up.ends_with("agent-transcripts"))?.parent()?.file_name()?;
        let fields = self.run.episode.calls().filter_map(|call| call.input.as_object()).flatten();
        let paths = fields
            .filter_map(|(_, value)| value.as_str())
            .filter(|text| text.starts_with('/') && text.len() < 4096);
        let mut folders = paths.flat_map(|path| Path::new(path).ancestors()).filter_map(Path::to_str);
        folders.find(|folder| project == &*folder_name(folder)).map(str::to_owned)
    }
}

impl Reader for Cursor {
    fn parsed(&mut self, _: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        match (role_of(json["role"].str()), json["type"].str()) {
            (Some(role), _) => {
                json["message"]["content"].listed().iter().for_each(|part| self.part(role, part))
            }
            (_, "turn_ended")
                if ["status", "error"].iter().any(|key| json[key].str().contains("aborted")) =>
            {
                self.run.interrupt()
            }
            (_, "turn_ended") => {}
            (_, kind) => sink.unknown(kind, json),
        }
        Ok(sink.check(&mut self.run)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        let parent = sink.folder.filter(|folder| folder.ends_with("subagents")).and_then(Path::parent);
        let parent = parent.and_then(|folder| folder.file_name()?.to_str());
        self.run.episode.name =
            Host::Cursor.episode_name(parent.unwrap_or(sink.stem), parent.and(Some(sink.stem)));
        self.run.episode.root = sink.folder.and_then(|folder| self.root(folder));
        sink.emit_unless_empty(std::mem::take(self).run)
    }
}
