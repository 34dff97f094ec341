//! Finds the present state of a work tree, and reads only the files that changed since the last time.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::Result;
use ignore::{DirEntry, WalkBuilder, WalkState};
use serde::{Deserialize, Serialize};
use sprag_model::{Digest, Hasher};

use super::files::OBEYED_IF_IGNORED;
use super::tree::{Archive, Node, Stamp, Tree};

/// A file that changed this recently could change again without a new time, so it is read again next time.
const CLOCK_STEP_SECONDS: i64 = 2;
/// Folders that tools fill, by their names and by a file in them. A `.git` marks another repository.
const TOOL_FOLDERS: [&str; 3] = [".git", "node_modules", "__pycache__"];
const TOOL_MARKS: [&str; 3] = [".git", "pyvenv.cfg", "CACHEDIR.TAG"];

/// The files that git does not ignore, in the order of their names.
struct Listing {
    files: Vec<(String, Stamp)>,
    /// A file that last changed before this second cannot change without getting a new stamp.
    settled_before: i64,
}

/// Which tree a listing stood for. It is small, so a work tree in which nothing changed costs only its listing.
#[derive(Serialize, Deserialize)]
struct Listed {
    listing: Digest,
    /// The files whose stamps did not vouch for their content, with that content.
    unsure: Vec<(String, Stamp, Option<Node>)>,
    tree: Digest,
}

impl Archive {
    /// The work tree as it is now.
    pub fn capture(&self, root: &Path) -> Result<Tree> {
        self.tree_of(root, &Listing::of(root, self.store()))
    }

    /// Keeps the work tree as it is now, and gives its name.
    pub fn keep(&self, root: &Path) -> Result<Digest> {
        let (listing, key) = (Listing::of(root, self.store()), key(root));
        let digest = listing.digest();
        let still_holds = |last: &Listed| {
            let is_same = |(name, _, then): &(String, Stamp, Option<Node>)| {
                self.node(&root.join(name)).is_ok_and(|now| now == *then)
            };
            last.listing == digest
                && last.unsure.iter().all(is_same)
                && self.renew("trees", last.tree)
                && self.renew("stamps", key)
        };
        let (mut unsure, tree) = match self.read("listings", key).filter(still_holds) {
            Some(Listed { unsure, tree, .. }) => (unsure, tree),
            None => {
                let tree = self.tree_of(root, &listing)?;
                let all = listing.files.iter().map(|(name, stamp)| (name, stamp, tree.get(name)));
                let unsure =
                    all.filter(|(_, stamp, node)| !self.vouches_for(listing.settled_before, stamp, *node));
                let unsure = unsure.map(|(name, stamp, node)| (name.clone(), *stamp, node.cloned()));
                (unsure.collect(), self.put_tree(&tree)?)
            }
        };
        unsure.retain(|(_, stamp, node)| !self.vouches_for(listing.settled_before, stamp, node.as_ref()));
        self.write("listings", key, &Listed { listing: digest, unsure, tree }).map(|()| tree)
    }

    fn tree_of(&self, root: &Path, listing: &Listing) -> Result<Tree> {
        let known: BTreeMap<String, (Stamp, Node)> = self.read("stamps", key(root)).unwrap_or_default();
        let (mut files, mut has_news): (Vec<(&String, &Stamp, Node)>, _) =
            (Vec::with_capacity(listing.files.len()), false);
        for (name, stamp) in &listing.files {
            let node = match known.get(name).filter(|(then, _)| then == stamp) {
                Some((_, node)) => Some(node.clone()),
                None => {
                    let node = self.node(&root.join(name))?;
                    has_news |= self.vouches_for(listing.settled_before, stamp, node.as_ref());
                    node
                }
            };
            files.extend(node.map(|node| (name, stamp, node)));
        }
        // The sweep spares the contents that recent stamps name.
        if has_news || known.len() > files.len() || !self.renew("stamps", key(root)) {
            let settled = files
                .iter()
                .filter(|(_, stamp, node)| self.vouches_for(listing.settled_before, stamp, Some(node)));
            let stamps: BTreeMap<_, _> = settled.map(|(name, stamp, node)| (name, (stamp, node))).collect();
            self.write("stamps", key(root), &stamps)?;
        }
        Ok(files.into_iter().map(|(name, _, node)| (name.clone(), node)).collect())
    }

    /// Whether the same stamp will mean the same content, and that this is kept. A file that could not be read is
    /// tried again, and a private one is copied again.
    fn vouches_for(&self, settled_before: i64, &(_, _, changed, _): &Stamp, node: Option<&Node>) -> bool {
        changed < settled_before && node.is_some_and(|node| !self.has_copied_privately(node))
    }

    /// Puts off the sweep of a file. False if it has gone already.
    pub fn renew(&self, kind: &str, key: Digest) -> bool {
        File::open(self.path(kind, key)).and_then(|file| file.set_modified(SystemTime::now())).is_ok()
    }
}

fn key(root: &Path) -> Digest {
    Digest::of(root.as_os_str().as_encoded_bytes())
}

impl Listing {
    fn of(root: &Path, store: &Path) -> Self {
        let (settled_before, store) = (super::now().cast_signed() - CLOCK_STEP_SECONDS, store.to_owned());
        let is_wanted = move |entry: &DirEntry| {
            let is_marked = || TOOL_MARKS.iter().any(|mark| entry.path().join(mark).exists());
            !TOOL_FOLDERS.iter().any(|name| entry.file_name() == *name)
                && !(is_folder(entry) && (entry.path() == store || is_marked()))
        };
        let files = Mutex::new(Vec::new());
        let add = |path: &Path| {
            let name = path.strip_prefix(root).ok().and_then(Path::to_str);
            if let Some((name, found)) = name.zip(path.symlink_metadata().ok()) {
                let file = (name.to_owned(), stamp(&found));
                files.lock().unwrap_or_else(PoisonError::into_inner).push(file);
            }
        };
        let walk =
            WalkBuilder::new(root).hidden(false).ignore(false).filter_entry(is_wanted).build_parallel();
        walk.run(|| {
            Box::new(|entry: Result<DirEntry, ignore::Error>| {
                match entry {
                    Ok(entry) if is_folder(&entry) => {
                        OBEYED_IF_IGNORED.iter().for_each(|name| add(&entry.path().join(name)));
                    }
                    Ok(entry) => add(entry.path()),
                    Err(_) => {}
                }
                WalkState::Continue
            })
        });
        let mut files: Vec<(String, Stamp)> = files.into_inner().unwrap_or_else(PoisonError::into_inner);
        files.sort_unstable();
        files.dedup_by(|one, other| one.0 == other.0);
        Self { files, settled_before }
    }

    fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("sprag listing");
        for (name, (inode, size, seconds, nanoseconds)) in &self.files {
            let stamp = [*inode, *size, seconds.cast_unsigned(), nanoseconds.cast_unsigned()];
            hasher.part(name).part(stamp.map(u64::to_le_bytes).as_flattened());
        }
        hasher.finish()
    }
}

pub fn stamp(found: &Metadata) -> Stamp {
    (found.ino(), found.len(), found.ctime(), found.ctime_nsec())
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_change_is_seen_even_if_the_stamp_stays() {
        let (store, root) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (archive, root) = (Archive::of(store.path()), root.path());
        fs::write(root.join("file"), "one").unwrap();
        let first = archive.keep(root).unwrap();
        assert_eq!(archive.keep(root).unwrap(), first);

        // As a file system with a coarse clock would have it.
        let mut listed: Listed = archive.read("listings", key(root)).unwrap();
        fs::write(root.join("file"), "two").unwrap();
        listed.listing = Listing::of(root, store.path()).digest();
        archive.write("listings", key(root), &listed).unwrap();
        let second = archive.keep(root).unwrap();
        assert_eq!(archive.tree(second).unwrap()["file"], Node::File(Digest::of("two")));

        fs::remove_file(archive.path("trees", second)).unwrap();
        assert!(archive.tree(archive.keep(root).unwrap()).is_ok());
    }
}
