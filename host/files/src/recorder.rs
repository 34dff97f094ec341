//! A real folder that records what it was asked, so that a live judgement can be replayed.
//!
//! The guest sees the real tree, ignored files included, and the first answer to a question stands. The
//! policy applies only to what is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use sprag_model::{Bytes, Digest, HostError, Lookup, Node, NodeKind, Workspace};

use crate::ignores::unignored;
use crate::tree::keep;
use crate::{BlobSink, Entry, Folder, Limits, Omission, Policy, Tree, split};

/// A file is read whole, so one that is larger is uncaptured even live.
const MAX_READ_BYTES: u64 = 1 << 30;
/// How often a file is read that changes each time, such as the log of a running server.
const READ_TRIES: usize = 3;

pub struct Recorder {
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
    /// The files that were read, as far as the policy's limits allow.
    contents: BTreeMap<String, Bytes>,
    bytes: u64,
}

impl Record {
    fn tree(&mut self, path: &str) -> &mut Tree {
        self.trees.entry(path.to_owned()).or_default()
    }
}

impl Recorder {
    pub fn new(folder: Folder, policy: Policy) -> Self {
        Self { folder, policy, record: Mutex::default() }
    }

    /// Also records what was not asked for and is not ignored, so that a checker which is written later can
    /// be replayed. The files that were `written` come first. Of a folder with more entries than `limits`
    /// allow, only they are taken.
    pub fn add_unignored(&self, written: &[&str], limits: Limits) -> Result<(), HostError> {
        self.list("")?;
        let on_the_way: BTreeSet<_> = (written.iter())
            .flat_map(|&path| path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]))
            .collect();
        let first = unignored(&self.folder, limits, &|path| on_the_way.contains(path))?;
        let rest = unignored(&self.folder, limits, &|_| true)?.unwrap_or_default();
        let rest = rest.into_iter().filter(|path| !on_the_way.contains(path.as_str()));
        let mut room = limits.total_bytes;
        for path in first.into_iter().flatten().chain(rest) {
            match self.stat(&path)? {
                Lookup::Found(Node::Dir) => _ = self.list(&path)?,
                Lookup::Found(Node::File { size }) if size <= limits.file_bytes.min(room) => {
                    room -= size;
                    self.read(&path)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Stores the answers so far as a snapshot in which all else is uncaptured. None if there were none.
    /// A file keeps its real size, whatever the policy makes of its content.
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
        for (path, bytes) in self.rewritten(&record.contents) {
            let digest = Some(keep(sink, &bytes)?);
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

    fn rewritten<'r>(&self, contents: &'r BTreeMap<String, Bytes>) -> Vec<(&'r String, Bytes)> {
        let real: Vec<_> = contents.iter().map(|(path, bytes)| (path, bytes.clone())).collect();
        let Some(rewrite) = &self.policy.rewrite else { return real };
        let pass = || -> Vec<_> {
            real.iter()
                .filter_map(|(path, bytes)| Some((*path, Bytes::from(rewrite(path, bytes.to_vec())?))))
                .collect()
        };
        // A secret that is recognised in one file must also be replaced in those that come before it.
        Some(pass()).filter(|first| *first == real).unwrap_or_else(pass)
    }

    fn content(&self, path: &str) -> Result<Option<Bytes>, HostError> {
        for _ in 0..READ_TRIES {
            match self.folder.read(path, MAX_READ_BYTES)? {
                Err(Omission::Changed) => {}
                read => return Ok(read.ok().map(|read| read.bytes.into())),
            }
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
            let found = self.folder.examine(path)?.unwrap_or(Entry::Uncaptured(NodeKind::Special));
            let tree = record.tree(folder);
            if !tree.complete || found.kind() == tree.entry(name).kind() {
                tree.entries.insert(name.to_owned(), found);
            }
            record.examined.insert(path.to_owned());
        }
        Ok(record.tree(folder).entry(name).clone())
    }
}

impl Workspace for Recorder {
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

    fn folder(&self) -> Option<&std::path::Path> {
        self.folder.path.as_deref()
    }

    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError> {
        let record = &mut *self.record();
        if let Some(content) = record.contents.get(path) {
            return Ok(Lookup::Found(content.clone()));
        }
        let entry = self.entry(record, path)?;
        let read = matches!(entry, Entry::File { .. }).then(|| self.content(path)).transpose()?.flatten();
        let Some(content) = read else { return Ok(entry.lacking(NodeKind::File)) };
        let (size, Limits { file_bytes, total_bytes, .. }) = (content.len() as u64, self.policy.limits);
        if size <= file_bytes && record.bytes + size <= total_bytes && !is_git_object(path) {
            record.bytes += size;
            record.contents.insert(path.to_owned(), content.clone());
        }
        Ok(Lookup::Found(content))
    }
}

/// Git's objects are compressed, so a secret in one would not be recognised.
fn is_git_object(path: &str) -> bool {
    path.split('/').skip_while(|&name| name != ".git").any(|name| name == "objects")
}
