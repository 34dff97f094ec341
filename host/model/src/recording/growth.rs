//! Lets a recording follow its episode as that grows, so that its earlier entries are parsed only once.

use std::sync::Arc;

use bytes::Bytes;

use super::{Recording, damaged};
use crate::heap::Source;
use crate::{Entry, Heap, HostError, Span, Time};

/// All that adding a call changes, as it was before.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    index_bytes: usize,
    calls: u32,
    tools: usize,
    tool_name_bytes: usize,
    size: u64,
    end: Option<Time>,
    scores: Option<Span>,
}

impl Recording {
    /// Adds the entries of `index`, and then those of a `call` that [`take_back`](Self::take_back) can remove.
    /// The heaps hold the strings of both, and `text_bytes` is the length of `text`.
    pub fn grown(
        mut self,
        index: &[u8],
        call: &[u8],
        text_bytes: usize,
        [text, prose]: [Arc<dyn Heap>; 2],
    ) -> Result<Self, HostError> {
        (self.text, self.prose) = (Source::lazy(text), Source::lazy(prose));
        self.append(index, text_bytes)?;
        self.before_call = Some(Extent {
            index_bytes: self.index.len(),
            calls: self.calls(),
            tools: self.tools.len(),
            tool_name_bytes: self.tool_names.len(),
            size: self.size,
            end: self.end,
            scores: self.scores,
        });
        self.append(call, text_bytes)?;
        Ok(self)
    }

    /// Removes the call that [`grown`](Self::grown) added, and lets go of the heaps until it grows again.
    pub fn take_back(&mut self) {
        let Some(before) = self.before_call.take() else { return };
        for (call, slot) in (before.calls..).zip(self.slots.drain(before.calls as usize..)) {
            if let Some(pairs) = self.by_tool.get_mut() {
                pairs.remove(pairs.partition_point(|&pair| pair < (slot.tool, call)));
            }
        }
        self.index.truncate(before.index_bytes);
        self.tools.truncate(before.tools);
        self.tool_names.truncate(before.tool_name_bytes);
        self.analyses.resize(self.slots.len());
        (self.size, self.end, self.scores) = (before.size, before.end, before.scores);
        (self.text, self.prose) = (Source::Here(Bytes::new()), Source::Here(Bytes::new()));
    }

    pub(super) fn append(&mut self, index: &[u8], text_bytes: usize) -> Result<(), HostError> {
        let known_calls = self.calls();
        self.index.extend_from_slice(index);
        let (mut rest, mut time) = (index, None);
        while !rest.is_empty() {
            let (entry, later) = postcard::take_from_bytes(rest).map_err(|_| damaged())?;
            self.note(entry, (self.index.len() - rest.len()) as u32, time)?;
            time = if let Entry::Time(time) = entry { Some(time) } else { None };
            // Names that overlapped could fill memory.
            (self.tool_names.len() <= text_bytes).then_some(()).ok_or_else(damaged)?;
            rest = later;
        }
        if let Some(pairs) = self.by_tool.get_mut() {
            for pair in self.slots[known_calls as usize..].iter().map(|slot| slot.tool).zip(known_calls..) {
                pairs.insert(pairs.partition_point(|&earlier| earlier < pair), pair);
            }
        }
        self.analyses.resize(self.slots.len());
        Ok(())
    }
}
