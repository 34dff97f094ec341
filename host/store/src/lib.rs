//! Sprag's store: episodes, blobs, generations and a hash-chained log, in one SQLite database.
//!
//! A [`Store`] reads. Every write goes through a [`Transaction`], which can commit only together
//! with the log entry that describes it.

mod backup;
mod blobs;
mod cache;
mod columns;
mod database;
mod episodes;
mod error;
mod filing;
mod folder;
mod forgetting;
mod generations;
pub mod healing;
mod importing;
mod log;
mod matching;
mod migrate;
mod open;
mod outline;
mod past;
pub mod probation;
mod proposals;
pub mod queue;
mod recorded;
mod roster;
pub mod shipping;
pub mod suites;
mod tracked;
mod transaction;
mod verify;
pub mod weighing;

pub use backup::Restoring;
pub use blobs::BlobReader;
pub use cache::RunCache;
pub use episodes::{StoredEpisode, Totals};
pub use error::Error;
pub use filing::{Arrival, Filed};
pub use folder::{JOURNALS, private_folder};
pub use generations::{ActiveSet, Generation};
pub use importing::{Import, Provenance};
pub use log::{Actor, Change, Entry, GenerationRef, Logged, Weighed};
pub use matching::UNIQUE_ID_BYTES;
pub use migrate::FORMAT;
pub use open::Store;
pub use outline::Outline;
pub use past::Past;
pub use proposals::StoredCase;
pub use recorded::{RunNotes, Shadowed};
pub use roster::Roster;
pub use tracked::Tracked;
pub use transaction::Transaction;
pub use verify::Verification;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[cfg(test)]
mod tests;
