//! Which session changed which file of a work tree, so that none is blamed for another's work.
//!
//! The work tree is looked at when a turn begins and ends, and at a call if another session has made one since the
//! last look. So a session that is alone pays for no look at its calls. Each change is laid to the calls that
//! were open meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sprag_live::{is_gone, real_path};
use sprag_model::{Call, Digest};

use super::tree::{Archive, Node, Tree, differing, digest_of, set};
use crate::track::{has_unlisted_writes, merge_file};

const KIND: &str = "turns";

/// What calls may change in a work tree.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Writes {
    /// The files and folders that they name, from the top of the work tree.
    named: BTreeSet<String>,
    unlisted: bool,
}

impl Writes {
    pub fn of(call: &Call, root: &Path) -> Self {
        let place =
            sprag_shell::Place { root: root.to_str(), cwd: call.context.cwd.as_deref(), resolved: None };
        let effects = sprag_shell::analyse(&call.tool, &call.input, place);
        let mut writes = Self { unlisted: has_unlisted_writes(&call.tool, &effects), ..Self::default() };
        for path in &effects.writes {
            let is_plain = !path.unknown && !path.glob && path.full.starts_with('/');
            let real = is_plain.then(|| real_path(path.full.as_ref())).filter(|real| !root.starts_with(real));
            match real {
                Some(real) => {
                    writes.named.extend(real.strip_prefix(root).ok().and_then(Path::to_str).map(Into::into))
                }
                None => writes.unlisted = true,
            }
        }
        writes
    }

    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && !self.unlisted
    }

    fn names(&self, path: &str) -> bool {
        Path::new(path).ancestors().filter_map(Path::to_str).any(|above| self.named.contains(above))
    }
}

/// A session's latest turn in one work tree.
#[derive(Serialize, Deserialize)]
pub struct Writer {
    began: SystemTime,
    /// Each file that the turn has changed, as it would be without those changes.
    pub undone: BTreeMap<String, Option<Node>>,
    /// The calls that have not reported, by their ids.
    open: BTreeMap<String, Writes>,
    /// Of the calls that have reported since the last look.
    closed: Writes,
    has_written: bool,
    /// It has made no call that writes since its last stop.
    pub is_stopped: bool,
    /// Another session has changed a file during the turn.
    pub is_shared: bool,
}

impl Writer {
    pub fn open(&mut self, call: &str, writes: Writes) {
        self.close(|id| id == call);
        self.open.insert(call.to_owned(), writes);
        (self.has_written, self.is_stopped) = (true, false);
    }

    pub fn close(&mut self, is_meant: impl Fn(&str) -> bool) {
        for (_, writes) in self.open.extract_if(.., |id, _| is_meant(id)) {
            self.closed.named.extend(writes.named);
            self.closed.unlisted |= writes.unlisted;
        }
    }

    /// After a look. A call that has not reported by now was refused or broken off.
    pub fn rest(&mut self, is_stopped: bool) {
        self.open.clear();
        self.is_stopped = is_stopped;
    }

    pub fn has_open_calls(&self) -> bool {
        !self.open.is_empty()
    }

    fn calls(&self) -> impl Iterator<Item = &Writes> {
        self.open.values().chain([&self.closed]).filter(|writes| !writes.is_empty())
    }

    /// The work tree `now` as it would be without this turn.
    pub fn start(&self, mut now: Tree) -> Tree {
        self.undone.iter().for_each(|(path, node)| set(&mut now, path, node.clone()));
        now
    }
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// The work tree at the last look.
    seen: Option<Digest>,
    writers: BTreeMap<String, Writer>,
}

/// The sessions in one work tree. Any other process that opens them waits until this is dropped.
pub struct Writers<'a> {
    archive: &'a Archive,
    root: &'a Path,
    episode: String,
    state: State,
    _lock: File,
}

impl<'a> Writers<'a> {
    /// For the session `episode`.
    pub fn open(archive: &'a Archive, root: &'a Path, episode: &str) -> Result<Self> {
        let lock = archive.lock_file("locks", digest_of(&(KIND, root.to_string_lossy())))?;
        lock.lock()?;
        let state = archive.read(KIND, digest_of(&root.to_string_lossy())).unwrap_or_default();
        Ok(Self { archive, root, episode: episode.to_owned(), state, _lock: lock })
    }

    pub fn save(self) -> Result<()> {
        self.archive.write(KIND, digest_of(&self.root.to_string_lossy()), &self.state)
    }

    /// The session's turn that began at this time.
    pub fn own(&mut self, began: SystemTime) -> Option<&mut Writer> {
        self.state.writers.get_mut(&self.episode).filter(|writer| writer.began == began)
    }

    pub fn have_others_called(&self) -> bool {
        self.state
            .writers
            .iter()
            .any(|(name, writer)| *name != self.episode && writer.calls().next().is_some())
    }

    /// Looks, and returns the session's turn. One that is not known here, as it began in another work tree, has
    /// made whatever differs from the tree `start`.
    pub fn join(&mut self, began: SystemTime, start: Digest) -> Result<(Digest, &mut Writer)> {
        let now = self.look()?;
        Ok((now, self.enter(began, start, now)?))
    }

    pub fn enter(&mut self, began: SystemTime, start: Digest, now: Digest) -> Result<&mut Writer> {
        let writer = match self.state.writers.remove(&self.episode).filter(|writer| writer.began == began) {
            Some(writer) => writer,
            None => {
                let [start, now] = self.trees([start, now])?;
                Writer {
                    began,
                    undone: differing(&start, &now)
                        .map(|path| (path.clone(), start.get(path).cloned()))
                        .collect(),
                    open: BTreeMap::new(),
                    closed: Writes::default(),
                    has_written: false,
                    is_stopped: false,
                    is_shared: false,
                }
            }
        };
        Ok(self.state.writers.entry(self.episode.clone()).or_insert(writer))
    }

    pub fn leave(&mut self) {
        self.state.writers.remove(&self.episode);
    }

    /// Equal trees are not read, as only their difference is wanted.
    fn trees(&self, [one, other]: [Digest; 2]) -> Result<[Tree; 2]> {
        Ok(if one == other {
            Default::default()
        } else {
            [self.archive.tree(one)?, self.archive.tree(other)?]
        })
    }

    /// Lays each change since the last look to its authors, and returns the work tree as it is now.
    pub fn look(&mut self) -> Result<Digest> {
        let (archive, now) = (self.archive, self.archive.keep(self.root)?);
        let seen = self.state.seen.replace(now).filter(|_| !self.state.writers.is_empty());
        match self.trees([seen.unwrap_or(now), now]) {
            Ok([old, new]) => {
                for path in differing(&old, &new) {
                    attribute(archive, &mut self.state.writers, path, old.get(path), new.get(path));
                }
            }
            // The last look was days ago. A turn that goes on falls back on the tree with which it began.
            Err(_) => self.state.writers.clear(),
        }
        self.state.writers.retain(|name, _| *name == self.episode || !is_gone(archive.store(), name));
        self.state.writers.values_mut().for_each(|writer| writer.closed = Writes::default());
        Ok(now)
    }
}

/// A call that names the file is its author rather than one that might write anything. A change that no call
/// explains may be that of a process which an earlier one left running.
fn attribute(
    archive: &Archive,
    writers: &mut BTreeMap<String, Writer>,
    path: &str,
    old: Option<&Node>,
    new: Option<&Node>,
) {
    let signs: [&dyn Fn(&Writer) -> bool; 3] = [
        &|writer| writer.calls().any(|writes| writes.names(path)),
        &|writer| writer.calls().any(|writes| writes.unlisted),
        &|writer| writer.has_written && !writer.is_stopped,
    ];
    let sign = signs.into_iter().find(|sign| writers.values().any(sign));
    for writer in writers.values_mut() {
        if sign.is_none_or(|sign| sign(writer)) {
            let undone = writer.undone.entry(path.to_owned()).or_insert_with(|| old.cloned());
            if undone.as_ref() == new {
                writer.undone.remove(path);
            }
            continue;
        }
        writer.is_shared = true;
        if let Some(undone) = writer.undone.get_mut(path) {
            match new {
                Some(new) => *undone = merged(archive, path, old, undone.as_ref(), new).or(undone.take()),
                None => _ = writer.undone.remove(path),
            }
        }
    }
}

/// `undone` with another session's change from `old` to `new`. None if both sessions changed the same lines.
fn merged(
    archive: &Archive,
    path: &str,
    old: Option<&Node>,
    undone: Option<&Node>,
    new: &Node,
) -> Option<Node> {
    let content = |node: &Node| archive.content(node.content()?).ok();
    let both = merge_file([content(old?)?, content(undone?)?, content(new)?])?;
    Some(new.with_content(archive.put_content(path, &both).ok()?))
}

/// What sessions that have stopped would need if they were sent back. None if any is in the middle of a turn.
pub fn needed_between_turns(archive: &Archive) -> Option<Vec<Node>> {
    let read = |file: fs::DirEntry| serde_json::from_slice::<State>(&fs::read(file.path()).ok()?).ok();
    let mut nodes = Vec::new();
    for (name, writer) in archive.files(KIND).filter_map(read).flat_map(|state| state.writers) {
        // A session's first event comes before its journal is written.
        let is_new = writer.began.elapsed().is_ok_and(|age| age.as_secs() < 60);
        if is_new || !is_gone(archive.store(), &name) {
            nodes.extend(writer.is_stopped.then_some(writer.undone)?.into_values().flatten());
        }
    }
    Some(nodes)
}
