//! The manifest of one folder of a snapshot.
//!
//! A tree is stored as `sprag-tree`, a format byte, and then postcard's encoding of [`Tree`], with
//! names in the order of their bytes. Equal folders therefore share one blob.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sprag_model::{Blobs, Digest, HostError, Lookup, Node, NodeKind};

const MAGIC: &[u8] = b"sprag-tree";
const FORMAT: u8 = 1;

/// Where captured content goes.
pub trait BlobSink {
    fn has(&mut self, digest: Digest) -> Result<bool, HostError>;
    fn put(&mut self, bytes: &[u8]) -> Result<(), HostError>;
}

/// Stores `bytes` unless the sink has them already.
pub(crate) fn keep(sink: &mut dyn BlobSink, bytes: &[u8]) -> Result<Digest, HostError> {
    let digest = Digest::of(bytes);
    if !sink.has(digest)? {
        sink.put(bytes)?;
    }
    Ok(digest)
}

/// The position of each variant is stored, so a new one goes last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    /// With no `content`, only the size was captured.
    File {
        size: u64,
        executable: bool,
        content: Option<Digest>,
    },
    /// The digest of its [`Tree`].
    Dir(Digest),
    Link(String),
    /// Only its name and kind are known.
    Uncaptured(NodeKind),
    /// It was looked for, and was not there.
    Absent,
}

impl Entry {
    pub fn kind(&self) -> Option<NodeKind> {
        match self {
            Self::File { .. } => Some(NodeKind::File),
            Self::Dir(_) => Some(NodeKind::Dir),
            Self::Link(_) => Some(NodeKind::Link),
            Self::Uncaptured(kind) => Some(*kind),
            Self::Absent => None,
        }
    }

    pub(crate) fn stat(&self) -> Lookup<Node> {
        match self {
            Self::File { size, .. } => Lookup::Found(Node::File { size: *size }),
            Self::Dir(_) | Self::Uncaptured(NodeKind::Dir) => Lookup::Found(Node::Dir),
            Self::Link(target) => Lookup::Found(Node::Link(target.clone())),
            Self::Uncaptured(_) => Lookup::Uncaptured,
            Self::Absent => Lookup::Absent,
        }
    }

    /// The answer to a question that this entry cannot answer as a `wanted`.
    pub(crate) fn lacking<T>(&self, wanted: NodeKind) -> Lookup<T> {
        if self.kind() == Some(wanted) || self.stat() == Lookup::Uncaptured {
            Lookup::Uncaptured
        } else {
            Lookup::Absent
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree {
    /// Whether `entries` has every name in the folder. If not, any other name is uncaptured.
    pub complete: bool,
    pub entries: BTreeMap<String, Entry>,
}

impl Tree {
    pub fn load(digest: Digest, blobs: &dyn Blobs) -> Result<Self, HostError> {
        let bytes = blobs.get(digest)?;
        let damaged =
            || HostError::new(format!("`{digest}` is not a sound snapshot")).with_hint("run `sprag verify`");
        let (&format, body) = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first).ok_or_else(damaged)?;
        if format != FORMAT {
            return Err(HostError::new(format!("a newer Sprag made this snapshot, in format {format}"))
                .with_hint("upgrade Sprag"));
        }
        let plain = |name: &String| !matches!(name.as_str(), "" | "." | "..") && !name.contains(['/', '\0']);
        postcard::from_bytes::<Self>(body)
            .ok()
            .filter(|tree| tree.entries.keys().all(plain))
            .ok_or_else(damaged)
    }

    pub fn store(&self, sink: &mut dyn BlobSink) -> Result<Digest, HostError> {
        keep(sink, &postcard::to_extend(self, [MAGIC, &[FORMAT]].concat()).map_err(HostError::other)?)
    }

    pub(crate) fn entry(&self, name: &str) -> &Entry {
        let unlisted = if self.complete { &Entry::Absent } else { &Entry::Uncaptured(NodeKind::Special) };
        self.entries.get(name).unwrap_or(unlisted)
    }

    pub(crate) fn list(&self) -> Lookup<Vec<(String, NodeKind)>> {
        if !self.complete {
            return Lookup::Uncaptured;
        }
        Lookup::Found(
            self.entries.iter().filter_map(|(name, entry)| Some((name.clone(), entry.kind()?))).collect(),
        )
    }
}
