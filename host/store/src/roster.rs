//! All that a live call needs from the database, kept in a small file so that a hook need not open it.
//!
//! The file is never stale. It is written only under the write lock, and a change to anything in it
//! removes it, durably and under that lock, before the change commits. It also names the state of the
//! database's own file, so one that was damaged or put back from a backup is noticed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sprag_gate::heal::Trial;

use crate::columns::json;
use crate::folder::private_file;
use crate::open::DATABASE;
use crate::{Error, FORMAT, Generation, Result, Store, Tracked, Transaction};

const FILE: &str = "roster.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    pub active: Generation,
    pub settings: BTreeMap<String, Value>,
    pub secret: [u8; 32],
    pub tracked: Tracked,
    pub suites: crate::suites::Suites,
    /// Its module is no part of the active set.
    pub trial: Option<Trial>,
}

/// The store format, and the database's inode, size and time of last change.
type Stamp = (u32, u64, u64, i64, i64);

impl Roster {
    /// Never waits for a writer.
    pub fn read(folder: &Path) -> Result<Self> {
        let database = fs::metadata(folder.join(DATABASE)).map_err(|_| Error::Missing(folder.to_owned()))?;
        let stamp: Stamp = (FORMAT, database.ino(), database.len(), database.ctime(), database.ctime_nsec());
        let kept = fs::read(folder.join(FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some((_, roster)) = kept.filter(|(kept, _): &(Stamp, Self)| *kept == stamp) {
            return Ok(roster);
        }
        let store = Store::open(folder)?;
        let writing = store.try_write()?;
        let roster = store.snapshot(|| {
            let (active, settings) = (store.active()?, store.settings()?);
            let trial = store.trial()?.map(|(trial, _)| trial);
            Ok::<_, Error>(Self {
                active,
                settings,
                trial,
                secret: store.secret()?,
                tracked: store.tracked()?,
                suites: store.suites()?,
            })
        })?;
        if writing.is_some() {
            // Without the file, calls are only slower. A torn one does not parse.
            _ = private_file(folder, FILE)
                .map(|path| File::create(path)?.write_all(json(&(stamp, &roster)).as_bytes()));
        }
        Ok(roster)
    }
}

impl Transaction<'_> {
    pub(crate) fn withdraw_roster(&self) -> Result<()> {
        let path = self.folder().join(FILE);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| File::open(self.folder())?.sync_all()),
        }
        .map_err(|cause| Error::Io { path, cause })
    }
}
