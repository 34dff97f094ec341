//! A stored episode, opened for reading. It is immutable and shared between judgements.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use crate::effects::Analyses;
use crate::{
    Blobs, Call, CallResult, Context, Digest, Entry, Episode, Event, Hint, HostError, Level, Message, Packed,
    Role, Span,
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
    pub result: Option<Answer>,
    pub messages_before: u32,
    /// The size of all inputs, outputs and messages up to and including this call's input.
    pub size: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Answer {
    pub at: u32,
    pub output: Span,
    pub failed: bool,
    hint: Option<Hint>,
}

#[derive(Clone, Copy)]
pub(crate) struct Said {
    pub role: Role,
    pub prose: Span,
    pub calls_before: u32,
}

pub struct Recording {
    index: Box<[u8]>,
    pub(crate) slots: Vec<Slot>,
    pub(crate) messages: Vec<Said>,
    /// Where each tool's name lies in `tool_names`.
    pub(crate) tools: Vec<Range<usize>>,
    tool_names: String,
    /// The size of all inputs, outputs and messages.
    pub(crate) size: u64,
    root: Option<Span>,
    pub(crate) reference: Option<Span>,
    text: Bytes,
    prose: Prose,
    fetched_prose: OnceLock<Bytes>,
    by_tool: OnceLock<Vec<(u32, u32)>>,
    pub(crate) analyses: Analyses,
}

fn damaged() -> HostError {
    HostError::new("a stored episode is damaged").with_hint("run `sprag verify`")
}

impl Recording {
    pub fn open(index: &[u8], text: Bytes, prose: Prose) -> Result<Self, HostError> {
        let mut recording = Self {
            index: index.into(),
            slots: Vec::with_capacity(index.len() / 24),
            messages: Vec::with_capacity(index.len() / 8),
            tools: Vec::with_capacity(8),
            tool_names: String::with_capacity(256),
            size: 0,
            root: None,
            reference: None,
            text,
            prose,
            fetched_prose: OnceLock::new(),
            by_tool: OnceLock::new(),
            analyses: Analyses::default(),
        };
        let mut rest = index;
        while !rest.is_empty() {
            let (entry, later) = postcard::take_from_bytes(rest).map_err(|_| damaged())?;
            recording.note(entry, (index.len() - rest.len()) as u32)?;
            rest = later;
        }
        Ok(recording)
    }

    fn note(&mut self, entry: Entry, at: u32) -> Result<(), HostError> {
        match entry {
            Entry::Root(span) => self.root = Some(span),
            Entry::Reference(span) => self.reference = Some(span),
            Entry::Tool(span) => {
                let start = self.tool_names.len();
                self.tool_names.push_str(read(&self.text, span)?);
                // Names that overlapped could fill memory.
                (self.tool_names.len() <= self.text.len()).then_some(()).ok_or_else(damaged)?;
                self.tools.push(start..self.tool_names.len());
            }
            Entry::Message { role, prose, .. } => {
                self.size += u64::from(prose.len);
                self.messages.push(Said { role, prose, calls_before: self.calls() });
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
                    result: None,
                    messages_before,
                    size,
                });
            }
            Entry::Result { call, output, failed, hint } => {
                self.size += u64::from(output.len);
                let slot = self.slots.get_mut(call as usize).ok_or_else(damaged)?;
                slot.result = Some(Answer { at, output, failed, hint });
            }
        }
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

    /// The absolute path of the workspace, as the agent saw it.
    pub fn root(&self) -> Result<Option<&str>, HostError> {
        self.root.map(|span| self.str(span)).transpose()
    }

    pub(crate) fn str(&self, span: Span) -> Result<&str, HostError> {
        read(&self.text, span)
    }

    pub(crate) fn tool_name(&self, tool: u32) -> &str {
        &self.tool_names[self.tools[tool as usize].clone()]
    }

    pub(crate) fn prose(&self, span: Span) -> Result<&str, HostError> {
        let heap = match (&self.prose, self.fetched_prose.get()) {
            (Prose::Here(heap), _) | (_, Some(heap)) => heap,
            (Prose::Stored(digest, blobs), None) => {
                let heap = blobs.get(*digest)?;
                self.fetched_prose.get_or_init(|| heap)
            }
        };
        read(heap, span)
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
        let json = |span| serde_json::from_str(self.str(span)?).map_err(|_| damaged());
        let mut episode = Episode::default();
        let mut ids = Vec::new();
        for entry in Entry::all(&self.index) {
            match entry {
                Entry::Root(span) => episode.root = Some(self.str(span)?.to_owned()),
                Entry::Reference(span) => episode.reference = json(span)?,
                Entry::Tool(_) => {}
                Entry::Message { role, prose, hint } => {
                    episode
                        .events
                        .push(Event::message(role, Message { text: self.prose(prose)?.to_owned(), hint }));
                }
                Entry::Call { id, input, .. } => {
                    let call = self.call(ids.len() as u32);
                    ids.push(self.str(id)?);
                    episode.events.push(Event::Call(Call {
                        id: self.str(id)?.to_owned(),
                        tool: call.tool().to_owned(),
                        input: json(input)?,
                        context: call.context()?,
                        ..Call::default()
                    }));
                }
                Entry::Result { call, output, failed, hint } => {
                    let (id, output) = (ids[call as usize].to_owned(), self.str(output)?.to_owned());
                    episode.events.push(Event::Result(CallResult { id, output, failed, hint }));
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

fn read(heap: &[u8], span: Span) -> Result<&str, HostError> {
    heap.get(span.range()).and_then(|bytes| str::from_utf8(bytes).ok()).ok_or_else(damaged)
}

/// A call as it was recorded, whatever a guest may see of it.
#[derive(Clone, Copy)]
pub struct RecordedCall<'a> {
    pub(crate) recording: &'a Recording,
    pub(crate) index: u32,
    slot: &'a Slot,
}

impl<'a> RecordedCall<'a> {
    pub fn tool(self) -> &'a str {
        self.recording.tool_name(self.slot.tool)
    }

    /// JSON.
    pub fn input(self) -> Result<&'a str, HostError> {
        self.recording.str(self.slot.input)
    }

    pub fn context(self) -> Result<Context, HostError> {
        match self.recording.str(self.slot.context)? {
            "" => Ok(Context::default()),
            json => serde_json::from_str(json).map_err(|_| damaged()),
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
        self.ran() && self.slot.result.is_some_and(|result| !result.failed)
    }
}
