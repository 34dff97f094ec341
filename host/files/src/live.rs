//! A real folder that records what it was asked, so that a live judgement can be replayed.
//!
//! Every answer comes from the record, and the first answer to a question stands. So the guest sees
//! exactly what the stored snapshot will show, rewritten content included. Ignore files do not
//! apply: only what a guest names is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use sprag_model::{Bytes, Digest, HostError, Lookup, Node, NodeKind, Workspace};

use crate::tree::keep;
use crate::{BlobSink, Entry, Folder, Policy, Tree, split};

pub struct Live {
    folder: Folder,
    policy: Policy,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    /// By the folder's path. A subfolder's entry is uncaptured until the record is stored.
    trees: BTreeMap<String, Tree>,
    examined: BTreeSet<String>,
    listed: BTreeSet<String>,
    /// None for a file that was left out.
    contents: BTreeMap<String, Option<Bytes>>,
    bytes: u64,
}

impl Record {
    fn tree(&mut self, path: &str) -> &mut Tree {
        self.trees.entry(path.to_owned()).or_default()
    }
}

impl Live {
    pub fn new(folder: Folder, policy: Policy) -> Self {
        Self { folder, policy, record: Mutex::default() }
    }

    /// Stores the answers so far as a snapshot in which all else is uncaptured. None if there were none.
    pub fn store(&self, sink: &mut dyn BlobSink) -> Result<Option<Digest>, HostError> {
        let record = self.record();
        let mut trees = record.trees.clone();
        let amend = |trees: &mut BTreeMap<String, Tree>, path: &str, change: &dyn Fn(&mut Entry)| {
            let (folder, name) = split(path);
            trees
                .get_mut(folder)
                .and_then(|tree| tree.entries.get_mut(name))
                .map(change)
                .expect("it was examined");
        };
        for (path, bytes) in &record.contents {
            let digest = bytes.as_ref().map(|bytes| keep(sink, bytes)).transpose()?;
            amend(&mut trees, path, &|entry| {
                if let Entry::File { content, .. } = entry {
                    *content = digest;
                }
            });
        }
        // A folder's path sorts before those within it.
        while let Some((path, tree)) = trees.pop_last() {
            let digest = tree.store(sink)?;
            if path.is_empty() {
                return Ok(Some(digest));
            }
            amend(&mut trees, &path, &|entry| *entry = Entry::Dir(digest));
        }
        Ok(None)
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn entry(&self, record: &mut Record, path: &str) -> Result<Entry, HostError> {
        if path.is_empty() {
            return Ok(Entry::Uncaptured(NodeKind::Dir));
        }
        let (folder, name) = split(path);
        if !record.examined.contains(path) {
            match self.entry(record, folder)? {
                Entry::Uncaptured(NodeKind::Dir) => {}
                Entry::Uncaptured(_) => return Ok(Entry::Uncaptured(NodeKind::Special)),
                _ => return Ok(Entry::Absent),
            }
            let (found, tree) = (self.examine(path)?, record.tree(folder));
            if !tree.complete || found.kind() == tree.entry(name).kind() {
                tree.entries.insert(name.to_owned(), found);
            }
            record.examined.insert(path.to_owned());
        }
        Ok(record.tree(folder).entry(name).clone())
    }

    fn examine(&self, path: &str) -> Result<Entry, HostError> {
        let mut entry = self.folder.examine(path)?.unwrap_or(Entry::Uncaptured(NodeKind::Special));
        if let Entry::File { size, .. } = &mut entry
            && self.policy.rewrite.is_some()
            && let Some(content) = self.content(path, 0)?
        {
            *size = content.len() as u64;
        }
        Ok(entry)
    }

    fn content(&self, path: &str, held: u64) -> Result<Option<Vec<u8>>, HostError> {
        let read = self.folder.read(path, self.policy.limits.file_bytes)?;
        Ok(read.and_then(|read| self.policy.admit(path, read.bytes, held)).ok())
    }
}

impl Workspace for Live {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError> {
        Ok(self.entry(&mut self.record(), path)?.stat())
    }

    fn list(&self, path: &str) -> Result<Lookup<Vec<(String, NodeKind)>>, HostError> {
        let record = &mut *self.record();
        let entry = self.entry(record, path)?;
        if entry.kind() != Some(NodeKind::Dir) {
            return Ok(entry.lacking(NodeKind::Dir));
        }
        if !record.listed.contains(path)
            && let Ok(listing) = self.folder.list(path)?
        {
            let tree = record.tree(path);
            tree.complete = true;
            for listed in listing {
                tree.entries.entry(listed.name).or_insert(Entry::Uncaptured(listed.kind));
            }
        }
        record.listed.insert(path.to_owned());
        Ok(record.tree(path).list())
    }

    fn is_executable(&self, path: &str) -> Result<bool, HostError> {
        Ok(matches!(self.entry(&mut self.record(), path)?, Entry::File { executable: true, .. }))
    }

    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError> {
        let record = &mut *self.record();
        let entry = self.entry(record, path)?;
        if matches!(entry, Entry::File { .. }) && !record.contents.contains_key(path) {
            let content = self.content(path, record.bytes)?;
            record.bytes += content.as_ref().map_or(0, |content| content.len() as u64);
            record.contents.insert(path.to_owned(), content.map(Bytes::from));
        }
        Ok(record
            .contents
            .get(path)
            .cloned()
            .flatten()
            .map_or_else(|| entry.lacking(NodeKind::File), Lookup::Found))
    }
}
