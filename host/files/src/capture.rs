//! Takes a snapshot of a whole folder.

use sprag_model::{Digest, HostError, NodeKind};

use crate::disk::{Listed, Seen};
use crate::ignores::Ignores;
use crate::tree::keep;
use crate::{BlobSink, Entry, Folder, LeftOut, Omission, Policy, Tree, join};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Captured {
    /// The snapshot's digest.
    pub root: Digest,
    pub files: u64,
    pub bytes: u64,
    pub left_out: Vec<LeftOut>,
}

/// Leaves out what the ignore files name, those of the repository around `folder` too.
pub fn capture(folder: &Folder, policy: &Policy, sink: &mut dyn BlobSink) -> Result<Captured, HostError> {
    if policy.rewrite.is_some() {
        // A secret that is recognised in one file must also be replaced in those that come before it.
        walk(folder, policy, &mut Discard)?;
    }
    walk(folder, policy, sink)
}

struct Discard;

impl BlobSink for Discard {
    fn has(&mut self, _: Digest) -> Result<bool, HostError> {
        Ok(false)
    }

    fn put(&mut self, _: &[u8]) -> Result<(), HostError> {
        Ok(())
    }
}

fn walk(folder: &Folder, policy: &Policy, sink: &mut dyn BlobSink) -> Result<Captured, HostError> {
    let ignores = Ignores::around(folder)?;
    let mut walk = Walk { folder, policy, sink, ignores, entries: 0, captured: Captured::default() };
    let root = walk.dir("")?.map_err(|why| HostError::new(format!("cannot capture the folder: {why}")))?;
    Ok(Captured { root, ..walk.captured })
}

struct Walk<'a> {
    folder: &'a Folder,
    policy: &'a Policy,
    sink: &'a mut dyn BlobSink,
    ignores: Ignores,
    entries: u64,
    captured: Captured,
}

impl Walk<'_> {
    fn dir(&mut self, path: &str) -> Seen<Digest> {
        if self.ignores.depth() > self.policy.limits.depth {
            return Ok(Err(Omission::TooDeep));
        }
        let listing = match self.folder.list(path)? {
            Ok(listing) => listing,
            Err(why) => return Ok(Err(why)),
        };
        self.ignores.enter(self.folder, path, &listing)?;
        let mut tree = Tree { complete: true, ..Tree::default() };
        for listed in listing {
            let path = join(path, &listed.name);
            let entry = self.entry(&path, &listed)?.unwrap_or_else(|why| {
                self.captured.left_out.push(LeftOut { path, why });
                Entry::Uncaptured(listed.kind)
            });
            tree.entries.insert(listed.name, entry);
        }
        self.ignores.leave();
        tree.store(self.sink).map(Ok)
    }

    fn entry(&mut self, path: &str, listed: &Listed) -> Seen<Entry> {
        if self.ignores.is_ignored(path, listed.kind) {
            return Ok(Err(Omission::Ignored));
        }
        self.entries += 1;
        Ok(match listed.kind {
            _ if self.folder.lacks(path) => Err(Omission::Uncaptured),
            _ if !listed.is_utf8 => Err(Omission::NotUtf8),
            _ if self.entries > self.policy.limits.entries => Err(Omission::Full),
            NodeKind::Dir => self.dir(path)?.map(Entry::Dir),
            NodeKind::File => self.file(path)?,
            NodeKind::Link => self.folder.examine(path)?.and_then(|entry| match entry {
                Entry::Link(_) => Ok(entry),
                _ => Err(Omission::Changed),
            }),
            NodeKind::Special => Err(Omission::Special),
        })
    }

    fn file(&mut self, path: &str) -> Seen<Entry> {
        let Self { folder, policy, captured, .. } = self;
        let room = policy.limits.total_bytes - captured.bytes;
        let admitted = match folder.read(path, policy.limits.file_bytes.min(room))? {
            Ok(read) => policy.admit(path, read.bytes, captured.bytes).map(|bytes| (bytes, read.executable)),
            Err(Omission::TooLarge) if room < policy.limits.file_bytes => Err(Omission::Full),
            Err(why) => Err(why),
        };
        match admitted {
            Ok((bytes, executable)) => {
                let size = bytes.len() as u64;
                captured.files += 1;
                captured.bytes += size;
                Ok(Ok(Entry::File { size, executable, content: Some(keep(self.sink, &bytes)?) }))
            }
            Err(why) => Ok(Err(why)),
        }
    }
}
