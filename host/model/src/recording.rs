//! A stored episode, opened for reading. It is immutable and shared between judgements.

mod growth;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use crate::effects::Analyses;
use crate::heap::{Rewrite, Source};
use crate::{
    Blobs, Call, CallResult, Context, Digest, Entry, Episode, Event, Form, Heap, Hint, HostError, Level,
    Message, Packed, Role, Scores, Span, Status, Time,
};

/// The heap of messages, which is fetched only when one is read.
pub enum Prose {
    Here(Bytes),
    Stored(Digest, Arc<dyn Blobs>),
}

/// A call's place in the recording.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub tool: u32,
    pub input: Span,
    context: Span,
    pub blocked: Option<Level>,
    /// Where its entry starts in the index.
    pub at: u32,
    pub time: Option<Time>,
    pub result: Option<Answer>,
    pub messages_before: u32,
    /// The size of all inputs, outputs and messages up to and including this call's input.
    pub size: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Answer {
    pub at: u32,
    pub output: Span,
    /// [`Status::Unanswered`] where the result does not say whether the call worked.
    pub status: Status,
    hint: Option<Hint>,
}

#[derive(Clone, Copy)]
pub(crate) struct Said {
    pub role: Role,
    pub prose: Span,
    pub calls_before: u32,
    pub time: Option<Time>,
}

pub struct Recording {
    index: Vec<u8>,
    pub(crate) slots: Vec<Slot>,
    pub(crate) messages: Vec<Said>,
    /// Where each tool's name lies in `tool_names`.
    pub(crate) tools: Vec<Range<usize>>,
    tool_names: String,
    /// The size of all inputs, outputs and messages.
    pub(crate) size: u64,
    root: Option<Span>,
    pub(crate) reference: Option<Span>,
    scores: Option<Span>,
    /// The time of the last event that has one.
    pub(crate) end: Option<Time>,
    text: Source,
    prose: Source,
    by_tool: OnceLock<Vec<(u32, u32)>>,
    pub(crate) analyses: Analyses,
    before_call: Option<growth::Extent>,
}

pub(crate) fn damaged() -> HostError {
    HostError::new("a stored episode is damaged").with_hint("run `sprag verify`")
}

impl Recording {
    pub fn open(index: &[u8], text: Bytes, prose: Prose) -> Result<Self, HostError> {
        Self::over(index, text.len(), Source::Here(text), prose.into())
    }

    /// For heaps that are read piece by piece, as they are asked for. `text_bytes` is the length of `text`.
    pub fn lazy(
        index: &[u8],
        text_bytes: usize,
        [text, prose]: [Arc<dyn Heap>; 2],
    ) -> Result<Self, HostError> {
        Self::over(index, text_bytes, Source::lazy(text), Source::lazy(prose))
    }

    /// The same episode, in which each string passes through `rewrite` when it is first read.
    pub fn rewritten(
        self: &Arc<Self>,
        rewrite: impl for<'a> Fn(&'a str, Form) -> Cow<'a, str> + Send + Sync + 'static,
    ) -> Self {
        let rewrite: Arc<Rewrite> = Arc::new(rewrite);
        Self {
            index: self.index.clone(),
            slots: self.slots.clone(),
            messages: self.messages.clone(),
            tools: self.tools.clone(),
            tool_names: self.tool_names.clone(),
            text: Source::rewritten(self.clone(), |original| &original.text, rewrite.clone()),
            prose: Source::rewritten(self.clone(), |original| &original.prose, rewrite),
            by_tool: OnceLock::new(),
            analyses: Analyses::default(),
            ..**self
        }
    }

    fn over(index: &[u8], text_bytes: usize, text: Source, prose: Source) -> Result<Self, HostError> {
        let mut recording = Self {
            index: Vec::with_capacity(index.len()),
            slots: Vec::with_capacity(index.len() / 24),
            messages: Vec::with_capacity(index.len() / 8),
            tools: Vec::with_capacity(8),
            tool_names: String::with_capacity(256),
            size: 0,
            root: None,
            reference: None,
            scores: None,
            end: None,
            text,
            prose,
            by_tool: OnceLock::new(),
            analyses: Analyses::default(),
            before_call: None,
        };
        recording.append(index, text_bytes)?;
        Ok(recording)
    }

    fn note(&mut self, entry: Entry, at: u32, time: Option<Time>) -> Result<(), HostError> {
        self.scores = None;
        match entry {
            Entry::Scores(span) => self.scores = Some(span),
            Entry::Time(time) => self.end = Some(time),
            Entry::Root(span) => self.root = Some(span),
            Entry::Reference(span) => self.reference = Some(span),
            Entry::Tool(span) => {
                let start = self.tool_names.len();
                self.tool_names.push_str(self.text.read(span, Form::Plain)?);
                self.tools.push(start..self.tool_names.len());
            }
            Entry::Message { role, prose, .. } => {
                self.size += u64::from(prose.len);
                self.messages.push(Said { role, prose, calls_before: self.calls(), time });
            }
            Entry::Call { tool, input, context, blocked, .. } => {
                self.tools.get(tool as usize).ok_or_else(damaged)?;
                self.size += u64::from(input.len);
                let (messages_before, size) = (self.messages.len() as u32, self.size);
                self.slots.push(Slot {
                    tool,
                    input,
                    context,
                    blocked,
                    at,
                    time,
                    result: None,
                    messages_before,
                    size,
                });
            }
            Entry::Result { call, output, failed, hint } => {
                let status = if failed { Status::Failed } else { Status::Succeeded };
                self.answer(call, Answer { at, output, status, hint })?;
            }
            Entry::UnknownResult { call, output, hint } => {
                self.answer(call, Answer { at, output, status: Status::Unanswered, hint })?;
            }
        }
        Ok(())
    }

    fn answer(&mut self, call: u32, answer: Answer) -> Result<(), HostError> {
        self.size += u64::from(answer.output.len);
        self.slots.get_mut(call as usize).ok_or_else(damaged)?.result = Some(answer);
        Ok(())
    }

    /// The number of calls.
    pub fn calls(&self) -> u32 {
        self.slots.len() as u32
    }

    /// # Panics
    /// If `index` is not below [`calls`](Self::calls).
    pub fn call(&self, index: u32) -> RecordedCall<'_> {
        RecordedCall { recording: self, index, slot: &self.slots[index as usize] }
    }

    /// The entries that lie between call `index` and the call before it.
    pub fn since_call_before(&self, index: u32) -> impl Iterator<Item = Entry> {
        let start = index.checked_sub(1).map_or(0, |before| self.slots[before as usize].at);
        Entry::all(&self.index[start as usize..self.slots[index as usize].at as usize])
            .skip((index > 0).into())
    }

    /// The absolute path of the workspace, as the agent saw it when the episode began.
    pub fn root(&self) -> Result<Option<&str>, HostError> {
        self.root.map(|span| self.str(span)).transpose()
    }

    /// What checkers answered live on the episode as it now stands.
    pub fn live_scores(&self) -> Result<Scores, HostError> {
        self.scores.map_or_else(|| Ok(Scores::new()), |span| self.parsed(span))
    }

    pub(crate) fn str(&self, span: Span) -> Result<&str, HostError> {
        self.text.read(span, Form::Plain)
    }

    pub(crate) fn json(&self, span: Span) -> Result<&str, HostError> {
        self.text.read(span, Form::Json)
    }

    fn parsed<T: serde::de::DeserializeOwned>(&self, span: Span) -> Result<T, HostError> {
        serde_json::from_str(self.json(span)?).map_err(|_| damaged())
    }

    pub(crate) fn tool_name(&self, tool: u32) -> &str {
        &self.tool_names[self.tools[tool as usize].clone()]
    }

    pub(crate) fn prose(&self, span: Span) -> Result<&str, HostError> {
        self.prose.read(span, Form::Plain)
    }

    /// `(tool, call)` for every call, sorted.
    pub(crate) fn by_tool(&self) -> &[(u32, u32)] {
        self.by_tool.get_or_init(|| {
            let mut pairs: Vec<_> = self.slots.iter().map(|slot| slot.tool).zip(0..).collect();
            pairs.sort_unstable();
            pairs
        })
    }

    /// The episode again, without what is stored beside it: its name, task, label and marks.
    pub fn unpack(&self) -> Result<Episode, HostError> {
        let mut episode = Episode::default();
        let (mut ids, mut next_time) = (Vec::new(), None);
        for entry in Entry::all(&self.index) {
            let time = next_time.take();
            let result = |call: u32, output, hint| {
                let (id, output) = (String::from(ids[call as usize]), self.str(output)?.to_owned());
                Ok::<_, HostError>(CallResult { id, output, hint, time, ..CallResult::default() })
            };
            match entry {
                Entry::Root(span) => episode.root = Some(self.str(span)?.to_owned()),
                Entry::Reference(span) => episode.reference = self.parsed(span)?,
                Entry::Time(time) => next_time = Some(time),
                Entry::Tool(_) | Entry::Scores(_) => {}
                Entry::Message { role, prose, hint } => {
                    episode.events.push(Event::message(
                        role,
                        Message { text: self.prose(prose)?.to_owned(), hint, time },
                    ));
                }
                Entry::Call { id, input, .. } => {
                    let call = self.call(ids.len() as u32);
                    ids.push(self.str(id)?);
                    episode.events.push(Event::Call(Call {
                        id: self.str(id)?.to_owned(),
                        tool: call.tool().to_owned(),
                        input: self.parsed(input)?,
                        time,
                        context: call.context()?,
                        ..Call::default()
                    }));
                }
                Entry::Result { call, output, failed, hint } => {
                    episode.events.push(Event::Result(CallResult { failed, ..result(call, output, hint)? }));
                }
                Entry::UnknownResult { call, output, hint } => {
                    episode
                        .events
                        .push(Event::Result(CallResult { unknown: true, ..result(call, output, hint)? }));
                }
            }
        }
        Ok(episode)
    }
}

impl From<Packed> for Recording {
    fn from(packed: Packed) -> Self {
        Self::open(&packed.index, packed.text.into(), Prose::Here(packed.prose.into()))
            .expect("the packer writes a well-formed index")
    }
}

/// A call as it was recorded, whatever a guest may see of it.
#[derive(Clone, Copy)]
pub struct RecordedCall<'a> {
    pub(crate) recording: &'a Recording,
    pub(crate) index: u32,
    slot: &'a Slot,
}

impl<'a> RecordedCall<'a> {
    pub fn id(self) -> Result<&'a str, HostError> {
        match Entry::all(&self.recording.index[self.slot.at as usize..]).next() {
            Some(Entry::Call { id, .. }) => self.recording.str(id),
            _ => Err(damaged()),
        }
    }

    pub fn tool(self) -> &'a str {
        self.recording.tool_name(self.slot.tool)
    }

    /// JSON.
    pub fn input(self) -> Result<&'a str, HostError> {
        self.recording.json(self.slot.input)
    }

    pub fn time(self) -> Option<Time> {
        self.slot.time
    }

    pub fn context(self) -> Result<Context, HostError> {
        match self.slot.context.len {
            0 => Ok(Context::default()),
            _ => self.recording.parsed(self.slot.context),
        }
    }

    pub fn output(self) -> Result<Option<&'a str>, HostError> {
        self.slot.result.map(|result| self.recording.str(result.output)).transpose()
    }

    pub fn hint(self) -> Option<Hint> {
        self.slot.result?.hint
    }

    /// False for a call that was blocked when it was made, unless a person then approved it.
    pub fn ran(self) -> bool {
        match self.slot.blocked {
            None => true,
            Some(Level::Ask) => self.slot.result.is_some(),
            Some(Level::Deny) => false,
        }
    }

    pub fn succeeded(self) -> bool {
        self.ran() && self.slot.result.is_some_and(|result| result.status == Status::Succeeded)
    }

    /// Whether it ran and reported a failure. A call whose status is unknown has not.
    pub fn failed(self) -> bool {
        self.ran() && self.slot.result.is_some_and(|result| result.status == Status::Failed)
    }

    /// The level of the block that was enforced when the call was made.
    pub fn blocked(self) -> Option<Level> {
        self.slot.blocked
    }
}
