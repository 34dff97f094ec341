//! A stored snapshot. Only the folders that are visited are loaded.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use sprag_model::{Blobs, Bytes, Digest, HostError, Lookup, Node, NodeKind, Workspace};

use crate::{Entry, Tree, join};

/// Trees can share subtrees, so a few small blobs could list without end.
const MAX_LISTED_BYTES: usize = 256 << 20;

pub struct Snapshot {
    root: Digest,
    pub(crate) blobs: Arc<dyn Blobs>,
    trees: Mutex<HashMap<Digest, Arc<Tree>>>,
}

impl Snapshot {
    /// Reads nothing yet.
    pub fn new(root: Digest, blobs: Arc<dyn Blobs>) -> Self {
        Self { root, blobs, trees: Mutex::default() }
    }

    /// Every entry with its path. A folder comes just before what is in it.
    pub fn entries(&self) -> Result<Vec<(String, Entry)>, HostError> {
        let (mut listed, mut size) = (Vec::new(), 0);
        let mut pending = vec![(String::new(), Entry::Dir(self.root))];
        while let Some((path, entry)) = pending.pop() {
            if let Entry::Dir(digest) = entry {
                for (name, entry) in self.tree(digest)?.entries.iter().rev() {
                    size += path.len() + name.len() + size_of::<(String, Entry)>();
                    if size > MAX_LISTED_BYTES {
                        return Err(HostError::new(format!(
                            "the snapshot `{}` is too large to list",
                            self.root
                        )));
                    }
                    pending.push((join(&path, name), entry.clone()));
                }
            }
            if !path.is_empty() && entry != Entry::Absent {
                listed.push((path, entry));
            }
        }
        Ok(listed)
    }

    fn tree(&self, digest: Digest) -> Result<Arc<Tree>, HostError> {
        let mut trees = self.trees.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tree) = trees.get(&digest) {
            return Ok(tree.clone());
        }
        Ok(trees.entry(digest).or_insert(Arc::new(Tree::load(digest, &*self.blobs)?)).clone())
    }

    fn entry(&self, path: &str) -> Result<Entry, HostError> {
        path.split_terminator('/').try_fold(Entry::Dir(self.root), |folder, name| {
            Ok(match folder {
                Entry::Dir(digest) => self.tree(digest)?.entry(name).clone(),
                Entry::Uncaptured(_) => Entry::Uncaptured(NodeKind::Special),
                _ => Entry::Absent,
            })
        })
    }
}

impl Workspace for Snapshot {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError> {
        Ok(self.entry(path)?.stat())
    }

    fn list(&self, path: &str) -> Result<Lookup<Vec<(String, NodeKind)>>, HostError> {
        Ok(match self.entry(path)? {
            Entry::Dir(digest) => self.tree(digest)?.list(),
            other => other.lacking(NodeKind::Dir),
        })
    }

    fn is_executable(&self, path: &str) -> Result<bool, HostError> {
        Ok(matches!(self.entry(path)?, Entry::File { executable: true, .. }))
    }

    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError> {
        Ok(match self.entry(path)? {
            Entry::File { content: Some(digest), .. } => Lookup::Found(self.blobs.get(digest)?),
            other => other.lacking(NodeKind::File),
        })
    }
}

/// The blobs that some snapshots refer to. A folder that several share is read once.
#[derive(Default)]
pub struct Reachable {
    // Kept apart, because a file may hold the same bytes as a tree that has not been read yet.
    trees: BTreeSet<Digest>,
    contents: BTreeSet<Digest>,
}

impl Reachable {
    /// Fails on a missing or damaged tree, and the set is then incomplete. File contents are not fetched.
    pub fn add(&mut self, root: Digest, blobs: &dyn Blobs) -> Result<(), HostError> {
        let mut pending = vec![root];
        while let Some(digest) = pending.pop() {
            if !self.trees.insert(digest) {
                continue;
            }
            for entry in Tree::load(digest, blobs)?.entries.into_values() {
                match entry {
                    Entry::Dir(digest) => pending.push(digest),
                    Entry::File { content, .. } => self.contents.extend(content),
                    Entry::Link(_) | Entry::Uncaptured(_) | Entry::Absent => {}
                }
            }
        }
        Ok(())
    }

    /// In rising order, each once.
    pub fn digests(&self) -> impl Iterator<Item = Digest> {
        self.trees.union(&self.contents).copied()
    }
}
