//! File trees: capturing a folder, reading a snapshot, and the overlay that guests see.
//!
//! A snapshot is named by the digest of its top folder's [`Tree`]. What a snapshot leaves out is
//! *uncaptured*, and never reads as absent.

mod capture;
mod checkout;
mod disk;
mod exact;
mod extract;
mod ignores;
mod memory;
pub mod overlay;
mod policy;
mod recorder;
mod snapshot;
mod tree;

pub use capture::{Captured, capture};
pub use checkout::{Checkout, main_checkout};
pub use disk::Folder;
pub use exact::Exact;
pub use extract::{extract, unextracted};
pub use memory::{InMemory, NothingCaptured};
pub use policy::{LeftOut, Limits, Omission, Policy, Rewrite};
pub use recorder::Recorder;
pub use snapshot::{Reachable, Snapshot};
pub use tree::{BlobSink, Entry, Tree};

/// The path of `name` in `folder`. The top folder's path is empty.
fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// Undoes [`join`].
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

#[cfg(test)]
mod tests;
