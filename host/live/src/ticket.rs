//! Lets a hook have another process judge its call, which is recorded once whichever of the two dies.
//!
//! A ticket is a file that the hook makes in the store and keeps locked while it waits. The other process
//! records the call only while that lock is held, and first stamps the ticket with the call's place and time.
//! It does both under the episode's lock. So a hook that lets go of its ticket, and then joins the episode,
//! can tell whether the call is there, and knows that it will not be added later.

use std::fs::TryLockError;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use fs_err::os::unix::fs::{FileExt, OpenOptionsExt};
use fs_err::{self as fs, File};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sprag_model::{Block, HostError, Time};

use crate::run::unpacked;
use crate::{Result, Run};

/// The call's index and its time in milliseconds, little-endian. The hook's terms follow, as JSON.
const STAMP_BYTES: usize = 16;

pub struct Ticket(File);

impl Ticket {
    /// `terms` is what the other process must know besides the call.
    pub fn issue(path: &Path, terms: &impl Serialize) -> io::Result<Self> {
        let mut bytes = vec![0; STAMP_BYTES];
        serde_json::to_writer(&mut bytes, terms)?;
        let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(path)?;
        file.try_lock()?;
        file.write_all_at(&bytes, 0).map(|()| Self(file))
    }

    /// Takes the ticket and its terms, which can be done once.
    pub fn take<T: DeserializeOwned>(path: &Path) -> io::Result<(Self, T)> {
        let (mut file, mut bytes) =
            (File::options().read(true).write(true).open(path)?, Vec::with_capacity(1 << 10));
        fs::remove_file(path)?;
        file.read_to_end(&mut bytes)?;
        Ok((Self(file), serde_json::from_slice(bytes.get(STAMP_BYTES..).unwrap_or_default())?))
    }

    /// For the hook, when it stops waiting.
    pub fn withdraw(&self) -> io::Result<()> {
        _ = fs::remove_file(self.0.path());
        self.0.unlock()
    }

    /// For the other process. False once the hook has withdrawn the ticket, or has ended.
    pub fn is_awaited(&self) -> bool {
        matches!(self.0.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    /// Returns when the ticket is [awaited](Self::is_awaited) no longer.
    pub fn outwait(&self) -> io::Result<()> {
        self.0.lock_shared()
    }

    pub(crate) fn stamp(&self, index: u32, time: Option<Time>) -> Result<()> {
        if !self.is_awaited() {
            return Err(HostError::new("the hook waits for this verdict no longer").into());
        }
        Ok(self.0.write_all_at(stamp(index, time).as_flattened(), 0)?)
    }
}

fn stamp(index: u32, time: Option<Time>) -> [[u8; 8]; 2] {
    [u64::from(index).to_le_bytes(), time.map_or(-1, Time::unix_millis).to_le_bytes()]
}

impl Run<'_> {
    /// Says that the call which is judged next is that of another process, which issued `ticket`.
    pub fn judges_for(&mut self, ticket: Arc<Ticket>) {
        self.ticket = Some(ticket);
    }

    /// The verdict on the call that was recorded for a withdrawn `ticket`, if one was.
    pub fn verdict_for(&mut self, ticket: &Ticket) -> Result<Option<Option<Block>>> {
        let mut stamped = [[0; 8]; 2];
        ticket.0.read_exact_at(stamped.as_flattened_mut(), 0)?;
        let index = u64::from_le_bytes(stamped[0]) as u32;
        if stamped == [[0; 8]; 2] || index >= self.journal.contents.outline.calls {
            return Ok(None);
        }
        // If the process died right after stamping, a later call has taken that place.
        let recording = self.recording()?;
        let call = recording.call(index);
        self.judged = (stamp(index, call.time()) == stamped).then(|| unpacked(call)).transpose()?;
        Ok(self.judged.as_ref().map(|call| call.context.blocked.clone()))
    }
}
