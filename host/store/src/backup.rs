//! Copies of a store. A backup is the database alone, as one transaction left it.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::open::{DATABASE, private_file};
use crate::{Error, Result, Store};

/// How the folders of unfinished work within a store's folder begin.
pub const SCRATCH_PREFIX: &str = "scratch-";

impl Store {
    /// `file` must be empty or absent. Other commands go on meanwhile.
    pub fn back_up(&self, file: &Path) -> Result<()> {
        self.run("VACUUM INTO CAST(? AS TEXT)", [file.as_os_str().as_bytes()]).map(drop)
    }

    /// Opens a backup that lies in `folder` as its database.
    pub(crate) fn open_copy(folder: &Path) -> Result<Self> {
        let store = Self::open(folder)?;
        store.db.execute_batch("PRAGMA journal_mode = WAL")?;
        Ok(store)
    }
}

pub(crate) fn private_folder(within: &Path, prefix: &str) -> Result<TempDir> {
    let made =
        tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir_in(within);
    made.map_err(|cause| Error::Io { path: within.to_owned(), cause })
}

/// A backup that has been opened as a store of its own, to be checked. Dropping it leaves no trace.
pub struct Restoring {
    staged: TempDir,
    folder: PathBuf,
}

impl Restoring {
    /// `folder` must be empty or absent, unless `replace` is given.
    pub fn begin(mut backup: File, folder: &Path, replace: bool) -> Result<Self> {
        let io = |cause| Error::Io { path: folder.to_owned(), cause };
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(io)?;
        if fs::read_dir(folder).map_err(io)?.next().is_none() {
            fs::set_permissions(folder, Permissions::from_mode(0o700)).map_err(io)?;
        } else if !replace {
            return Err(Error::Occupied(folder.to_owned()));
        }
        let staged = private_folder(folder, SCRATCH_PREFIX)?;
        File::create(private_file(staged.path(), DATABASE)?)
            .and_then(|mut copy| io::copy(&mut backup, &mut copy).and_then(|_| copy.sync_all()))
            .map_err(io)?;
        match Store::open_copy(staged.path()) {
            Err(Error::Missing(_) | Error::Damaged(_)) => Err(Error::NotABackup),
            opened => opened.map(|_| Self { staged, folder: folder.to_owned() }),
        }
    }

    /// Where the copy can be opened. Every connection must be closed before [`finish`](Self::finish).
    pub fn staged(&self) -> &Path {
        self.staged.path()
    }

    /// Puts the copy in place. Returns the folder to which the database that was there has moved.
    pub fn finish(self) -> Result<Option<PathBuf>> {
        let io = |cause| Error::Io { path: self.folder.clone(), cause };
        let names = ["", "-wal", "-shm"].map(|suffix| format!("{DATABASE}{suffix}"));
        let old: Vec<_> = names.iter().filter(|name| self.folder.join(name).exists()).collect();
        let aside = (!old.is_empty())
            .then(|| private_folder(&self.folder, "replaced-"))
            .transpose()?
            .map(TempDir::keep);
        if let Some(aside) = &aside {
            // The database goes first: if this is cut off, the store is missing, and never a mixture.
            old.iter()
                .try_for_each(|name| fs::rename(self.folder.join(name), aside.join(name)))
                .map_err(io)?;
        }
        fs::rename(self.staged().join(DATABASE), self.folder.join(DATABASE)).map_err(io)?;
        File::open(&self.folder).and_then(|folder| folder.sync_all()).map_err(io)?;
        Ok(aside)
    }
}
