//! The stored form of an episode, which is read without parsing any transcript.
//!
//! An *index* is a sequence of [`Entry`] values in postcard's encoding. Entries point into two
//! heaps of UTF-8: *prose* for messages, which most guests never ask for, and *text* for the rest.
//! All three only ever grow at the end, so the form also suits an episode that is still running,
//! and an episode is an earlier state of another exactly if its three parts are prefixes.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::{
    Call, CallResult, Context, Digest, Episode, Event, Hasher, Hint, Level, Message, Role, Scores, Time,
};

/// Where a string lies in a heap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// Part of the store format: variants may be added at the end, and none may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    Root(Span),
    /// JSON.
    Reference(Span),
    /// Gives the next tool number its name.
    Tool(Span),
    Message {
        role: Role,
        prose: Span,
        hint: Option<Hint>,
    },
    /// `input` is JSON. `context` is a [`Context`] in JSON, or empty; `blocked` repeats its verdict.
    Call {
        id: Span,
        tool: u32,
        input: Span,
        context: Span,
        blocked: Option<Level>,
    },
    Result {
        call: u32,
        output: Span,
        failed: bool,
        hint: Option<Hint>,
    },
    /// When the event of the next entry happened.
    Time(Time),
    /// A result that does not say whether the call worked.
    UnknownResult {
        call: u32,
        output: Span,
        hint: Option<Hint>,
    },
    /// [`Scores`] in JSON. They stand for the episode up to here, so any later event voids them.
    Scores(Span),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PackError {
    #[error("event {event} is a result for `{id}`, but no earlier call with that id is unanswered")]
    Orphan { event: usize, id: String },
    #[error("the episode is larger than {} MiB", Packer::MAX_BYTES >> 20)]
    TooLarge,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Packed {
    pub index: Vec<u8>,
    pub text: Vec<u8>,
    pub prose: Vec<u8>,
    pub calls: u32,
}

impl Packed {
    /// Packs all of `episode` that a guest may see. Its name, task, label and marks are stored beside it.
    pub fn of(episode: &Episode) -> Result<Self, PackError> {
        let mut packer = Packer::default();
        if let Some(root) = &episode.root {
            packer.root(root)?;
        }
        if !episode.reference.is_null() {
            packer.reference(&episode.reference)?;
        }
        let mut unanswered = HashMap::<&str, VecDeque<u32>>::new();
        for (event, number) in episode.events.iter().zip(1..) {
            match event {
                Event::System(message) => packer.message(Role::System, message)?,
                Event::User(message) => packer.message(Role::User, message)?,
                Event::Assistant(message) => packer.message(Role::Assistant, message)?,
                Event::Call(call) => unanswered.entry(&call.id).or_default().push_back(packer.call(call)?),
                Event::Result(result) => {
                    let call = unanswered.get_mut(result.id.as_str()).and_then(VecDeque::pop_front);
                    let orphan = || PackError::Orphan { event: number, id: result.id.clone() };
                    packer.result(call.ok_or_else(orphan)?, result)?;
                }
            }
        }
        Ok(packer.packed)
    }

    /// The identity of an episode's content. `prose` is the digest of that heap.
    pub fn digest(index: &[u8], text: &[u8], prose: Digest, workspace: Option<Digest>) -> Digest {
        let workspace = workspace.as_ref().map_or(&[][..], |digest| &digest.0);
        Hasher::new("sprag episode 1").part(index).part(text).part(prose.0).part(workspace).finish()
    }

    /// Whether `later` holds all of this, and perhaps more after it. Times are compared only where both
    /// have some, so a transcript that was stored without its times is still recognised.
    pub fn is_prefix_of(&self, later: &Self) -> bool {
        let begins_alike = || match self.has_times() == later.has_times() {
            true => later.index.starts_with(&self.index),
            false => later.untimed_index().starts_with(&self.untimed_index()),
        };
        later.text.starts_with(&self.text) && later.prose.starts_with(&self.prose) && begins_alike()
    }

    pub fn has_times(&self) -> bool {
        Entry::all(&self.index).any(|entry| matches!(entry, Entry::Time(_)))
    }

    /// The index as it would be if no event had a time. The heaps do not depend on times.
    pub fn untimed_index(&self) -> Cow<'_, [u8]> {
        if !self.has_times() {
            return Cow::Borrowed(&self.index);
        }
        let mut packer = Packer::default();
        Entry::all(&self.index)
            .filter(|entry| !matches!(entry, Entry::Time(_)))
            .for_each(|entry| packer.push(entry));
        Cow::Owned(packer.packed.index)
    }
}

impl Entry {
    /// The entries of an index, as far as it is well formed.
    pub fn all(mut index: &[u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let entry;
            (entry, index) = postcard::take_from_bytes(index).ok()?;
            Some(entry)
        })
    }
}

/// Appends events to an episode.
#[derive(Clone, Default)]
pub struct Packer {
    packed: Packed,
    tools: HashMap<String, u32>,
    /// How much of each heap was written before this packer began.
    text_before: usize,
    prose_before: usize,
}

impl Packer {
    /// The most that one episode's text, or its prose, may hold.
    pub const MAX_BYTES: usize = 512 << 20;

    /// Continues an episode that is kept elsewhere. `tools` are in the order of their numbers, and `heaps`
    /// are the lengths of its text and its prose.
    pub fn resume(tools: impl IntoIterator<Item = String>, calls: u32, heaps: [u32; 2]) -> Self {
        let [text_before, prose_before] = heaps.map(|length| length as usize);
        let packed = Packed { calls, ..Packed::default() };
        Self { packed, tools: tools.into_iter().zip(0..).collect(), text_before, prose_before }
    }

    /// What this packer has added to each part. `calls` counts those before it too.
    pub fn added(&self) -> &Packed {
        &self.packed
    }

    pub fn root(&mut self, root: &str) -> Result<(), PackError> {
        let root = self.text(root)?;
        self.push(Entry::Root(root));
        Ok(())
    }

    pub fn reference(&mut self, reference: &serde_json::Value) -> Result<(), PackError> {
        let reference = self.json(reference)?;
        self.push(Entry::Reference(reference));
        Ok(())
    }

    pub fn message(&mut self, role: Role, message: &Message) -> Result<(), PackError> {
        let prose = append(&mut self.packed.prose, self.prose_before, &message.text)?;
        self.push_event(message.time, Entry::Message { role, prose, hint: message.hint });
        Ok(())
    }

    /// Returns the call's index.
    pub fn call(&mut self, call: &Call) -> Result<u32, PackError> {
        let tool = self.tool(&call.tool)?;
        let id = self.text(&call.id)?;
        let input = self.json(&call.input)?;
        let context =
            if call.context == Context::default() { Span::default() } else { self.json(&call.context)? };
        let blocked = call.context.blocked.as_ref().map(|block| block.verdict);
        self.push_event(call.time, Entry::Call { id, tool, input, context, blocked });
        self.packed.calls += 1;
        Ok(self.packed.calls - 1)
    }

    pub fn result(&mut self, call: u32, result: &CallResult) -> Result<(), PackError> {
        let (output, &CallResult { failed, unknown, hint, time, .. }) = (self.text(&result.output)?, result);
        let entry = match unknown && !failed {
            true => Entry::UnknownResult { call, output, hint },
            false => Entry::Result { call, output, failed, hint },
        };
        self.push_event(time, entry);
        Ok(())
    }

    pub fn scores(&mut self, scores: &Scores) -> Result<(), PackError> {
        let scores = self.json(scores)?;
        self.push(Entry::Scores(scores));
        Ok(())
    }

    fn tool(&mut self, name: &str) -> Result<u32, PackError> {
        if let Some(&number) = self.tools.get(name) {
            return Ok(number);
        }
        let number = self.tools.len() as u32;
        let span = self.text(name)?;
        self.push(Entry::Tool(span));
        self.tools.insert(name.to_owned(), number);
        Ok(number)
    }

    /// JSON is stored compact, with sorted keys, so that equal values have equal bytes.
    fn json(&mut self, value: &impl Serialize) -> Result<Span, PackError> {
        let start = self.packed.text.len();
        serde_json::to_writer(&mut self.packed.text, value).expect("JSON values serialise into memory");
        span(self.text_before + start, self.packed.text.len() - start)
    }

    fn text(&mut self, text: &str) -> Result<Span, PackError> {
        append(&mut self.packed.text, self.text_before, text)
    }

    fn push_event(&mut self, time: Option<Time>, event: Entry) {
        time.into_iter().map(Entry::Time).chain([event]).for_each(|entry| self.push(entry));
    }

    fn push(&mut self, entry: Entry) {
        postcard::to_io(&entry, &mut self.packed.index).expect("entries serialise into memory");
    }
}

fn append(heap: &mut Vec<u8>, before: usize, text: &str) -> Result<Span, PackError> {
    let span = span(before + heap.len(), text.len())?;
    heap.extend_from_slice(text.as_bytes());
    Ok(span)
}

fn span(start: usize, len: usize) -> Result<Span, PackError> {
    if start + len > Packer::MAX_BYTES {
        return Err(PackError::TooLarge);
    }
    Ok(Span { start: start as u32, len: len as u32 })
}
