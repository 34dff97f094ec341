//! The table of nodes, filled from beneath as the guest explores.

use std::collections::BTreeMap;
use std::ops::Bound;

use sprag_model::{Bytes, HostError, Lookup, Node, NodeKind, Workspace};

use super::{Code, Error, Overlay, Result};
use crate::join;

/// A file or folder, whatever becomes of its name. Nodes are numbered as they are met, which
/// depends on the guest alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub(super) usize);

impl NodeId {
    /// Its inode number.
    pub fn number(self) -> u64 {
        self.0 as u64 + 1
    }
}

pub(super) struct Inode {
    pub body: Body,
    pub mount: usize,
    /// None once it is removed. The top of a mount is its own parent.
    pub parent: Option<NodeId>,
    /// Its path beneath, which a rename does not change.
    pub origin: String,
}

pub(super) enum Body {
    Dir(Dir),
    /// Only seen in a listing so far.
    Listed(NodeKind),
    Link(String),
    Unread {
        size: u64,
    },
    Read(Bytes),
    Written(Vec<u8>),
}

pub(super) struct Dir {
    /// None hides a name beneath.
    pub entries: BTreeMap<String, Option<NodeId>>,
    /// Whether nothing more lies beneath.
    pub complete: bool,
}

impl Body {
    pub fn dir(complete: bool) -> Self {
        Self::Dir(Dir { entries: BTreeMap::new(), complete })
    }
}

impl From<Node> for Body {
    fn from(node: Node) -> Self {
        match node {
            Node::File { size } => Self::Unread { size },
            Node::Dir => Self::dir(false),
            Node::Link(target) => Self::Link(target),
        }
    }
}

type Question<T> = fn(&dyn Workspace, &str) -> std::result::Result<Lookup<T>, HostError>;

impl Overlay {
    pub fn kind(&self, node: NodeId) -> NodeKind {
        match self.nodes[node.0].body {
            Body::Dir(_) => NodeKind::Dir,
            Body::Listed(kind) => kind,
            Body::Link(_) => NodeKind::Link,
            Body::Unread { .. } | Body::Read(_) | Body::Written(_) => NodeKind::File,
        }
    }

    /// A folder's size is 0.
    pub fn size(&mut self, node: NodeId) -> Result<u64> {
        Ok(match self.examined(node)? {
            Body::Dir(_) | Body::Listed(_) => 0,
            Body::Link(target) => target.len() as u64,
            Body::Unread { size } => *size,
            Body::Read(content) => content.len() as u64,
            Body::Written(content) => content.len() as u64,
        })
    }

    pub fn link_target(&mut self, node: NodeId) -> Result<String> {
        if self.kind(node) == NodeKind::Link
            && let Body::Link(target) = self.examined(node)?
        {
            return Ok(target.clone());
        }
        Err(Code::Invalid.into())
    }

    /// The entry of a folder whose name sorts next after `after`. Start with the empty name.
    pub fn next_entry(&mut self, folder: NodeId, after: &str) -> Result<Option<(String, NodeKind)>> {
        self.check_dir(folder)?;
        self.complete(folder)?;
        let next =
            self.dir(folder).entries.range::<str, _>((Bound::Excluded(after), Bound::Unbounded)).next();
        let next = next.and_then(|(name, node)| Some((name.clone(), (*node)?)));
        Ok(next.map(|(name, node)| (name, self.kind(node))))
    }

    pub fn check_dir(&self, node: NodeId) -> Result<()> {
        if self.kind(node) == NodeKind::Dir { Ok(()) } else { Err(Code::NotDirectory.into()) }
    }

    pub(super) fn dir(&mut self, folder: NodeId) -> &mut Dir {
        match &mut self.nodes[folder.0].body {
            Body::Dir(dir) => dir,
            _ => unreachable!("callers check that it is a folder"),
        }
    }

    pub(super) fn is_top(&self, node: NodeId) -> bool {
        node.0 < self.mounts.len()
    }

    pub(super) fn add(&mut self, folder: NodeId, name: &str, body: Body) -> NodeId {
        let Inode { mount, origin, .. } = &self.nodes[folder.0];
        let node = NodeId(self.nodes.len());
        self.nodes.push(Inode { body, mount: *mount, parent: Some(folder), origin: join(origin, name) });
        self.dir(folder).entries.insert(name.to_owned(), Some(node));
        node
    }

    pub(super) fn child(&mut self, folder: NodeId, name: &str) -> Result<Option<NodeId>> {
        match self.dir(folder) {
            Dir { entries, .. } if entries.contains_key(name) => return Ok(entries[name]),
            Dir { complete: true, .. } => return Ok(None),
            Dir { .. } => {}
        }
        let found =
            self.ask(folder, &join(&self.nodes[folder.0].origin, name), |lower, path| lower.stat(path))?;
        self.usage.fetched_nodes += u64::from(found.is_some());
        Ok(found.map(|node| self.add(folder, name, node.into())))
    }

    /// Its body, which is not [`Body::Listed`].
    pub(super) fn examined(&mut self, node: NodeId) -> Result<&mut Body> {
        if let Body::Listed(_) = self.nodes[node.0].body {
            self.nodes[node.0].body = self.fetch(node, |lower, path| lower.stat(path))?.into();
        }
        Ok(&mut self.nodes[node.0].body)
    }

    /// Asks about a node that is known to lie beneath.
    pub(super) fn fetch<T>(&self, node: NodeId, question: Question<T>) -> Result<T> {
        let path = &self.nodes[node.0].origin;
        self.ask(node, path, question)?.ok_or_else(|| self.uncaptured(node, path))
    }

    fn complete(&mut self, folder: NodeId) -> Result<()> {
        if self.dir(folder).complete {
            return Ok(());
        }
        for (name, kind) in self.fetch(folder, |lower, path| lower.list(path))? {
            if !self.dir(folder).entries.contains_key(&name) {
                self.usage.fetched_nodes += 1;
                self.add(
                    folder,
                    &name,
                    if kind == NodeKind::Dir { Body::dir(false) } else { Body::Listed(kind) },
                );
            }
        }
        let dir = self.dir(folder);
        dir.entries.retain(|_, node| node.is_some());
        dir.complete = true;
        Ok(())
    }

    /// Asks what lies beneath the mount of `near`.
    fn ask<T>(&self, near: NodeId, path: &str, question: Question<T>) -> Result<Option<T>> {
        let Some(lower) = &self.mounts[self.nodes[near.0].mount].lower else { return Ok(None) };
        match question(&**lower, path).map_err(Error::Host)? {
            Lookup::Found(answer) => Ok(Some(answer)),
            Lookup::Absent => Ok(None),
            Lookup::Uncaptured => Err(self.uncaptured(near, path)),
        }
    }

    fn uncaptured(&self, near: NodeId, path: &str) -> Error {
        let top =
            self.mounts[self.nodes[near.0].mount].at.first().map_or("", |top| top.trim_end_matches('/'));
        Error::Uncaptured(format!("{top}/{path}"))
    }
}
