//! Copies of files that hold a secret.
//!
//! The tests have to run on exact bytes, so no copy can be redacted. Such a copy is therefore made anew for each
//! turn, and removed as soon as no turn is under way and no check needs it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use sprag_import::redact::Redactor;
use sprag_model::Digest;

use super::check::Unsettled;
use super::tree::{Archive, Node, digest_of};
use super::{job, writers};

/// The archive's folder for them.
pub const KIND: &str = "private";

/// Its placeholders need not agree with any others, so its key is a random one that is never kept.
static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| {
    let random = RandomState::new();
    Redactor::new(&digest_of(&[0, 1, 2, 3].map(|part: u8| random.hash_one(part))).0)
});

pub fn redacted(text: &str) -> Cow<'_, str> {
    REDACTOR.text(text)
}

/// A file of settings may hold a secret in no known shape.
pub fn is_private(path: &Path, content: &[u8]) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"))
        || matches!(redacted(&String::from_utf8_lossy(content)), Cow::Owned(_))
}

/// While any process holds one, every private copy stays. The last to let go removes those that nothing needs.
#[derive(Default)]
pub struct Lease {
    lock: OnceLock<File>,
    copied: Mutex<HashSet<Digest>>,
}

impl Archive {
    /// Keeps the private copies until this archive is dropped.
    pub fn hold(&self) -> io::Result<()> {
        if self.lease.lock.get().is_none() {
            let lock = self.lock_file("locks", Digest::of(KIND))?;
            lock.lock_shared()?;
            _ = self.lease.lock.set(lock);
        }
        Ok(())
    }

    pub fn note_private(&self, content: Digest) -> io::Result<()> {
        self.lease.copied.lock().unwrap_or_else(PoisonError::into_inner).insert(content);
        self.hold()
    }

    pub fn has_copied_privately(&self, node: &Node) -> bool {
        let copied = self.lease.copied.lock().unwrap_or_else(PoisonError::into_inner);
        node.content().is_some_and(|content| copied.contains(&content))
    }

    /// None while a turn or a check may need any of them.
    fn still_needed(&self) -> Option<HashSet<String>> {
        let mut nodes = writers::needed_between_turns(self).filter(|_| !job::is_any_at_work(self))?;
        for file in self.files(Unsettled::KIND) {
            let tree = fs::read(file.path()).ok().and_then(|json| serde_json::from_slice(&json).ok());
            nodes.extend(
                tree.and_then(|Unsettled(tree)| self.tree(tree).ok()).unwrap_or_default().into_values(),
            );
        }
        Some(nodes.iter().filter_map(Node::content).map(|content| content.hex()).collect())
    }
}

impl Drop for Archive {
    fn drop(&mut self) {
        if let Some(lock) = self.lease.lock.take()
            && self.files(KIND).next().is_some()
            && lock.unlock().is_ok()
            && lock.try_lock().is_ok()
            && let Some(needed) = self.still_needed()
        {
            let unused =
                self.files(KIND).filter(|file| !needed.contains(&*file.file_name().to_string_lossy()));
            unused.for_each(|file| _ = fs::remove_file(file.path()));
        }
    }
}
