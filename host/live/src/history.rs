//! Episodes that move between servers which share no store, and requests that are sent twice.
//!
//! Only the client knows what really ran, and the active set may have changed since. So the events of its
//! history are recorded as it tells them, and are not judged again.

use std::collections::{HashMap, VecDeque};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sprag_model::{
    Block, Call, CallResult, Context, Event, Level, Message, Packer, Recording, Role, Ruling, Time,
    placeholder,
};

use crate::journal::Phase;
use crate::objection::Objected;
use crate::{Result, Run};

/// An event of a client's history: one of the episode format, or one of two that a recording does not list.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Past {
    System(Message),
    User(Message),
    Assistant(Message),
    Call(Box<PastCall>),
    Result(CallResult),
    Reference {
        reference: Value,
    },
    Stop {
        #[serde(default)]
        send_back: bool,
    },
}

/// A call as the client made it, and how it was answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastCall {
    #[serde(default)]
    id: String,
    tool: String,
    #[serde(default)]
    input: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cwd: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    time: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blocked: Option<Block>,
    /// The block that it would have met, but for shadow mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shadowed: Option<Block>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rulings: Vec<Ruling>,
    /// When it was answered with an objection, and the batch that it was in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    objected: Option<(SystemTime, Option<String>)>,
}

impl Past {
    fn message(&self) -> Option<(Role, &Message)> {
        match self {
            Self::System(message) => Some((Role::System, message)),
            Self::User(message) => Some((Role::User, message)),
            Self::Assistant(message) => Some((Role::Assistant, message)),
            _ => None,
        }
    }
}

fn is_denial(block: Option<&Block>) -> bool {
    block.is_some_and(|block| block.verdict == Level::Deny)
}

/// All that tells one event from another, besides its content.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Heading<'a> {
    Message(Role),
    Call { id: &'a str, tool: &'a str, was_denied: bool },
}

/// The recorded messages and calls that no event of the history has matched yet, each call with its index.
/// Content with a placeholder is filed under none, since the history has the secret itself.
#[derive(Default)]
struct Unmatched<'a>(HashMap<(Heading<'a>, Option<String>), VecDeque<u32>>);

impl<'a> Unmatched<'a> {
    fn of(events: &'a [Event]) -> Self {
        let (mut unmatched, mut calls) = (Self::default(), 0);
        for event in events {
            let (heading, content) = match event {
                Event::System(said) => (Heading::Message(Role::System), said.text.clone()),
                Event::User(said) => (Heading::Message(Role::User), said.text.clone()),
                Event::Assistant(said) => (Heading::Message(Role::Assistant), said.text.clone()),
                Event::Call(Call { id, tool, input, context, .. }) => (
                    Heading::Call { id, tool, was_denied: is_denial(context.blocked.as_ref()) },
                    input.to_string(),
                ),
                Event::Result(_) => continue,
            };
            let content = Some(content).filter(|content| !placeholder::holds(content.as_bytes()));
            unmatched.0.entry((heading, content)).or_default().push_back(calls);
            calls += u32::from(matches!(event, Event::Call(_)));
        }
        unmatched
    }

    fn take(&mut self, heading: Heading<'a>, content: String) -> Option<u32> {
        [Some(content), None].into_iter().find_map(|content| self.0.get_mut(&(heading, content))?.pop_front())
    }

    /// A history that was written by hand may not say that a call was denied. But a call that succeeded is
    /// not one that was denied here: that answer was lost, and another server let the call run.
    fn take_call(&mut self, call: &'a PastCall, succeeded: bool) -> Option<u32> {
        let as_told = is_denial(call.blocked.as_ref());
        [as_told, !as_told].into_iter().filter(|&was_denied| !(was_denied && succeeded)).find_map(
            |was_denied| {
                self.take(
                    Heading::Call { id: &call.id, tool: &call.tool, was_denied },
                    call.input.to_string(),
                )
            },
        )
    }
}

/// The result of each call that has one, by their places in `history`. It belongs to the oldest call of its id
/// that waits for one, which a denied call never does.
fn results(history: &[Past]) -> HashMap<usize, usize> {
    let (mut waiting, mut results) = (HashMap::<&str, VecDeque<usize>>::new(), HashMap::new());
    for (place, event) in history.iter().enumerate() {
        match event {
            Past::Call(call) if !is_denial(call.blocked.as_ref()) => {
                waiting.entry(&call.id).or_default().push_back(place);
            }
            Past::Result(result) => {
                let call = waiting.get_mut(result.id.as_str()).and_then(VecDeque::pop_front);
                results.extend(call.map(|call| (call, place)));
            }
            _ => {}
        }
    }
    results
}

impl Run<'_> {
    /// Records, in one step, the events of `history` that the episode lacks. What it has stays as it is.
    pub fn catch_up(&mut self, history: &[Past]) -> Result<()> {
        let recorded = Recording::from(self.journal.packed()?).unpack()?;
        let (mut unmatched, results) = (Unmatched::of(&recorded.events), results(history));
        let (mut packer, mut shadowed) = (self.journal.packer()?, Vec::new());
        // The index of the call that each result which is still to come answers.
        let mut awaited = HashMap::new();
        let (mut last_said, mut reference) = (None, None);
        for (place, event) in history.iter().enumerate() {
            let said = event.message().map(|(role, message)| (role, &message.text));
            match event {
                Past::Call(call) => {
                    let result = results.get(&place).copied();
                    let succeeded =
                        result.is_some_and(|at| matches!(&history[at], Past::Result(it) if !it.failed));
                    let waiting = match unmatched.take_call(call, succeeded) {
                        Some(index) => {
                            self.journal.contents.outline.unanswered.contains_key(&index).then_some(index)
                        }
                        None => Some(self.pack_call(&mut packer, call, &mut shadowed)?),
                    };
                    awaited.extend(result.zip(waiting));
                }
                Past::Result(result) => {
                    if let Some(call) = awaited.remove(&place) {
                        let (output, time) = (self.secrets.text(result.output.clone()), or_now(result.time));
                        packer.result(call, &CallResult { id: String::new(), output, time, ..*result })?;
                    }
                }
                Past::Reference { reference: told } => reference = Some(told),
                Past::Stop { .. } => continue,
                Past::System(_) | Past::User(_) | Past::Assistant(_) => {}
            }
            // As in `message`, a repeat of the very last event is a second report of it.
            if let Some((role, message)) = event.message().filter(|_| said != last_said)
                && unmatched.take(Heading::Message(role), message.text.clone()).is_none()
            {
                let (text, time) = (self.secrets.text(message.text.clone()), or_now(message.time));
                packer.message(role, &Message { text, hint: message.hint, time })?;
                if role == Role::User {
                    self.work();
                }
            }
            last_said = said;
        }
        if let Some(mut reference) = reference.cloned() {
            self.secrets.value(&mut reference);
            if reference != recorded.reference {
                packer.reference(&reference)?;
            }
        }
        self.follow_stops(history);
        if packer.added().index.is_empty() && self.state == self.journal.contents.state {
            return Ok(());
        }
        self.commit_shadowed(packer.added(), shadowed)
    }

    fn pack_call(
        &mut self,
        packer: &mut Packer,
        past: &PastCall,
        shadowed: &mut Vec<(u32, Block)>,
    ) -> Result<u32> {
        let PastCall { id, tool, input, cwd, time, blocked, shadowed: in_shadow, rulings, objected } =
            past.clone();
        if let Some(project) = self.project()? {
            self.works_in(&project.join(cwd.as_deref().unwrap_or_default()), None)?;
        }
        let context = Context { cwd, ..Context::default() };
        let (_, mut call, _) = self.prepared(Call { id, tool, input, time, context, ..Call::default() })?;
        let redacted = |block: Block| Block { reason: self.secrets.text(block.reason), ..block };
        (call.context.blocked, call.context.rulings) = (blocked.map(redacted), rulings);
        let index = packer.call(&call)?;
        shadowed.extend(in_shadow.map(|block| (index, redacted(block))));
        if let Some(denial) = call.context.blocked.as_ref().filter(|block| block.verdict == Level::Deny) {
            let (output, time) = (denial.message(), call.time);
            packer.result(index, &CallResult { output, failed: true, time, ..CallResult::default() })?;
        }
        self.work();
        self.state.met_objection |= call.context.rulings.iter().any(Ruling::is_objection);
        if let Some((answered, batch)) = objected {
            self.keep_objected(Objected { call: index, answered, batch });
        }
        Ok(index)
    }

    /// Takes from `history` how often the agent has been sent back in this turn. One that tells of no stop
    /// may come from a client that does not list them, so then this server's own count stands.
    fn follow_stops(&mut self, history: &[Past]) {
        if !history.iter().any(|event| matches!(event, Past::Stop { .. })) {
            return;
        }
        let sent_back = history.iter().fold(None, |turn: Option<u32>, event| match event {
            Past::Stop { send_back } => send_back.then(|| turn.unwrap_or(0) + 1),
            Past::User(_) | Past::Call(_) => turn.or(Some(0)),
            _ => turn,
        });
        match sent_back {
            Some(times) => {
                self.work();
                self.state.sent_back = times;
            }
            None => self.state.phase = Phase::Resting,
        }
    }

    /// How many calls the episode has.
    pub fn calls(&self) -> u32 {
        self.journal.contents.outline.calls
    }

    /// For a stop whose answer may have been lost: sending the agent back again uses up no further retry.
    pub fn repeat_stop(&mut self) {
        if self.is_working() {
            self.state.sent_back = self.state.sent_back.saturating_sub(1);
        }
    }

    /// For a call whose answer may have been lost: its index, if it is recorded and has not run since.
    pub fn find_call(&self, call: &Call) -> Result<Option<u32>> {
        let (recording, input) = (self.recording()?, self.redacted_call(call.clone()).input.to_string());
        for index in (0..recording.calls()).rev() {
            let recorded = recording.call(index);
            if recorded.tool() == call.tool && recorded.id()? == call.id && recorded.input()? == input {
                return Ok((!recorded.ran() || recorded.output()?.is_none()).then_some(index));
            }
        }
        Ok(None)
    }

    /// The event with which a client tells another server of `call`, which is recorded at `index`.
    pub fn past_call(&self, call: Call, index: u32) -> Result<Past> {
        let recording = self.recording()?;
        let Context { blocked, rulings, .. } = recording.call(index).context()?;
        let shadowed = self.journal.contents.shadowed.iter().find(|(call, _)| *call == index);
        let objected = self.state.objected.iter().find(|objected| objected.call == index);
        Ok(Past::Call(Box::new(PastCall {
            id: call.id,
            tool: call.tool,
            input: call.input,
            cwd: call.context.cwd,
            time: recording.call(index).time(),
            blocked,
            shadowed: shadowed.map(|(_, block)| block.clone()),
            rulings,
            objected: objected.map(|objected| (objected.answered, objected.batch.clone())),
        })))
    }
}

fn or_now(time: Option<Time>) -> Option<Time> {
    time.or_else(|| Some(Time::now()))
}
