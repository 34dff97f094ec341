//! States of a work tree, kept so that the tests can be run later on the code as it was.
//!
//! A state lists the files that git does not ignore. Their exact bytes lie in the store's folder for a few
//! days, unless they are [private](super::private). What has to last, such as the accepted tests, is copied into the database.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use rustix::fs::{Mode, OFlags};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sprag_confine::Entry;
use sprag_model::Digest;
use sprag_store::{Store, Transaction};

use super::capture::stamp;
use super::private::{self, Lease};

const MAX_FILE_BYTES: u64 = 32 << 20;
const KEPT_FOR: Duration = Duration::from_secs(3 * 24 * 3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Node {
    File(Digest),
    Program(Digest),
    Link(String),
    /// Its content is not kept, so every run sees it as it is on disk.
    Large(Stamp),
}

/// A file's inode, size and time of last change.
pub type Stamp = (u64, u64, i64, i64);

/// Files by their path from the top of the work tree.
pub type Tree = BTreeMap<String, Node>;

impl Node {
    pub fn content(&self) -> Option<Digest> {
        if let Self::File(digest) | Self::Program(digest) = self { Some(*digest) } else { None }
    }

    /// A file of the same mode.
    pub fn with_content(&self, digest: Digest) -> Self {
        if let Self::Program(_) = self { Self::Program(digest) } else { Self::File(digest) }
    }
}

pub fn digest_of(value: &impl Serialize) -> Digest {
    Digest::of(serde_json::to_vec(value).expect("it is plain data"))
}

/// The paths at which two trees differ.
pub fn differing<'a>(one: &'a Tree, other: &'a Tree) -> impl Iterator<Item = &'a String> {
    let changed = one.iter().filter(|(path, node)| other.get(*path) != Some(node)).map(|(path, _)| path);
    changed.chain(other.keys().filter(|path| !one.contains_key(*path)))
}

pub fn set(tree: &mut Tree, path: &str, node: Option<Node>) {
    match node {
        Some(node) => tree.insert(path.to_owned(), node),
        None => tree.remove(path),
    };
}

/// The part of a store's folder that holds trees, and whatever else the checks keep between events.
pub struct Archive {
    store: PathBuf,
    pub(super) lease: Lease,
}

impl Archive {
    pub fn of(store: &Path) -> Self {
        Self { store: store.to_owned(), lease: Lease::default() }
    }

    pub fn store(&self) -> &Path {
        &self.store
    }

    pub fn path(&self, kind: &str, key: Digest) -> PathBuf {
        self.folder(kind).join(key.hex())
    }

    pub fn folder(&self, kind: &str) -> PathBuf {
        self.store.join("suites").join(kind)
    }

    pub fn files(&self, kind: &str) -> impl Iterator<Item = fs::DirEntry> + use<> {
        fs::read_dir(self.folder(kind)).into_iter().flatten().flatten()
    }

    /// A file to lock, which nothing replaces.
    pub fn lock_file(&self, kind: &str, key: Digest) -> io::Result<File> {
        fs::create_dir_all(self.folder(kind))?;
        File::options().append(true).create(true).open(self.path(kind, key))
    }

    pub fn read<T: DeserializeOwned>(&self, kind: &str, key: Digest) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(kind, key)).ok()?).ok()
    }

    pub fn write(&self, kind: &str, key: Digest, value: &impl Serialize) -> Result<()> {
        write_whole(&self.path(kind, key), &serde_json::to_vec(value)?)
    }

    /// Keeps the content of the file at `path`.
    pub fn put_content(&self, path: impl AsRef<Path>, content: &[u8]) -> Result<Digest> {
        let digest = Digest::of(content);
        let is_whole =
            |kind| self.path(kind, digest).metadata().is_ok_and(|it| it.len() == content.len() as u64);
        if is_whole("contents") && self.renew("contents", digest) {
            return Ok(digest);
        }
        let is_private = is_whole(private::KIND) || private::is_private(path.as_ref(), content);
        if is_private {
            self.note_private(digest)?;
        }
        let kind = if is_private { private::KIND } else { "contents" };
        if !(is_whole(kind) && self.renew(kind, digest)) {
            write_whole(&self.path(kind, digest), content)?;
        }
        Ok(digest)
    }

    pub fn content(&self, digest: Digest) -> Result<Vec<u8>> {
        let mut copies =
            ["contents", private::KIND].into_iter().flat_map(|kind| fs::read(self.path(kind, digest)));
        copies.find(|content| Digest::of(content) == digest).map_or_else(|| self.pinned(digest), Ok)
    }

    pub fn put_tree(&self, tree: &Tree) -> Result<Digest> {
        let json = serde_json::to_vec(tree)?;
        let digest = Digest::of(&json);
        write_whole(&self.path("trees", digest), &json).map(|()| digest)
    }

    pub fn tree(&self, digest: Digest) -> Result<Tree> {
        self.read("trees", digest).map_or_else(|| Ok(serde_json::from_slice(&self.pinned(digest)?)?), Ok)
    }

    fn pinned(&self, digest: Digest) -> Result<Vec<u8>> {
        let content = Store::open(&self.store)?.pinned(digest)?;
        Ok(content.context("the earlier state of the work tree is no longer kept")?.to_vec())
    }

    /// Copies the tree and its files into the database for good.
    pub fn pin(&self, writing: &Transaction, tree: &Tree) -> Result<Digest> {
        for digest in tree.values().filter_map(Node::content) {
            if writing.pinned(digest)?.is_none() {
                writing.put_pinned(&self.content(digest)?)?;
            }
        }
        Ok(writing.put_pinned(&serde_json::to_vec(tree)?)?)
    }

    /// None for a file whose content is not kept.
    pub fn entry(&self, node: Option<&Node>) -> Result<Option<Entry>> {
        Ok(Some(match node {
            None => Entry::Absent,
            Some(Node::File(digest)) => Entry::File { content: self.content(*digest)?, executable: false },
            Some(Node::Program(digest)) => Entry::File { content: self.content(*digest)?, executable: true },
            Some(Node::Link(target)) => Entry::Link(target.into()),
            Some(Node::Large(_)) => return Ok(None),
        }))
    }

    /// Every file below a folder that holds nothing but a revision's files.
    pub fn capture_all(&self, root: &Path) -> Result<Tree> {
        let paths = ignore::WalkBuilder::new(root).standard_filters(false).build().flatten();
        let nodes = named(root, paths.map(ignore::DirEntry::into_path))
            .map(|(name, path)| Ok(self.node(&path)?.map(|node| (name, node))));
        nodes.filter_map(Result::transpose).collect()
    }

    /// None for what is neither a file nor a link, or cannot be read.
    pub fn node(&self, path: &Path) -> Result<Option<Node>> {
        if let Ok(target) = path.read_link() {
            return Ok(target.to_str().map(|target| Node::Link(target.to_owned())));
        }
        let Ok((file, found)) = open_plain(path) else { return Ok(None) };
        if sprag_confine::is_hidden_from_agent(&file) {
            return Ok(None);
        }
        if found.len() > MAX_FILE_BYTES {
            return Ok(Some(Node::Large(stamp(&found))));
        }
        let mut content = Vec::new();
        file.take(MAX_FILE_BYTES).read_to_end(&mut content)?;
        let digest = self.put_content(path, &content)?;
        Ok(Some(if found.mode() & 0o100 == 0 { Node::File(digest) } else { Node::Program(digest) }))
    }

    /// Removes what has not been written for some days, but for the contents that a remaining tree names.
    pub fn sweep(&self) -> io::Result<()> {
        let files = |kind| self.files(kind);
        let is_old = |file: &fs::DirEntry| {
            file.metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|time| time + KEPT_FOR < SystemTime::now())
        };
        let old = ["trees", "stamps", "listings", "reports", "jobs", "verdicts", "turns", private::KIND]
            .into_iter()
            .flat_map(files)
            .filter(is_old);
        if old.filter(|file| fs::remove_file(file.path()).is_ok()).count() == 0 {
            return Ok(());
        }
        let mut wanted = HashSet::new();
        for file in files("trees") {
            let tree: Tree = serde_json::from_slice(&fs::read(file.path())?).unwrap_or_default();
            wanted.extend(tree.values().filter_map(Node::content).map(|digest| digest.hex()));
        }
        for file in files("stamps") {
            let stamps: BTreeMap<String, (Stamp, Node)> =
                serde_json::from_slice(&fs::read(file.path())?).unwrap_or_default();
            wanted.extend(stamps.values().filter_map(|(_, node)| Some(node.content()?.hex())));
        }
        let is_wanted = |file: &fs::DirEntry| wanted.contains(&*file.file_name().to_string_lossy());
        files("contents")
            .filter(|file| !is_wanted(file) && is_old(file))
            .try_for_each(|file| fs::remove_file(file.path()))
    }
}

/// Opens a regular file that someone else may have replaced by a link or a pipe.
pub fn open_plain(path: &Path) -> io::Result<(File, fs::Metadata)> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let found = file.metadata()?;
    if found.is_file() { Ok((file, found)) } else { Err(io::ErrorKind::InvalidInput.into()) }
}

fn named(root: &Path, paths: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = (String, PathBuf)> {
    paths.filter_map(move |path| Some((path.strip_prefix(root).ok()?.to_str()?.to_owned(), path)))
}

fn write_whole(path: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(content)?;
        anyhow::Ok(draft.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write `{}`", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_keeps_what_a_recent_tree_names() {
        let store = tempfile::tempdir().unwrap();
        let archive = Archive::of(store.path());
        let [shared, dropped] =
            ["shared", "dropped"].map(|text| archive.put_content("a", text.as_bytes()).unwrap());
        let recent = Tree::from([("a".into(), Node::File(shared))]);
        let mut stale = recent.clone();
        stale.insert("b".into(), Node::File(dropped));
        let [recent, stale] = [recent, stale].map(|tree| archive.put_tree(&tree).unwrap());
        let paths = [("contents", shared), ("contents", dropped), ("trees", stale), ("trees", recent)]
            .map(|(kind, key)| archive.path(kind, key));
        for path in &paths[..3] {
            File::open(path).unwrap().set_modified(SystemTime::now() - 2 * KEPT_FOR).unwrap();
        }
        archive.sweep().unwrap();
        assert_eq!(paths.map(|path| path.exists()), [true, false, false, true]);
    }
}
