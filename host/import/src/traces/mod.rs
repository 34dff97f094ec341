//! Traces from observability tools.
//!
//! Their spans come in any order, and each call of a model repeats the history so far. So a reader turns
//! spans into [`Span`]s, which hold each distinct message once, and the episodes are put together when all are
//! read: one for each conversation, or else for each trace.

mod attributes;
mod conversation;
mod gathered;
pub mod langfuse;
pub mod langsmith;
mod messages;
pub mod otlp;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::rc::Rc;

use serde_json::Value;
use sprag_model::{Event, Message, Role, Time};

pub use self::gathered::{Conversations, Gathered};
use crate::formats::chat;
use crate::formats::content::text_of;
use crate::json::Json;

use crate::{ImportError, limits};

#[derive(Default)]
pub struct Span {
    pub id: String,
    pub parent: String,
    pub start: Option<Time>,
    /// The nanoseconds of its start beyond the millisecond. Quick spans differ only in these.
    pub nanos: u32,
    pub end: Option<Time>,
    pub work: Work,
}

#[derive(Default)]
pub enum Work {
    #[default]
    Other,
    Model(Exchange),
    /// What the whole trace was asked and answered.
    Request(Exchange),
    Tool(ToolRun),
}

pub struct Exchange {
    sent: Vec<Rc<Event>>,
    received: Vec<Rc<Event>>,
    unread_calls: u64,
}

pub struct ToolRun {
    /// The id of the model's call, or nothing.
    pub call: String,
    pub tool: String,
    pub input: Value,
    pub output: Option<String>,
    pub failed: bool,
}

#[derive(Default)]
pub struct Trace {
    id: String,
    pub conversation: Option<String>,
    /// Names and values.
    pub scores: Vec<(String, String)>,
    pub spans: Vec<Span>,
    /// The exchanges that log records tell of. The parent of each is the span that the records name.
    logged: Vec<Span>,
    pub former_name: Option<String>,
    /// The number of the source in which it first appears.
    source: Option<usize>,
}

/// The traces of one file, in the order in which they first appear.
#[derive(Default)]
pub struct Traces {
    all: Vec<Trace>,
    places: HashMap<String, usize>,
    /// By its hash, each distinct message, call and result.
    events: HashMap<u64, Rc<Event>>,
    bytes: usize,
}

impl Traces {
    pub fn trace(&mut self, id: &str) -> &mut Trace {
        let at = *self.places.entry(id.into()).or_insert(self.all.len());
        if at == self.all.len() {
            self.all.push(Trace { id: id.into(), ..Trace::default() });
        }
        &mut self.all[at]
    }

    pub fn add(&mut self, trace: &str, conversation: Option<String>, span: Span) -> Result<(), ImportError> {
        self.bytes += size_of::<Span>() + span.id.len() + span.parent.len();
        self.bytes += match &span.work {
            Work::Model(exchange) | Work::Request(exchange) => size_of::<usize>() * exchange.sent.len(),
            Work::Tool(run) => run.output.as_ref().map_or(0, String::len) + run.input.to_string().len(),
            Work::Other => 0,
        };
        let trace = self.trace(trace);
        trace.conversation = trace.conversation.take().or(conversation);
        trace.spans.push(span);
        if self.bytes > limits::TRACE_BYTES {
            let limit = limits::TRACE_BYTES >> 30;
            let cause =
                format!("the traces hold more than the limit of {limit} GiB; export a shorter period");
            return Err(ImportError::new(cause));
        }
        Ok(())
    }

    /// Takes the content of a log record, which may be one message of an exchange.
    pub fn log(&mut self, trace: &str, mut record: Span) {
        let logged = &mut self.trace(trace).logged;
        let earlier = logged.iter_mut().rev().take(64).find(|earlier| earlier.parent == record.parent);
        match (earlier.map(|earlier| &mut earlier.work), &mut record.work) {
            (Some(Work::Model(begun)), Work::Model(more)) if begun.received.is_empty() => {
                begun.sent.append(&mut more.sent);
                begun.received.append(&mut more.received);
                begun.unread_calls += more.unread_calls;
            }
            _ => logged.push(record),
        }
    }

    /// None if neither side has any content.
    pub fn exchange(&mut self, sent: &[&Json], received: &Json) -> Option<Exchange> {
        let mut sent = messages::read(sent, Role::User);
        // Some tracers record the instructions only as OpenAI's response repeats them.
        let text = received.unquoted(&mut |response| response["instructions"].str().to_owned());
        if !text.is_empty() && !matches!(sent.episode.events.first(), Some(Event::System(_))) {
            sent.episode.events.insert(0, Event::System(Message { text, ..Message::default() }));
        }
        let received = messages::read(&[received], Role::Assistant);
        let unread_calls = received.unread_calls;
        // `collect` would reuse the list of whole events, which is many times as large, and keep all its room.
        let [sent, received] = [sent, received].map(|run| {
            let mut shared = Vec::with_capacity(run.episode.events.len());
            shared.extend(run.episode.events.into_iter().map(|event| self.shared(event)));
            shared
        });
        (sent.len() + received.len() > 0 || unread_calls > 0).then_some(Exchange {
            sent,
            received,
            unread_calls,
        })
    }

    fn shared(&mut self, event: Event) -> Rc<Event> {
        let hasher = self.events.hasher();
        let (hash, bytes) = match &event {
            Event::System(said) | Event::User(said) | Event::Assistant(said) => {
                (hasher.hash_one((std::mem::discriminant(&event), &said.text)), said.text.len())
            }
            Event::Call(call) => {
                let input = call.input.to_string();
                (hasher.hash_one((&call.id, &call.tool, &input)), input.len())
            }
            Event::Result(result) => (hasher.hash_one((&result.id, &result.output)), result.output.len()),
        };
        match self.events.entry(hash) {
            Entry::Occupied(known) if **known.get() == event => known.get().clone(),
            entry => {
                self.bytes += size_of::<Event>() + bytes;
                entry.insert_entry(event.into()).get().clone()
            }
        }
    }
}

/// What a tool's span gives as its output: the id of the call that it answers, its text, and whether it is an error.
fn tool_output(output: &Json) -> (Option<String>, Option<String>, bool) {
    output.unquoted(&mut |json| {
        let (message, speaker) = chat::unwrapped(json);
        let is_wrapped = speaker == "tool" || json.has("isError");
        let text = text_of(if is_wrapped {
            &message["content"]
        } else if json.as_str().is_some() {
            json
        } else {
            output
        });
        let failed = is_wrapped && (message["status"].str() == "error" || json["isError"].is_true());
        (message["tool_call_id"].id(), (!output.is_null()).then_some(text), failed)
    })
}

/// What a time in nanoseconds, or in RFC 3339, has beyond the millisecond.
fn nanos(time: &Json) -> u32 {
    let text = time.id().unwrap_or_default();
    let digits = match text.split_once('.') {
        Some((_, fraction)) => fraction.get(3..),
        None => text.get(13..).filter(|_| text.len() == 19),
    };
    let digits = digits.unwrap_or_default().chars().map_while(|digit| digit.to_digit(10));
    digits.chain([0; 6]).take(6).fold(0, |nanos, digit| nanos * 10 + digit)
}
