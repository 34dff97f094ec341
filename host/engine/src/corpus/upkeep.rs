//! Work on the whole store that has to look inside snapshots.

use sprag_files::Reachable;
use sprag_model::Digest;
use sprag_store::{Actor, BlobReader, Change, Store, Transaction, Verification, shipping};

use crate::{Engine, Operator, Result};

impl Engine {
    /// Removes the content of the named episodes from the store's files. The log keeps their names
    /// and digests. Returns all that went, which includes other states of the same transcripts.
    /// If it is cut short, the same call does the rest.
    pub fn forget(&self, _: Operator, names: &[String]) -> Result<Vec<String>> {
        let writing = self.store.write()?;
        let episodes = writing.forget(names)?;
        if episodes.is_empty() {
            drop(writing);
        } else {
            sweep(&writing)?;
            writing.commit(Actor::Operator, Change::Forget { episodes: episodes.clone() })?;
        }
        self.store.scrub()?;
        Ok(episodes)
    }

    /// Removes the blobs that nothing refers to, such as the messages of a transcript that has since
    /// grown, and gives the space back. Returns how many went.
    pub fn collect_garbage(&self, _: Operator) -> Result<u64> {
        let writing = self.store.write()?;
        let removed = sweep(&writing)?;
        if removed > 0 {
            writing.commit(Actor::Operator, Change::Shipping(shipping::Change::Gc { blobs: removed }))?;
        } else {
            drop(writing);
        }
        self.store.scrub()?;
        Ok(removed)
    }

    /// `known_head` is the hash of an entry that the log must still hold.
    pub fn verify(&self, known_head: Option<Digest>) -> Result<Verification> {
        let mut found = self.store.verify(known_head)?;
        let checked = check_snapshots(&BlobReader::frozen(self.store.folder().into())?, &mut found.problems);
        found.note(checked)?;
        Ok(found)
    }
}

fn check_snapshots(blobs: &BlobReader, problems: &mut Vec<String>) -> sprag_store::Result<()> {
    let mut reachable = Reachable::default();
    for root in blobs.read(Store::snapshot_roots)? {
        problems.extend(reachable.add(root, blobs).err().map(|cause| format!("snapshot {root}: {cause}")));
    }
    for digest in reachable.digests() {
        if !blobs.read(|store| store.has_blob(digest))? {
            problems.push(format!("blob {digest}, a part of a snapshot, is missing"));
        }
    }
    Ok(())
}

fn sweep(writing: &Transaction) -> Result<u64> {
    let (mut kept, blobs) = (Reachable::default(), writing.blobs());
    writing.snapshot_roots()?.into_iter().try_for_each(|root| kept.add(root, &*blobs))?;
    Ok(writing.sweep(&kept.digests().collect())?)
}
