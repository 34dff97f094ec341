//! The format of a journal's ledger: a sequence of frames, each of which commits one step.
//!
//! A frame is a CRC-32, a length, and that many bytes of [`Frame`] in postcard's encoding. The numbers
//! take four bytes, little-endian, and the checksum covers all after it. Reading ends at the first
//! frame that is not whole, which is what a writer that was killed leaves behind.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sprag_model::{Block, Digest, Entry, HostError, Role, Span};

use crate::objection::Objected;

/// Fields may be added at the end: a reader passes over what follows those that it knows.
#[derive(Serialize, Deserialize)]
pub(super) struct Frame<'a> {
    /// The lengths of the text and the prose after this step.
    pub heaps: [u32; 2],
    /// What the step adds to the index.
    pub index: &'a [u8],
    /// The new [`State`] as JSON, or nothing if it stays as it is.
    pub state: &'a [u8],
    /// Calls that would have been blocked, but for shadow mode.
    pub shadowed: Vec<(u32, Block)>,
}

/// All the frames up to some point, as one. It is encoded as a frame is, and only saves time: a ledger
/// in which its last frame is not found is read from the start. Their index is kept apart, so that a step
/// which does not need it takes no longer in a long episode.
#[derive(Serialize, Deserialize)]
pub(super) struct Summary<'a> {
    earlier: Prefix,
    pub last: Last,
    outline: Outline,
    #[serde(borrow)]
    sum: Frame<'a>,
}

/// The length and checksum of a start of the index.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Prefix {
    pub length: u64,
    checksum: u32,
}

impl Prefix {
    pub fn followed_by(self, bytes: &[u8]) -> Self {
        let mut checksum = crc32fast::Hasher::new_with_initial(self.checksum);
        checksum.update(bytes);
        Self { length: self.length + bytes.len() as u64, checksum: checksum.finalize() }
    }
}

/// Where the newest frame begins, and its checksum.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Last {
    pub at: u64,
    checksum: [u8; 4],
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(value, vec![0; 8]).expect("frames serialise into memory");
    let length = bytes.len() as u32 - 8;
    bytes[4..8].copy_from_slice(&length.to_le_bytes());
    let checksum = crc32fast::hash(&bytes[4..]);
    bytes[..4].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

/// What `bytes` begin with, and its encoding, if that is whole.
pub(super) fn first<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<(T, &'a [u8])> {
    let (checksum, rest) = bytes.split_first_chunk()?;
    let covered = rest.get(..4 + u32::from_le_bytes(*rest.first_chunk()?) as usize)?;
    let whole = crc32fast::hash(covered) == u32::from_le_bytes(*checksum);
    Some((whole.then(|| postcard::from_bytes(&covered[4..]).ok())??, &bytes[..4 + covered.len()]))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    /// Joined, with nothing said or done since.
    #[default]
    Joined,
    Working,
    /// The agent was let stop, and may be given more to do.
    Resting,
    Closed,
}

/// What is known of a run besides its events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    pub name: String,
    pub phase: Phase,
    /// How often in this turn the agent was sent back to work.
    pub sent_back: u32,
    /// The checkers that still flagged the run when the agent was last let stop.
    pub unmet: Vec<String>,
    /// The snapshot of the workspace at the last stop.
    pub workspace: Option<Digest>,
    /// When and to whom this turn's newest objections were given.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub objected: Vec<Objected>,
    /// Whether a call of this turn met an objection, or insisted on one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub met_objection: bool,
    /// What the user is yet to be told.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub for_user: Vec<String>,
    /// Unlike the other fields, these are kept when the run is filed.
    pub notes: BTreeMap<String, Value>,
}

impl State {
    pub(super) fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a state is plain data")
    }

    pub fn note<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, HostError> {
        self.notes.get(key).map(T::deserialize).transpose().map_err(HostError::other)
    }
}

/// What the next step needs to know of the index.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub calls: u32,
    pub tools: Vec<Span>,
    /// The id of each call that has no result.
    pub unanswered: BTreeMap<u32, Span>,
    pub root: Option<Span>,
    pub has_events: bool,
    /// The newest event, if it is a message.
    pub last_message: Option<(Role, Span)>,
}

impl Outline {
    fn add(&mut self, entry: Entry) {
        self.has_events |= matches!(entry, Entry::Call { .. } | Entry::Message { .. });
        self.last_message = match entry {
            Entry::Message { role, prose, .. } => Some((role, prose)),
            Entry::Scores(_) => self.last_message,
            _ => None,
        };
        match entry {
            Entry::Root(path) => self.root = Some(path),
            Entry::Tool(name) => self.tools.push(name),
            Entry::Call { id, .. } => {
                self.unanswered.insert(self.calls, id);
                self.calls += 1;
            }
            Entry::Result { call, .. } | Entry::UnknownResult { call, .. } => {
                _ = self.unanswered.remove(&call)
            }
            _ => {}
        }
    }
}

/// The sum of a ledger's frames.
#[derive(Default)]
pub(crate) struct Contents {
    /// The part of the index that the summary stands for.
    pub(super) earlier: Prefix,
    /// The rest of the index.
    pub(super) index: Vec<u8>,
    pub outline: Outline,
    pub heaps: [u32; 2],
    pub state: State,
    pub shadowed: Vec<(u32, Block)>,
    /// How many bytes of the ledger are whole frames.
    pub(super) length: u64,
    last: Last,
}

impl Frame<'_> {
    /// `on_disk` gives the real lengths of the heaps, which a power cut can leave behind the ledger.
    fn fits(&self, on_disk: [u64; 2]) -> bool {
        self.heaps.into_iter().zip(on_disk).all(|(needed, there)| u64::from(needed) <= there)
    }
}

impl Contents {
    /// Adds the whole frames with which `ledger` begins.
    pub(super) fn read(mut self, mut ledger: &[u8], on_disk: [u64; 2]) -> serde_json::Result<Self> {
        let mut state = None;
        self.index.reserve(ledger.len());
        while let Some((frame, bytes)) = first::<Frame>(ledger).filter(|(frame, _)| frame.fits(on_disk)) {
            state = Some(frame.state).filter(|state| !state.is_empty()).or(state);
            self.add(frame, bytes);
            ledger = &ledger[bytes.len()..];
        }
        Ok(Self { state: state.map_or(Ok(self.state), serde_json::from_slice)?, ..self })
    }

    /// As [`read`](Self::read), given the ledger only from the summary's last frame on.
    pub(super) fn resume(summary: Summary, ledger: &[u8], on_disk: [u64; 2]) -> Option<Self> {
        let Summary { earlier, last, outline, sum } = summary;
        let (_, known) = first::<Frame>(ledger)?;
        if !known.starts_with(&last.checksum) || !sum.fits(on_disk) {
            return None;
        }
        let (state, length) = (serde_json::from_slice(sum.state).ok()?, last.at + known.len() as u64);
        let Frame { heaps, shadowed, .. } = sum;
        let so_far = Self { earlier, index: Vec::new(), outline, heaps, state, shadowed, length, last };
        so_far.read(&ledger[known.len()..], on_disk).ok()
    }

    pub(super) fn whole_index(&self) -> Prefix {
        self.earlier.followed_by(&self.index)
    }

    /// For when all of the index has been written beside it.
    pub(super) fn summary(&self) -> Vec<u8> {
        let (state, shadowed) = (&self.state.encode(), self.shadowed.clone());
        let sum = Frame { heaps: self.heaps, index: &[], state, shadowed };
        encode(&Summary { earlier: self.whole_index(), last: self.last, outline: self.outline.clone(), sum })
    }

    /// `bytes` is the frame's encoding. The state is left to the caller.
    pub(super) fn add(&mut self, frame: Frame, bytes: &[u8]) {
        Entry::all(frame.index).for_each(|entry| self.outline.add(entry));
        self.index.extend_from_slice(frame.index);
        self.shadowed.extend(frame.shadowed);
        self.heaps = frame.heaps;
        self.last = Last { at: self.length, checksum: bytes.first_chunk().copied().unwrap_or_default() };
        self.length += bytes.len() as u64;
    }
}
