//! Small files that say how live judging is going. None needs the database.

use std::path::{Path, PathBuf};

use fs_err as fs;
use fs_err::os::unix::fs::FileExt;
use serde::{Deserialize, Serialize};
use sprag_model::Digest;

use crate::Result;
use crate::error::if_present;
use crate::journal::open_private;

/// The switch that stops all judging. It lies beside the store's folder, so that it works even when
/// the store is damaged or gone.
pub struct Pause(PathBuf);

impl Pause {
    pub fn of(store: &Path) -> Self {
        Self(store.components().as_path().with_added_extension("paused"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn is_on(&self) -> bool {
        self.0.exists()
    }

    pub fn set(&self, on: bool) -> Result<()> {
        // `sprag run` may hold the switch's name with a link, which has to stay.
        let switch = crate::real_path(&std::path::absolute(&self.0)?);
        Ok(if on { open_private(&switch).map(drop) } else { if_present(fs::remove_file(&switch)).map(drop) }?)
    }
}

/// The last event that a host really sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastEvent {
    /// Seconds since 1970.
    pub time: u64,
    pub event: String,
    pub episode: String,
    /// From the start of Sprag's work to its reply.
    pub microseconds: u64,
}

impl LastEvent {
    /// One short write, over the last and with no lock: what follows the first line is not read.
    pub fn note(&self, store: &Path, host: &str) {
        let line = serde_json::to_string(self).expect("an event is plain data") + "\n";
        _ = open_private(&store.join("seen").join(host))
            .and_then(|file| file.write_all_at(line.as_bytes(), 0));
    }

    /// Whether any host has sent an event.
    pub fn any(store: &Path) -> bool {
        store.join("seen").exists()
    }

    pub fn last(store: &Path, host: &str) -> Option<Self> {
        let bytes = fs::read(store.join("seen").join(host)).ok()?;
        serde_json::from_slice(bytes.split(|&byte| byte == b'\n').next()?).ok()
    }
}

fn fired(store: &Path, rule: Digest) -> PathBuf {
    store.join("objected").join(rule.hex())
}

pub(crate) fn note_fired(store: &Path, rule: Digest) {
    _ = open_private(&fired(store, rule));
}

/// Whether this version of a rule has ever blocked a live call, or would have.
pub fn has_fired(store: &Path, rule: Digest) -> bool {
    fired(store, rule).exists()
}
