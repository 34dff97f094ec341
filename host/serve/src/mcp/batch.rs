//! Batches, which revision 2025-03-26 requires and the next one removed.
//!
//! A batch is taken apart, so that each of its messages is judged and sent on like any other. The responses
//! are gathered, and go back as one batch.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

const REVISION: &str = "2025-03-26";

/// Whether a session may hold batches, given the `protocolVersion` of its handshake.
pub(in crate::mcp) fn are_allowed(version: &Value) -> bool {
    version == REVISION
}

/// Each message of a batch as a line of its own, byte for byte. None if the line is no batch.
pub(in crate::mcp) fn split(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let messages: Vec<&RawValue> = serde_json::from_slice(line).ok()?;
    let lines = messages.iter().map(|message| [message.get().as_bytes(), b"\n"].concat());
    (!messages.is_empty()).then(|| lines.collect())
}

/// One line that holds these lines as a batch. A batch of notifications gets no reply, so none is empty.
pub(in crate::mcp) fn joined(lines: &[Vec<u8>]) -> Option<Vec<u8>> {
    let messages: Vec<_> = lines.iter().map(|line| line.trim_ascii()).collect();
    (!messages.is_empty()).then(|| [b"[", &messages.join(&b',')[..], b"]\n"].concat())
}

/// The batches that still lack a response. A request's id is given as JSON text.
#[derive(Default)]
pub(in crate::mcp) struct OpenBatches {
    opened: u64,
    batch_of: HashMap<String, u64>,
    /// By the batch's number: how many responses it lacks, and those that it has.
    batches: HashMap<u64, (usize, Vec<Vec<u8>>)>,
}

impl OpenBatches {
    /// Returns the batch's reply, if no request of it is `unanswered`.
    pub fn open(&mut self, unanswered: Vec<String>, responses: Vec<Vec<u8>>) -> Option<Vec<u8>> {
        if unanswered.is_empty() {
            return joined(&responses);
        }
        self.opened += 1;
        self.batches.insert(self.opened, (unanswered.len(), responses));
        self.batch_of.extend(unanswered.into_iter().map(|id| (id, self.opened)));
        None
    }

    pub fn awaits(&self, id: &str) -> bool {
        self.batch_of.contains_key(id)
    }

    /// Takes the response to a request, or none for one that was cancelled, and returns what the client is
    /// to get now: the response itself if it belongs to no batch, or a batch that it completes.
    pub fn settle(&mut self, id: &str, response: Option<Vec<u8>>) -> Option<Vec<u8>> {
        let Some(number) = self.batch_of.remove(id) else { return response };
        let (lacking, responses) = self.batches.get_mut(&number)?;
        responses.extend(response);
        *lacking -= 1;
        if *lacking > 0 {
            return None;
        }
        joined(&self.batches.remove(&number)?.1)
    }
}
