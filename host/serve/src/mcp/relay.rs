//! What the proxy does with each line. It reads and writes no stream itself.

mod asking;
mod outcome;

use std::collections::HashMap;
use std::io;
use std::time::SystemTime;

use serde_json::Value;
use sprag_model::Level;

use self::asking::Held;
use self::outcome::Outcome;
use crate::mcp::batch::{self, OpenBatches};
use crate::mcp::wire::{self, INVALID_REQUEST, error, tool_response};
use crate::mcp::{Judging, strict, unjudged};

/// A line to pass on.
pub(in crate::mcp) enum Send {
    ToClient(Vec<u8>),
    ToServer(Vec<u8>),
}

fn reply(message: &Value) -> Option<Send> {
    Some(Send::ToClient(wire::line(message)))
}

/// A call that has been judged.
struct Judged {
    /// Its id in the episode. A client may use its own ids again.
    id: String,
    name: String,
    arguments: Value,
}

/// What a request that the server has yet to answer was about.
enum Awaited {
    Call(Judged),
    /// It asks after the task with this id.
    Task(String),
    Handshake,
    Other,
}

pub(in crate::mcp) struct Relay {
    judging: Judging,
    /// Begins each id that the proxy makes. No server can guess it.
    tag: String,
    made: u64,
    /// What the client said of itself in its handshake.
    capabilities: Value,
    /// By the JSON of the request's id.
    awaited: HashMap<String, Awaited>,
    /// Calls that wait for a person, by the id of the question.
    held: HashMap<String, Held>,
    /// Calls for which the server wants more input, each with the state that it gave.
    unfinished: Vec<(Judged, Value)>,
    /// The ids of calls that go on as tasks, by the task's id.
    tasks: HashMap<String, String>,
    /// None unless client and server have agreed on the revision that has batches.
    batches: Option<OpenBatches>,
}

impl Relay {
    pub fn new(judging: Judging) -> io::Result<Self> {
        let tag = format!("sprag-{:016x}", getrandom::u64().map_err(io::Error::other)?);
        let (awaited, held, unfinished, tasks) = Default::default();
        Ok(Self {
            judging,
            tag,
            made: 0,
            capabilities: Value::Null,
            awaited,
            held,
            unfinished,
            tasks,
            batches: None,
        })
    }

    pub fn hear_client(&mut self, line: Vec<u8>, came: SystemTime) -> Vec<Send> {
        self.judging.episode = self.judging.episode.issued_at(came);
        let lines = self.batches.as_ref().and_then(|_| batch::split(&line));
        let is_batch = lines.is_some();
        let (mut sends, mut unanswered, mut responses) = (Vec::new(), Vec::new(), Vec::new());
        for line in lines.unwrap_or_else(|| vec![line]) {
            let message = strict::message(&line);
            let (id, is_refused) =
                (message.as_ref().map_or(&Value::Null, strict::request_id).clone(), message.is_err());
            let was_open = self.is_open(&id);
            let cancelled =
                message.as_ref().ok().filter(|message| message["method"] == "notifications/cancelled");
            let cancelled = cancelled.map(|message| message["params"]["requestId"].to_string());
            let send =
                message.map_or_else(|refusal| reply(&refusal), |message| self.hear_message(message, line));
            let is_left_open = !was_open && self.is_open(&id);
            let is_answered = is_refused || !(id.is_null() || is_left_open);
            match send {
                Some(Send::ToClient(response)) if is_answered && is_batch => responses.push(response),
                Some(Send::ToClient(line)) if !is_answered => {
                    sends.extend(self.batched(line).map(Send::ToClient))
                }
                send => sends.extend(send),
            }
            unanswered.extend((is_batch && is_left_open).then(|| id.to_string()));
            // A server need not answer a request that was cancelled, so its batch stops waiting for it.
            if let Some((id, batches)) = cancelled.zip(self.batches.as_mut()) {
                unanswered.retain(|other| *other != id);
                sends.extend(batches.settle(&id, None).map(Send::ToClient));
            }
        }
        sends.extend(
            self.batches.as_mut().and_then(|all| all.open(unanswered, responses)).map(Send::ToClient),
        );
        sends
    }

    /// Whether a request with this id waits for the server or for the person.
    fn is_open(&self, id: &Value) -> bool {
        self.awaited.contains_key(&id.to_string()) || self.held.values().any(|held| held.is_request(id))
    }

    /// What the client gets for this line now. A response to a request of a batch waits for the others.
    fn batched(&mut self, line: Vec<u8>) -> Option<Vec<u8>> {
        let Some(batches) = &mut self.batches else { return Some(line) };
        match wire::response_id(&line) {
            Some(id) => batches.settle(&id, Some(line)),
            None => Some(line),
        }
    }

    fn hear_message(&mut self, message: Value, line: Vec<u8>) -> Option<Send> {
        let (id, params) = (strict::request_id(&message), &message["params"]);
        if self.is_open(id) {
            return reply(&error(id, INVALID_REQUEST, "a request with this id is still unanswered"));
        }
        let mut awaited = Awaited::Other;
        match message["method"].as_str() {
            Some("tools/call") => return self.call(message, line),
            Some("initialize") => {
                (self.capabilities, awaited) = (params["capabilities"].clone(), Awaited::Handshake)
            }
            Some("tasks/get" | "tasks/result") => {
                awaited = Awaited::Task(params["taskId"].as_str().unwrap_or_default().to_owned());
            }
            Some("notifications/cancelled") => {
                if let Some(withdrawal) = self.withdraw(&params["requestId"]) {
                    return reply(&withdrawal);
                }
            }
            None if self.is_own(&message["id"]) => return self.hear_answer(&message),
            _ => {}
        }
        if !id.is_null() {
            self.awaited.insert(id.to_string(), awaited);
        }
        Some(Send::ToServer(line))
    }

    /// Records what the line says of calls, and returns the lines for the client.
    pub fn hear_server(&mut self, line: Vec<u8>) -> Vec<Vec<u8>> {
        let Some(lines) = batch::split(&line) else {
            self.record(&line);
            return Vec::from_iter(self.batched(line));
        };
        lines.iter().for_each(|line| self.record(line));
        let is_awaited = |line: &Vec<u8>| {
            wire::response_id(line)
                .zip(self.batches.as_ref())
                .is_some_and(|(id, batches)| batches.awaits(&id))
        };
        match lines.iter().any(is_awaited) {
            true => lines.into_iter().filter_map(|line| self.batched(line)).collect(),
            false => vec![line],
        }
    }

    fn record(&mut self, line: &[u8]) {
        let Some(id) = wire::response_id(line) else { return };
        let read = || outcome::of_response(line);
        let (id, output, failed) = match self.awaited.remove(&id) {
            Some(Awaited::Call(call)) => match read() {
                Outcome::Done { output, failed } => (call.id, output, failed),
                Outcome::NeedsInput { state } => return self.unfinished.push((call, state)),
                Outcome::Running { task } => return self.tasks.extend([(task, call.id)]),
            },
            Some(Awaited::Task(task)) => {
                let Outcome::Done { output, failed } = read() else { return };
                let Some(id) = self.tasks.remove(&task) else { return };
                (id, output, failed)
            }
            Some(Awaited::Handshake) => {
                let response: Value = serde_json::from_slice(line).unwrap_or_default();
                let are_allowed = batch::are_allowed(&response["result"]["protocolVersion"]);
                self.batches = self.batches.take().or(are_allowed.then(OpenBatches::default));
                return;
            }
            Some(Awaited::Other) | None => return,
        };
        if let Err(error) = self.judging.episode.result(&id, output, failed) {
            tracing::warn!("sprag: a result was not recorded: {error}");
        }
    }

    fn call(&mut self, request: Value, line: Vec<u8>) -> Option<Send> {
        let (name, arguments) = match wire::called(&request) {
            Ok(called) => called,
            Err(refusal) => return reply(&refusal),
        };
        let state = &request["params"]["requestState"];
        if self.is_own(state) {
            return self.hear_retry(&request, name, &arguments);
        }
        // The same call again, with the input that the server wanted, counts once.
        let is_retry = !state.is_null() || !request["params"]["inputResponses"].is_null();
        let resumes =
            |(call, given): &(Judged, Value)| is_retry && given == state && call.is(name, &arguments);
        if let Some(position) = self.unfinished.iter().position(resumes) {
            let (call, _) = self.unfinished.swap_remove(position);
            return self.forward(&request["id"], call, line);
        }
        self.made += 1;
        let call = Judged { id: format!("{}-{}", self.tag, self.made), name: name.to_owned(), arguments };
        let tool = format!("{}{name}", self.judging.prefix);
        match self.judging.episode.judge(&call.id, &tool, call.arguments.clone(), self.can_ask(&request)) {
            Ok(None) => self.forward(&request["id"], call, line),
            Ok(Some(block)) if block.verdict == Level::Ask => self.hold(call, request, line, &block),
            Ok(Some(block)) => reply(&tool_response(&request, Err(block.message()))),
            Err(error) => reply(&tool_response(&request, Err(unjudged(&error)))),
        }
    }

    fn forward(&mut self, id: &Value, call: Judged, line: Vec<u8>) -> Option<Send> {
        self.awaited.insert(id.to_string(), Awaited::Call(call));
        Some(Send::ToServer(line))
    }

    fn is_own(&self, id: &Value) -> bool {
        id.as_str().is_some_and(|id| id.starts_with(&self.tag))
    }
}

impl Judged {
    fn is(&self, name: &str, arguments: &Value) -> bool {
        self.name == name && self.arguments == *arguments
    }
}
