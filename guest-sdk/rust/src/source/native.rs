//! Outside the sandbox: calls and histories that a unit test builds.

use std::ops::Range;
use std::time::SystemTime;

pub(crate) use serde_json::from_str as parse;
use serde_json::{Map, Value, json};
use sprag_shell::{Effects, Place, analyse};

use crate::call::Status;
use crate::regex::{Regex, escape};
use crate::{Call, Episode, History, Message, Role};

/// For unit tests.
impl Call {
    /// A call that has no result yet.
    pub fn new(tool: &str, input: Value) -> Self {
        Self::placed(tool, &input, Place::default())
    }

    /// A call of the tool `Bash`.
    pub fn shell(command: &str) -> Self {
        Self::new("Bash", json!({ "command": command }))
    }

    /// The same call, made in a workspace whose absolute path is `root`.
    #[must_use]
    pub fn in_workspace(self, root: &str) -> Self {
        let place = Place { root: Some(root), ..Place::default() };
        let mut call = Self::placed(self.tool(), self.input(), place);
        call.source.time = self.source.time;
        call.ending(self.status, self.output())
    }

    /// The same call, made at `time`.
    #[must_use]
    pub fn at(mut self, time: SystemTime) -> Self {
        self.source.time = Some(time);
        self
    }

    fn placed(tool: &str, input: &Value, place: Place) -> Self {
        let effects = analyse(tool, input, place);
        let source =
            CallSource { tool: tool.to_owned(), input: input.to_string(), output: None, time: None, effects };
        Self::from_source(source, Status::Unanswered)
    }

    #[must_use]
    pub fn succeeding(self, output: &str) -> Self {
        self.ending(Status::Succeeded, Some(output))
    }

    #[must_use]
    pub fn failing(self, output: &str) -> Self {
        self.ending(Status::Failed, Some(output))
    }

    /// The call as it shows after a rule blocked it.
    #[must_use]
    pub fn blocked(self) -> Self {
        self.ending(Status::Denied, None)
    }

    fn ending(mut self, status: Status, output: Option<&str>) -> Self {
        self.status = status;
        self.output.take();
        self.source.output = output.map(str::to_owned);
        self
    }
}

/// For unit tests.
impl History {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a call at the end.
    #[must_use]
    pub fn with(mut self, call: Call) -> Self {
        self.source.calls.push(call);
        self
    }

    /// Adds a message at the end.
    #[must_use]
    pub fn with_message(mut self, role: Role, text: &str) -> Self {
        let calls_before = self.source.calls();
        self.source.messages.push(Message { role, text: text.to_owned(), calls_before });
        self
    }
}

/// For unit tests.
impl Episode {
    pub fn new(history: History) -> Self {
        Self { history, ..Self::default() }
    }

    #[must_use]
    pub fn with_reference(self, reference: Value) -> Self {
        Self { reference: reference.into(), ..self }
    }
}

pub(crate) fn reference() -> Value {
    Value::Null
}

#[derive(Clone)]
pub(crate) struct CallSource {
    tool: String,
    input: String,
    output: Option<String>,
    time: Option<SystemTime>,
    effects: Effects,
}

impl CallSource {
    pub fn tool(&self) -> &str {
        &self.tool
    }

    pub fn input(&self) -> &str {
        &self.input
    }

    pub fn commands(&self) -> String {
        self.effects.commands_json()
    }

    pub fn paths(&self) -> String {
        self.effects.paths_json()
    }

    pub fn opaque(&self) -> bool {
        self.effects.opaque()
    }

    pub fn time(&self) -> SystemTime {
        self.time.expect("this call has no time; give it one with `.at(..)`")
    }

    pub fn output(&self) -> Option<&str> {
        self.output.as_deref()
    }
}

#[derive(Default)]
pub(crate) struct HistorySource {
    calls: Vec<Call>,
    messages: Vec<Message>,
}

impl HistorySource {
    pub fn calls(&self) -> u32 {
        self.calls.len() as u32
    }

    pub fn find(
        &self,
        pattern: &str,
        range: Range<u32>,
        newest_first: bool,
        limit: u32,
    ) -> Vec<(u32, &Call)> {
        let parts: Vec<_> = pattern.split('*').map(escape).collect();
        let tools = Regex::new(&format!("(?s)^{}$", parts.join(".*"))).expect("the parts are escaped");
        let calls = range.map(|number| (number, &self.calls[number as usize]));
        let found = calls.filter(|(_, call)| tools.is_match(call.tool()));
        if newest_first {
            found.rev().take(limit as usize).collect()
        } else {
            found.take(limit as usize).collect()
        }
    }

    pub fn latest(&self, pattern: &str, wanted: &Map<String, Value>) -> Option<&Call> {
        let mut calls = self.find(pattern, 0..self.calls(), true, u32::MAX).into_iter().map(|(_, call)| call);
        calls.find(|call| wanted.iter().all(|(name, value)| call.input()[name] == *value))
    }

    pub fn messages(&self) -> u32 {
        self.messages.len() as u32
    }

    pub fn message(&self, number: u32) -> &Message {
        &self.messages[number as usize]
    }
}
