//! Copies of a store. A backup is the database alone, as one transaction left it.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::database::{SIDE_FILES, connect, without_waiting};
use crate::folder::{FolderLock, Scratch, close_off, private_file, private_folder, unless_missing};
use crate::open::DATABASE;
use crate::{Error, Result, Store};

/// How the folder of a database that a backup replaced begins.
const SET_ASIDE: &str = "replaced-";

impl Store {
    /// `file` must be empty or absent. Other commands go on meanwhile.
    pub fn back_up(&self, file: &Path) -> Result<()> {
        self.run("VACUUM INTO CAST(? AS TEXT)", [file.as_os_str().as_bytes()]).map(drop)
    }

    /// The folders of the databases that backups have replaced.
    pub fn set_aside(&self) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(self.folder()).map_err(Error::at(self.folder()))?.flatten();
        let aside = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(SET_ASIDE));
        Ok(aside.map(|entry| entry.path()).collect())
    }

    /// Opens a backup that lies in `folder` as its database.
    pub(crate) fn open_copy(folder: &Path) -> Result<Self> {
        let store = Self::open(folder)?;
        store.db.execute_batch("PRAGMA journal_mode = WAL")?;
        Ok(store)
    }
}

/// A backup that has been opened as a store of its own, to be checked. Dropping it leaves no trace.
pub struct Restoring {
    staged: Scratch,
    folder: PathBuf,
}

impl Restoring {
    /// `folder` must be empty or absent, unless `replace` is given.
    pub fn begin(mut backup: File, folder: &Path, replace: bool) -> Result<Self> {
        let lock = FolderLock::at_new(folder)?;
        if !lock.tidy()? && !replace {
            return Err(Error::Occupied(folder.to_owned()));
        }
        let staged = lock.scratch()?;
        drop(lock);
        File::create(private_file(staged.path(), DATABASE)?)
            .and_then(|mut copy| io::copy(&mut backup, &mut copy).and_then(|_| copy.sync_all()))
            .map_err(Error::at(folder))?;
        match Store::open_copy(staged.path()) {
            Err(Error::Missing(_) | Error::Damaged(_)) => Err(Error::NotABackup),
            opened => opened.map(|_| Self { staged, folder: folder.to_owned() }),
        }
    }

    /// Where the copy can be opened. Every connection must be closed before [`finish`](Self::finish).
    pub fn staged(&self) -> &Path {
        self.staged.path()
    }

    /// Puts the copy in place in one step. Returns the folder to which the database that was there has moved.
    pub fn finish(self) -> Result<Option<PathBuf>> {
        let (folder, new) = (&self.folder, self.staged().join(DATABASE));
        let (live, side_files) = (folder.join(DATABASE), SIDE_FILES.map(|end| format!("{DATABASE}{end}")));
        // The last connection to close moves all into the one file. A damaged database may not manage that.
        let be_last =
            || Ok(connect(&live)?.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE")?);
        if let Err(Error::InUse) = without_waiting(be_last) {
            return Err(Error::InUse);
        }
        let change_over = || -> io::Result<_> {
            if !live.exists() && side_files.iter().all(|name| !folder.join(name).exists()) {
                return fs::rename(&new, &live).map(|()| None);
            }
            let aside = private_folder(folder, SET_ASIDE)?.keep();
            for name in &side_files {
                unless_missing(fs::rename(folder.join(name), aside.join(name)))?;
            }
            let old = aside.join(DATABASE);
            fs::rename(&new, &old)?;
            let how = if live.exists() { RenameFlags::EXCHANGE } else { RenameFlags::empty() };
            renameat_with(CWD, &old, CWD, &live, how)?;
            File::open(&aside)?.sync_all().map(|()| Some(aside))
        };
        let aside = change_over().map_err(Error::at(folder))?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(Error::at(folder))?;
        close_off(folder).map(|()| aside)
    }
}
