//! The filesystem that a guest sees: one virtual root, with workspaces mounted in it.
//!
//! Writes stay in memory, under a quota, and end with the overlay. What lies beneath is fetched only
//! when it is needed. Errors are those that Linux gives.

mod contents;
mod names;
mod nodes;
mod resolve;

use std::sync::Arc;

use sprag_model::{HostError, Workspace};

pub use self::names::Open;
pub use self::nodes::NodeId;
use self::nodes::{Body, Inode};

#[derive(Clone)]
pub struct Mount {
    /// Absolute paths, all of which show the same files.
    pub at: Vec<String>,
    /// With none, it starts empty.
    pub lower: Option<Arc<dyn Workspace>>,
    pub writable: bool,
}

/// What may be written. Deleting gives nothing back. There is room besides for two copies of
/// whatever has been read from beneath.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    /// A hole counts as written. Default: 32 MiB.
    pub bytes: u64,
    /// Files and folders. Default: 10,000.
    pub nodes: u64,
    /// Of a new folder. Default: 128.
    pub depth: usize,
}

impl Default for Quota {
    fn default() -> Self {
        Self { bytes: 32 << 20, nodes: 10_000, depth: 128 }
    }
}

/// A refusal that the guest is told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Busy,
    CrossDevice,
    Exist,
    Invalid,
    IsDirectory,
    Loop,
    NameTooLong,
    NoEntry,
    NotDirectory,
    NotEmpty,
    NotPermitted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    Code(Code),
    /// What there was too much of.
    Quota(String),
    /// The absolute path of what was needed.
    Uncaptured(String),
    Host(HostError),
}

impl From<Code> for Error {
    fn from(code: Code) -> Self {
        Self::Code(code)
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// Running totals, for the caller's own limits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub fetched_bytes: u64,
    pub fetched_nodes: u64,
    /// Names looked at.
    pub steps: u64,
    written_bytes: u64,
    made_nodes: u64,
}

pub struct Overlay {
    /// The last is the read-only tree that holds the others.
    mounts: Vec<Mount>,
    touched: Vec<bool>,
    /// The first nodes are the tops of the mounts, in the same order.
    nodes: Vec<Inode>,
    root: NodeId,
    quota: Quota,
    usage: Usage,
}

impl Overlay {
    pub fn new(mut mounts: Vec<Mount>, quota: Quota) -> Self {
        let mut places: Vec<(Vec<String>, NodeId)> = Vec::new();
        for (index, mount) in mounts.iter().enumerate() {
            let parts = |path: &String| resolve::parts(path).map(str::to_owned).collect();
            places.extend(mount.at.iter().map(|path| (parts(path), NodeId(index))));
        }
        places.sort();
        let root = NodeId(mounts.len());
        mounts.push(Mount { at: Vec::new(), lower: None, writable: false });
        let top = |(mount, Mount { lower, .. }): (usize, &Mount)| Inode {
            body: Body::dir(lower.is_none()),
            mount,
            parent: Some(NodeId(mount)),
            origin: String::new(),
        };
        let nodes = mounts.iter().enumerate().map(top).collect();
        let touched = vec![false; mounts.len()];
        let mut overlay = Self { mounts, touched, nodes, root, quota, usage: Usage::default() };
        for (path, top) in places {
            overlay.attach(&path, top);
        }
        overlay
    }

    fn attach(&mut self, path: &[String], top: NodeId) {
        let Some((name, parents)) = path.split_last() else {
            self.root = top;
            return;
        };
        let folder = parents.iter().fold(self.root, |folder, name| {
            let known = self.dir(folder).entries.get(name).copied().flatten();
            known.unwrap_or_else(|| self.add(folder, name, Body::dir(true)))
        });
        self.dir(folder).entries.insert(name.clone(), Some(top));
    }

    pub fn root(&self) -> NodeId {
        self.root
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Whether any path has led into the mount at this index.
    pub fn touched(&self, mount: usize) -> bool {
        self.touched[mount]
    }

    pub fn check_writable(&self, node: NodeId) -> Result<()> {
        if self.mounts[self.nodes[node.0].mount].writable { Ok(()) } else { Err(Code::NotPermitted.into()) }
    }
}
