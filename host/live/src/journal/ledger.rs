//! The format of a journal's ledger: a sequence of frames, each of which commits one step.
//!
//! A frame is a CRC-32, a length, and that many bytes of [`Frame`] in postcard's encoding. The numbers
//! take four bytes, little-endian, and the checksum covers all after it. Reading ends at the first
//! frame that is not whole, which is what a writer that was killed leaves behind.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sprag_model::{Block, Digest, HostError};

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

impl Frame<'_> {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = postcard::to_extend(self, vec![0; 8]).expect("frames serialise into memory");
        let length = bytes.len() as u32 - 8;
        bytes[4..8].copy_from_slice(&length.to_le_bytes());
        let checksum = crc32fast::hash(&bytes[4..]);
        bytes[..4].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }
}

/// The first frame of `bytes` and its size, if it is whole. `checker` is a hasher with no input.
fn first<'a>(bytes: &'a [u8], checker: &crc32fast::Hasher) -> Option<(Frame<'a>, usize)> {
    let (checksum, rest) = bytes.split_first_chunk()?;
    let covered = rest.get(..4 + u32::from_le_bytes(*rest.first_chunk()?) as usize)?;
    let mut checker = checker.clone();
    checker.update(covered);
    let whole = checker.finalize() == u32::from_le_bytes(*checksum);
    Some((whole.then(|| postcard::from_bytes(&covered[4..]).ok())??, 4 + covered.len()))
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
    pub notes: BTreeMap<String, Value>,
}

impl State {
    pub fn note<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, HostError> {
        self.notes.get(key).map(T::deserialize).transpose().map_err(HostError::new)
    }
}

/// The sum of a ledger's frames.
#[derive(Default)]
pub(crate) struct Contents {
    pub index: Vec<u8>,
    pub heaps: [u32; 2],
    pub state: State,
    pub shadowed: Vec<(u32, Block)>,
    /// How many bytes of the ledger are whole frames.
    pub(super) length: u64,
}

impl Contents {
    /// `on_disk` gives the real lengths of the heaps, which a power cut can leave behind the ledger.
    pub(super) fn read(ledger: &[u8], on_disk: [u64; 2]) -> serde_json::Result<Self> {
        let mut contents = Self { index: Vec::with_capacity(ledger.len()), ..Self::default() };
        let (mut state, checker) = (&b"{}"[..], crc32fast::Hasher::new());
        while let Some((frame, size)) = first(&ledger[contents.length as usize..], &checker) {
            if u64::from(frame.heaps[0]) > on_disk[0] || u64::from(frame.heaps[1]) > on_disk[1] {
                break;
            }
            if !frame.state.is_empty() {
                state = frame.state;
            }
            contents.add(frame, size);
        }
        Ok(Self { state: serde_json::from_slice(state)?, ..contents })
    }

    pub(super) fn add(&mut self, frame: Frame, size: usize) {
        self.index.extend_from_slice(frame.index);
        self.shadowed.extend(frame.shadowed);
        self.heaps = frame.heaps;
        self.length += size as u64;
    }
}
