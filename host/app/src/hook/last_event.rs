//! The last event that each host really sent, kept in a small file so that a hook opens no database.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sprag_hosts::Host;

const FOLDER: &str = "seen";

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
    pub fn of(store: &Path, host: Host) -> Option<Self> {
        let bytes = fs::read(store.join(FOLDER).join(host.as_str())).ok()?;
        serde_json::from_slice(bytes.split(|&byte| byte == b'\n').next()?).ok()
    }

    /// Whether any host has sent an event.
    pub fn any(store: &Path) -> bool {
        store.join(FOLDER).exists()
    }

    /// One short write over the last one, with no lock. Only the first line is read, so the tail of a
    /// longer, earlier line does no harm. A failure is ignored, since the verdict does not depend on it.
    pub(super) fn write(&self, store: &Path, host: Host) {
        let (folder, line) = (store.join(FOLDER), serde_json::json!(self).to_string() + "\n");
        _ = DirBuilder::new().mode(0o700).create(&folder);
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .open(folder.join(host.as_str()));
        _ = file.and_then(|file| file.write_all_at(line.as_bytes(), 0));
    }
}
