//! Requests, responses and conversations of OpenAI's and Anthropic's APIs.
//!
//! The three formats share a reader, because a conversation's first messages seldom show which one it is in.

use sprag_model::Role;

use super::content::{role_of, text_of};
use super::outcome::Outcome;
use super::{Format, Reader, chat, responses};
use crate::ImportError;
use crate::json::Json;
use crate::read::{Refusal, Sink};
use crate::records::Record;
use crate::run::{Run, label_of};

fn request<'a>(record: &'a Json) -> &'a Json<'a> {
    record["responses_create_params"]
        .or(&record["request"])
        .or(&record["body"])
        .or(&record["params"])
        .or(record)
}

fn response<'a>(record: &'a Json) -> &'a Json<'a> {
    record["response"]["body"].or(&record["response"]).or(record)
}

/// The messages of a whole conversation: those sent, then those that came back.
fn items<'a>(record: &'a Json) -> impl Iterator<Item = &'a Json<'a>> {
    let (request, response) = (request(record), response(record));
    let sent = request["messages"].or(&request["input"]).or(record).items();
    let choice = response["choices"].items().first().map(|choice| &choice["message"]);
    let reply = record.get("response").filter(|reply| is_item(reply));
    sent.iter().chain(response["output"].items()).chain(choice).chain(reply)
}

fn is_item(item: &Json) -> bool {
    let role = item["role"].str();
    let spoken = role_of(role).is_some() || matches!(role, "tool" | "function");
    let body = ["content", "tool_calls", "function_call"].iter().any(|key| item.has(key));
    (spoken && body) || item.has("call_id") || item["type"].str() == "reasoning"
}

pub fn format_of(record: &Json) -> Option<Format> {
    let all = || items(record).chain([record]).filter(|item| is_item(item));
    all().next()?;
    let blocks = all().any(|item| item["content"].items().iter().any(chat::is_tool_block));
    Some(
        if request(record).has("input")
            || response(record).has("output")
            || all().any(|item| item.has("call_id"))
        {
            Format::OpenaiResponses
        } else if blocks || request(record).has("system") || response(record).has("stop_reason") {
            Format::AnthropicMessages
        } else {
            Format::OpenaiChat
        },
    )
}

pub struct Api {
    format: Format,
    /// A conversation whose messages are records of their own.
    open: Run,
}

impl Api {
    pub fn new(format: Format) -> Self {
        Self { format, open: Run::default() }
    }

    fn emit(&self, mut run: Run, id: Option<String>, sink: &mut Sink) -> Result<(), ImportError> {
        let name = match id {
            Some(id) => format!("{}/{id}", sink.stem),
            None => format!("{}/{}/{}", self.format, sink.stem, sink.summary.episodes + 1),
        };
        run.episode.name = name;
        sink.emit_unless_empty(run)
    }
}

impl Reader for Api {
    fn parsed(&mut self, record: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        if record.opens_array {
            self.finish(sink)?;
        }
        if items(json).next().is_none() {
            add(&mut self.open, json, sink);
            return Ok(sink.check(&mut self.open)?);
        }
        self.finish(sink)?;
        let (mut run, request) = (Run::default(), request(json));
        run.say(Role::System, text_of(request["system"].or(&request["instructions"])), None);
        run.say(Role::User, request["input"].str().into(), None);
        items(json).for_each(|item| add(&mut run, item, sink));
        run.episode.label = json["label"].str().parse().ok().or(json["reward"].as_f64().map(label_of));
        run.episode.task = json["task"].or(&json["task_id"]).id();
        run.episode.reference = json["reference"].or(&json["ground_truth"]).to_value();
        Ok(self.emit(run, json["custom_id"].or(&json["id"]).or(&json["name"]).id(), sink)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        let run = std::mem::take(&mut self.open);
        self.emit(run, None, sink)
    }
}

fn add(run: &mut Run, item: &Json, sink: &mut Sink) {
    if !responses::item(run, item, Outcome::of_unflagged) {
        sink.unknown(item["role"].or(&item["type"]).str());
    }
}
