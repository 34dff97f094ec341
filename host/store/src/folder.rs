//! The store's folder, and the private files and folders in it.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Error, Result};

/// The folder of the episodes under way, which a store gets once a hook, proxy or client has judged a call by it.
pub const JOURNALS: &str = "running";
/// A folder that is not yet a store is tidied too, so no one else may have such a name.
const SCRATCH_PREFIX: &str = ".sprag-scratch-";
/// The file in a scratch folder that its user keeps locked.
const IN_USE: &str = "in-use";

/// One process at a time has it. It covers what SQLite's own locks do not, such as making a database.
pub(crate) struct FolderLock<'a> {
    folder: &'a Path,
    _lock: File,
}

impl<'a> FolderLock<'a> {
    pub fn at(folder: &'a Path) -> Result<Self> {
        let lock = File::open(folder).and_then(|file| file.lock().map(|()| file));
        Ok(Self { folder, _lock: lock.map_err(Error::at(folder))? })
    }

    /// Makes the folder if there is none.
    pub fn at_new(folder: &'a Path) -> Result<Self> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.map_err(|cause| Error::CannotMake { path: folder.to_owned(), cause })?;
        Self::at(folder)
    }

    /// Removes the scratch folders of commands that were killed. Returns whether nothing else is there.
    pub fn tidy(&self) -> Result<bool> {
        let mut is_empty = true;
        for entry in fs::read_dir(self.folder).map_err(Error::at(self.folder))? {
            let entry = entry.map_err(Error::at(self.folder))?;
            let is_in_use = || {
                File::open(entry.path().join(IN_USE))
                    .is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
            };
            if entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX) && !is_in_use() {
                // Its user may be removing it too.
                unless_missing(fs::remove_dir_all(entry.path())).map_err(Error::at(&entry.path()))?;
            } else {
                is_empty = false;
            }
        }
        Ok(is_empty)
    }

    pub fn scratch(&self) -> Result<Scratch> {
        let make = || {
            let folder = private_folder(self.folder, SCRATCH_PREFIX)?;
            let in_use = File::create(folder.path().join(IN_USE))?;
            in_use.lock().map(|()| Scratch { folder, _in_use: in_use })
        };
        make().map_err(Error::at(self.folder))
    }
}

/// A folder for unfinished work, within a store's folder. Dropping it removes it.
pub(crate) struct Scratch {
    folder: TempDir,
    _in_use: File,
}

impl Scratch {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Closes a store's folder to other users and, should it lie in a workspace, to git and to snapshots.
pub(crate) fn close_off(folder: &Path) -> Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700)).map_err(Error::at(folder))?;
    fs::write(private_file(folder, ".gitignore")?, "*\n").map_err(Error::at(folder))
}

/// SQLite gives its side files the permissions of the database.
pub(crate) fn private_file(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    // Closing a descriptor of a database would drop this process's locks on it.
    match File::options().write(true).create_new(true).mode(0o600).open(&path) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(Error::Io { path, cause }),
        _ => Ok(path),
    }
}

/// A new folder that only its owner can enter.
pub fn private_folder(within: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir_in(within)
}

pub(crate) fn unless_missing(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
