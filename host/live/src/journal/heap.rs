//! Reads a journal's heap piece by piece, so that a step costs no more in a long episode.
//!
//! The file is not mapped: if another process truncated it, reading a mapping would kill this one with
//! SIGBUS, and a host lets a call through when its hook dies. A read just fails.

use std::sync::{Arc, Mutex, PoisonError};

use fs_err::File;
use fs_err::os::unix::fs::FileExt;
use sprag_model::{Heap, HostError, Span};

/// Neighbouring strings tend to be read together, so the file is read in aligned blocks of this size.
const BLOCK_BYTES: u32 = 8 << 10;

pub(crate) struct HeapFile {
    file: Arc<File>,
    /// How much of the file holds whole steps.
    committed: u32,
    /// What follows, and lies only in memory.
    added: Vec<u8>,
    /// The blocks that were read last, and where they begin.
    recent: Mutex<(u32, Vec<u8>)>,
}

impl HeapFile {
    pub(super) fn new(file: Arc<File>, committed: u32, added: &[u8]) -> Self {
        Self { file, committed, added: added.to_vec(), recent: Mutex::default() }
    }

    pub(super) fn len(&self) -> u32 {
        self.committed + self.added.len() as u32
    }

    fn unreadable(&self) -> String {
        format!("the journal `{}` is damaged or was cut short", self.file.path().display())
    }

    fn fetch(&self, start: u32, end: u32) -> Result<Vec<u8>, HostError> {
        let mut bytes = vec![0; (end - start) as usize];
        let read = self.file.read_exact_at(&mut bytes, start.into());
        read.map(|()| bytes).map_err(|cause| HostError::caused(self.unreadable(), cause))
    }
}

impl Heap for HeapFile {
    fn read(&self, span: Span) -> Result<Vec<u8>, HostError> {
        let within = |start: u32, bytes: &[u8]| {
            Some(bytes.get(Span { start: span.start.checked_sub(start)?, ..span }.range())?.to_vec())
        };
        let end = span.start.saturating_add(span.len);
        if end > self.committed {
            return within(self.committed, &self.added).ok_or_else(|| HostError::new(self.unreadable()));
        }
        if span.len == 0 || span.len > BLOCK_BYTES {
            return self.fetch(span.start, end);
        }
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = within(recent.0, &recent.1) {
            return Ok(bytes);
        }
        let start = span.start - span.start % BLOCK_BYTES;
        *recent = (start, self.fetch(start, end.next_multiple_of(BLOCK_BYTES).min(self.committed))?);
        within(start, &recent.1).ok_or_else(|| HostError::new(self.unreadable()))
    }
}
