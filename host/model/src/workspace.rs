//! The agent's files, as a guest is given them: a stored snapshot in replay, a real folder when live.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::HostError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    File { size: u64 },
    Dir,
    Link(String),
}

/// What a listing says of an entry. Snapshots store the position of each variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeKind {
    File,
    Dir,
    Link,
    /// A pipe, socket or device.
    Special,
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
    /// The entries of a folder, uncaptured ones too, sorted by the bytes of their names.
    fn list(&self, path: &str) -> Result<Lookup<Vec<(String, NodeKind)>>, HostError>;
    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError>;
    /// Only native checkers can tell.
    fn is_executable(&self, _path: &str) -> Result<bool, HostError> {
        Ok(false)
    }
    /// Where the tree lies, if it is a real folder. A native checker runs on a view of that, and needs no copy.
    fn folder(&self) -> Option<&std::path::Path> {
        None
    }
}
