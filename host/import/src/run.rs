//! Builds an episode whose results all have calls.

use std::collections::HashMap;

use serde_json::Value;
use sprag_hosts::{Outcome, users_reason};
use sprag_model::{Call, CallResult, Context, Episode, Event, Hint, Message, Role, Time};

use crate::records::too_deep;
use crate::{ImportError, limits};

#[derive(Default)]
pub struct Run {
    pub episode: Episode,
    /// The time of the events that are added next.
    pub time: Option<Time>,
    /// The names of the runs whose history this one may begin with.
    pub parents: Vec<String>,
    /// The names that release 0.1 may have given it.
    pub former_names: Vec<String>,
    /// It is part of a conversation, so it keeps a result whose call it lacks.
    pub is_fragment: bool,
    /// How many calls were seen and not understood.
    pub unread_calls: u64,
    /// How many calls with each id await a result.
    unanswered: HashMap<String, usize>,
    /// How many calls with each id were left running.
    left_running: HashMap<String, usize>,
    /// The ids of results that were left out for want of a call.
    pub orphans: Vec<String>,
    cwd: Option<String>,
    bytes: usize,
    too_deep: bool,
}

impl Run {
    /// Notes the agent's working directory. The root is the one known before the first event, so that
    /// reading further never changes it.
    pub fn enter(&mut self, folder: &str) {
        if !is_absolute(folder) {
            return;
        }
        if self.episode.events.is_empty() {
            self.episode.root.get_or_insert_with(|| folder.into());
        }
        self.cwd = (self.episode.root.as_deref() != Some(folder)).then(|| folder.into());
    }

    /// Adds a message, unless it is empty.
    pub fn say(&mut self, role: Role, text: String, hint: Option<Hint>) {
        if !text.is_empty() {
            self.push(Event::message(role, Message { text, hint, time: self.time }));
        }
    }

    /// Records an interruption that the host notes without a message.
    pub fn interrupt(&mut self) {
        self.say(Role::System, "The user interrupted the agent.".into(), Some(Hint::Interrupted));
    }

    pub fn call(&mut self, id: &str, tool: &str, input: Value) {
        // A run that is past the limit will be refused, and is not to fill the memory first.
        let cwd = self.cwd.as_ref().filter(|_| self.bytes <= limits::EPISODE_BYTES).cloned();
        let context = Context { cwd, ..Context::default() };
        self.push(Event::Call(Call {
            id: self.id(id),
            tool: tool.into(),
            input,
            context,
            time: self.time,
            ..Call::default()
        }));
    }

    /// Sets the working directory of the latest call.
    pub fn call_ran_in(&mut self, folder: &str) {
        if let Some(Event::Call(call)) = self.episode.events.last_mut().filter(|_| is_absolute(folder)) {
            call.context.cwd = (self.episode.root.as_deref() != Some(folder)).then(|| folder.into());
        }
    }

    /// A call that is still running gets no result. A reason that the user gave for refusing follows as their message.
    pub fn result(&mut self, id: &str, output: String, outcome: Outcome) {
        if outcome == Outcome::Running {
            return *self.left_running.entry(id.into()).or_default() += 1;
        }
        let reason =
            (outcome == Outcome::Refused).then(|| users_reason(&output)).flatten().map(str::to_owned);
        self.push(Event::Result(CallResult {
            id: self.id(id),
            output,
            failed: outcome.failed(),
            unknown: outcome == Outcome::Unknown,
            hint: outcome.hint(),
            time: self.time,
        }));
        self.say(Role::User, reason.unwrap_or_default(), None);
    }

    /// Whether a call with this id has no result yet.
    pub fn awaits(&self, id: &str) -> bool {
        self.unanswered.get(&self.id(id)).is_some_and(|&waiting| waiting > 0)
    }

    /// Whether there has been a call with this id.
    pub fn has_called(&self, id: &str) -> bool {
        self.unanswered.contains_key(id)
    }

    pub fn has_calls(&self) -> bool {
        !self.unanswered.is_empty()
    }

    /// Ids may repeat, and a call that was left running must not take the result of a later one.
    fn id(&self, id: &str) -> String {
        self.left_running.get(id).map_or_else(|| id.into(), |count| format!("{id}~{count}"))
    }

    pub fn push(&mut self, event: Event) {
        self.bytes += size_of::<Event>();
        self.bytes += match &event {
            Event::System(message) | Event::User(message) | Event::Assistant(message) => message.text.len(),
            Event::Call(call) => {
                *self.unanswered.entry(call.id.clone()).or_default() += 1;
                let input = weight(&call.input, limits::NESTING);
                self.too_deep |= input.is_none();
                let cwd = call.context.cwd.as_ref().map_or(0, String::len);
                call.id.len() + call.tool.len() + cwd + input.unwrap_or(0)
            }
            Event::Result(result) => {
                match self.unanswered.get_mut(&result.id) {
                    Some(waiting @ 1..) => *waiting -= 1,
                    _ if self.is_fragment => {}
                    _ => return self.orphans.push(result.id.clone()),
                }
                result.output.len()
            }
        };
        self.episode.events.push(event);
    }

    /// Counts text that was put into events after they were added.
    pub fn grow(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    pub fn within_limits(&self) -> Result<(), ImportError> {
        if self.too_deep || weight(&self.episode.reference, limits::NESTING).is_none() {
            return Err(too_deep());
        }
        if self.bytes > limits::EPISODE_BYTES {
            let limit = limits::EPISODE_BYTES >> 20;
            return Err(ImportError::new(format_args!("an episode is larger than the limit of {limit} MiB")));
        }
        Ok(())
    }

    pub fn without_orphans(self) -> Result<Self, ImportError> {
        match self.orphans.first() {
            None => Ok(self),
            Some(id) => Err(ImportError::new(format_args!(
                "there is a result for `{id}`, but no earlier call with that id is unanswered"
            ))),
        }
    }
}

/// On the machine that the agent ran on, which may be of another kind than this one.
pub fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}

/// Roughly the bytes in `value`, or `None` if it has more than `levels` levels.
fn weight(value: &Value, levels: usize) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.len()),
        Value::Array(items) => {
            let levels = levels.checked_sub(1)?;
            items.iter().map(|item| weight(item, levels)).sum()
        }
        Value::Object(fields) => {
            let levels = levels.checked_sub(1)?;
            fields.iter().map(|(key, value)| Some(key.len() + weight(value, levels)?)).sum()
        }
        _ => Some(8),
    }
}
