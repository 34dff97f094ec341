//! A healer's claim on a notice: a lock on a file, which the system lifts when its process ends.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};

/// Whoever only looks holds the lock for an instant, so a claim is tried a few times.
const TRIES: u32 = 5;

pub struct Lease {
    _locked: File,
}

fn path(store: &Path, notice: &str) -> PathBuf {
    store.join("claims").join(notice)
}

impl Lease {
    /// None if another healer has it.
    pub fn claim(store: &Path, notice: &str) -> Result<Option<Self>> {
        let path = path(store, notice);
        let claim = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let file = File::create(&path)?;
            for _ in 0..TRIES {
                match file.try_lock() {
                    Ok(()) => return Ok(Some(Self { _locked: file })),
                    Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                    Err(TryLockError::Error(cause)) => return Err(cause),
                }
            }
            Ok(None)
        };
        claim().with_context(|| format!("cannot lock `{}`", path.display()))
    }

    pub fn is_held(store: &Path, notice: &str) -> bool {
        File::open(path(store, notice))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
