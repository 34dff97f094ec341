//! Takes a snapshot of a whole folder.

use std::io::Read;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use sprag_model::text::decoded;
use sprag_model::{Digest, HostError, NodeKind};

use crate::disk::{Listed, Seen};
use crate::tree::keep;
use crate::{BlobSink, Entry, Folder, LeftOut, Omission, Policy, Tree, join};

/// A later file overrides an earlier one, and a deeper folder overrides both.
pub(crate) const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".spragignore"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Captured {
    /// The snapshot's digest.
    pub root: Digest,
    pub files: u64,
    pub bytes: u64,
    pub left_out: Vec<LeftOut>,
}

/// Only ignore files inside `folder` count, so the result is the same wherever it lies.
pub fn capture(folder: &Folder, policy: &Policy, sink: &mut dyn BlobSink) -> Result<Captured, HostError> {
    let mut walk =
        Walk { folder, policy, sink, ignores: Vec::new(), entries: 0, captured: Captured::default() };
    let root = walk.dir("")?.map_err(|why| HostError::new(format!("cannot capture the folder: {why}")))?;
    Ok(Captured { root, ..walk.captured })
}

struct Walk<'a> {
    folder: &'a Folder,
    policy: &'a Policy,
    sink: &'a mut dyn BlobSink,
    /// For each folder from the top to the current one, the length of its path and its patterns.
    ignores: Vec<(usize, Gitignore)>,
    entries: u64,
    captured: Captured,
}

impl Walk<'_> {
    fn dir(&mut self, path: &str) -> Seen<Digest> {
        if self.ignores.len() > self.policy.limits.depth {
            return Ok(Err(Omission::TooDeep));
        }
        let listing = match self.folder.list(path)? {
            Ok(listing) => listing,
            Err(why) => return Ok(Err(why)),
        };
        self.ignores.push((path.len(), self.patterns(path, &listing)?));
        let mut tree = Tree { complete: true, ..Tree::default() };
        for listed in listing {
            let path = join(path, &listed.name);
            let entry = self.entry(&path, &listed)?.unwrap_or_else(|why| {
                self.captured.left_out.push(LeftOut { path, why });
                Entry::Uncaptured(listed.kind)
            });
            tree.entries.insert(listed.name, entry);
        }
        self.ignores.pop();
        tree.store(self.sink).map(Ok)
    }

    fn entry(&mut self, path: &str, listed: &Listed) -> Seen<Entry> {
        if listed.name == ".git" || self.is_ignored(path, listed.kind == NodeKind::Dir) {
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

    fn patterns(&self, path: &str, listing: &[Listed]) -> Result<Gitignore, HostError> {
        let mut patterns = GitignoreBuilder::new(".");
        let is_listed =
            |name: &&str| listing.iter().any(|listed| listed.name == *name && listed.kind == NodeKind::File);
        for path in IGNORE_FILES.into_iter().filter(is_listed).map(|name| join(path, name)) {
            if self.folder.lacks(&path) {
                continue;
            }
            // Going on without it would store the very files that it names.
            let content = self.folder.read(&path, Policy::default().limits.file_bytes)?;
            let content = content.map_err(|why| HostError::new(format!("cannot use `{path}`: {why}")))?;
            let mut text = Vec::new();
            decoded(content.bytes.as_slice()).read_to_end(&mut text).map_err(HostError::other)?;
            for line in String::from_utf8_lossy(&text).lines() {
                // As in git, a malformed pattern matches nothing.
                _ = patterns.add_line(None, line);
            }
        }
        patterns
            .build()
            .map_err(|error| HostError::caused(format!("cannot use the ignore files in `./{path}`"), error))
    }

    fn is_ignored(&self, path: &str, is_dir: bool) -> bool {
        let mut verdicts = self
            .ignores
            .iter()
            .rev()
            .map(|(start, patterns)| patterns.matched(path[*start..].trim_start_matches('/'), is_dir));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
