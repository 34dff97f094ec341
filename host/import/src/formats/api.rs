//! Requests, responses and conversations of OpenAI's and Anthropic's APIs, the Vercel AI SDK and mini-swe-agent.
//!
//! These formats share a reader, because a conversation's first messages seldom show which one it is in.

use sprag_model::{Label, Role};

use super::content::{role_of, text_of};
use super::outcome::unflagged;
use super::unread::calls_listed;
use super::{Format, Reader, chat, mini_swe, parts, responses};
use crate::json::Json;
use crate::read::Refusal;
use crate::records::Record;
use crate::run::Run;
use crate::scores::{named, word_of};
use crate::sink::Sink;
use crate::{ImportError, Reason, Scoring};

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
    let sent = request.any(&["messages", "input", "contents"]).or(record).items();
    let choice = response
        .any(&["choices", "candidates"])
        .items()
        .first()
        .map(|choice| choice.any(&["message", "content"]));
    let reply = record.get("response").filter(|reply| is_item(reply));
    // The AI SDK's response has the messages of all its steps.
    let steps = record["response"]["messages"].items();
    sent.iter().chain(response["output"].items()).chain(choice).chain(reply).chain(steps)
}

pub fn is_item(item: &Json) -> bool {
    let (fields, role) = chat::unwrapped(item);
    let spoken = role_of(role).is_some() || matches!(role, "tool" | "function");
    let body = ["content", "parts", "tool_calls", "function_call"].iter().any(|key| fields.has(key));
    (spoken && body) || item.has("call_id") || item["type"].str() == "reasoning"
}

fn is_ai_sdk(item: &Json) -> bool {
    item["toolInvocations"].is_array() || chat::content(item).items().iter().any(parts::is_ai_sdk)
}

pub fn format_of(record: &Json) -> Option<Format> {
    let all = || items(record).chain([record]).filter(|item| is_item(item));
    all().next()?;
    let blocks = all().any(|item| item["content"].items().iter().any(parts::is_anthropic));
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
    open: Conversation,
}

#[derive(Default)]
struct Conversation {
    run: Run,
    /// The format that its messages have shown, beyond that of the file's first.
    dialect: Option<Format>,
}

impl Api {
    pub fn new(format: Format) -> Self {
        Self { format, open: Conversation::default() }
    }

    fn emit(
        &self,
        conversation: Conversation,
        id: Option<String>,
        sink: &mut Sink,
    ) -> Result<(), ImportError> {
        let Conversation { mut run, mut dialect } = conversation;
        let is_mini_swe = dialect.unwrap_or(self.format) == Format::MiniSweAgent;
        if !run.has_calls() && (is_mini_swe || mini_swe::has_results(&run)) {
            mini_swe::find_commands(&mut run);
            dialect = Some(Format::MiniSweAgent);
        }
        let name = |format: Format| match &id {
            Some(id) => format!("{}/{id}", sink.stem),
            None => format!("{format}/{}/{}", sink.stem, sink.summary.episodes + 1),
        };
        run.episode.name = name(dialect.unwrap_or(self.format));
        if dialect.is_some() {
            run.former_names.push(name(self.format));
            sink.summary.format = dialect;
        }
        sink.emit_unless_empty(run)
    }
}

impl Conversation {
    fn add(&mut self, item: &Json, sink: &mut Sink) {
        self.dialect = self.dialect.or_else(|| is_ai_sdk(item).then_some(Format::AiSdk));
        let time = item.any(&["timestamp", "createdAt", "created_at"]).or(&item["extra"]["timestamp"]);
        self.run.time = time.time();
        match item["role"].str() {
            // mini-swe-agent ends with what the last command printed, or with why it gave up.
            "exit" => self.run.say(Role::System, text_of(&item["content"]), None),
            // It keeps each whole response of OpenAI's Responses API as a message.
            "" if item["object"].str() == "response" => {
                item["output"].items().iter().for_each(|it| self.add(it, sink))
            }
            _ if responses::item(&mut self.run, item, unflagged) => {}
            _ => sink.unknown(item["role"].or(&item["type"]).str(), item),
        }
    }
}

impl Reader for Api {
    fn parsed(&mut self, record: &Record, json: &Json, sink: &mut Sink) -> Result<(), Refusal> {
        if record.opens_array {
            self.finish(sink)?;
        }
        if items(json).next().is_none() {
            self.open.add(json, sink);
            return Ok(sink.check(&mut self.open.run)?);
        }
        self.finish(sink)?;
        let dialect = mini_swe::fits(json).then_some(Format::MiniSweAgent);
        let (mut conversation, request) = (Conversation { dialect, run: Run::default() }, request(json));
        conversation.run.say(Role::System, text_of(request["system"].or(&request["instructions"])), None);
        conversation.run.say(Role::User, request["input"].str().into(), None);
        items(json).for_each(|item| conversation.add(item, sink));
        let run = &mut conversation.run;
        if !run.has_calls() && dialect.is_none() {
            // Some logs list the calls beside the messages.
            run.unread_calls = run.unread_calls.max(calls_listed(json));
        }
        run.episode.label = sink.label(label(json, &sink.options.scoring));
        run.episode.task = json.any(&["task", "task_id", "instance_id"]).id();
        let reference = json["reference"].or(&json["ground_truth"]);
        run.episode.reference = if reference.is_null() { ().into() } else { reference.to_value() };
        Ok(self.emit(conversation, json["custom_id"].or(&json["id"]).or(&json["name"]).id(), sink)?)
    }

    fn finish(&mut self, sink: &mut Sink) -> Result<(), ImportError> {
        let conversation = std::mem::take(&mut self.open);
        self.emit(conversation, None, sink)
    }
}

/// The label of the first field that gives one. If none does, why the first that is there does not.
fn label(record: &Json, scoring: &Scoring) -> Result<Option<Label>, Reason> {
    let mut scores = named(&record["scores"]);
    scores.extend(
        record.get("score").filter(|score| !score.is_null()).map(|score| ("score".into(), word_of(score))),
    );
    let scores = scoring.of_scores(&scores);
    let read = match &scoring.name {
        Some(name) => vec![scoring.of_label(&record[name]), scores],
        None => {
            let rest = ["passed", "success", "resolved"].map(|key| scoring.of_label(&record[key]));
            [
                &[scoring.of_label(&record["label"]), scoring.of_rewarded(&record["reward"])],
                &rest[..],
                &[scores],
            ]
            .concat()
        }
    };
    let found =
        read.iter().find(|label| matches!(label, Ok(Some(_)))).or(read.iter().find(|label| label.is_err()));
    found.cloned().unwrap_or(Ok(None))
}
