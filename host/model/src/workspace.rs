//! The agent's files, as a guest is given them: a stored snapshot in replay, a real folder when live.

use bytes::Bytes;

use crate::HostError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    File { size: u64 },
    Dir,
    Link(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lookup<T> {
    Found(T),
    Absent,
    /// The recording cannot say. This never reads as absent.
    Uncaptured,
}

/// A read-only tree. A path is relative and has no `.`, `..` or link among its parents; the root is `""`.
pub trait Workspace: Send + Sync {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError>;
    /// The names in a folder, sorted by their bytes.
    fn list(&self, path: &str) -> Result<Lookup<Vec<String>>, HostError>;
    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError>;
}
