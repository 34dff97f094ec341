//! A real folder in which each path means exactly the entry that it spells.
//!
//! No link is followed, at any step. So a path that was judged with its links resolved cannot be turned
//! aside by a link that is put in its way afterwards. Paths are relative, and `.` is the top.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, OpenOptions};
use sprag_model::NodeKind;

use crate::disk::{Folder, kind, open_plain};

pub struct Exact(Dir);

impl Exact {
    pub fn open_ambient(path: &Path) -> io::Result<Self> {
        Folder::open_ambient(path).map(|folder| Self(folder.dir))
    }

    pub fn read(&self, path: &str, limit: u64) -> io::Result<Vec<u8>> {
        let (folder, name) = self.holder(path, false)?;
        let file = open_plain(&folder, name)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let mut content = Vec::new();
        if io::copy(&mut io::Read::take(file, limit + 1), &mut content)? > limit {
            return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
        }
        Ok(content)
    }

    /// Sorted by name.
    pub fn list(&self, path: &str) -> io::Result<Vec<(String, NodeKind)>> {
        let (folder, name) = self.holder(path, false)?;
        let listed = |entry: io::Result<cap_std::fs::DirEntry>| {
            entry.and_then(|entry| {
                Ok((entry.file_name().to_string_lossy().into_owned(), kind(entry.file_type()?)))
            })
        };
        let mut listing =
            folder.open_dir_nofollow(name)?.entries()?.map(listed).collect::<io::Result<Vec<_>>>()?;
        listing.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(listing)
    }

    /// Replaces the file in one step. It keeps its permissions, and its other hard links keep their content.
    pub fn write(&self, path: &str, content: &[u8]) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let (folder, name) = self.holder(path, true)?;
        let old = folder.symlink_metadata(name).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(io::Error::other("it is not a file"));
        }
        let fresh = format!(".sprag-{}-{}", std::process::id(), WRITES.fetch_add(1, Ordering::Relaxed));
        let mut file = folder.open_with(&fresh, OpenOptions::new().write(true).create_new(true))?;
        let written = old
            .map_or(Ok(()), |old| file.set_permissions(old.permissions()))
            .and_then(|()| file.write_all(content))
            .and_then(|()| folder.rename(&fresh, &folder, name));
        written.inspect_err(|_| _ = folder.remove_file(&fresh))
    }

    /// Fails if anything is at `to`.
    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let (source, old) = self.holder(from, false)?;
        source.symlink_metadata(old)?;
        let (destination, new) = self.holder(to, true)?;
        sprag_confine::rename_new(source, old, destination, new)
    }

    /// Removes a file, a link or an empty folder.
    pub fn remove(&self, path: &str) -> io::Result<()> {
        let (folder, name) = self.holder(path, false)?;
        if folder.symlink_metadata(name)?.is_dir() {
            folder.remove_dir(name)
        } else {
            folder.remove_file(name)
        }
    }

    /// The folder that holds `path`, and its name there. With `make`, missing folders are made.
    fn holder<'a>(&self, path: &'a str, make: bool) -> io::Result<(Dir, &'a str)> {
        if path.split('/').any(|name| matches!(name, "" | "..")) {
            return Err(ErrorKind::InvalidInput.into());
        }
        let (above, name) = crate::split(path);
        let mut folder = self.0.try_clone()?;
        for step in above.split_terminator('/') {
            folder = match folder.open_dir_nofollow(step) {
                Err(error) if make && error.kind() == ErrorKind::NotFound => {
                    folder.create_dir(step).and_then(|()| folder.open_dir_nofollow(step))?
                }
                opened => opened?,
            };
        }
        Ok((folder, name))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn no_link_is_followed_even_within_the_folder() {
        let top = tempfile::tempdir().unwrap();
        let folder = Exact::open_ambient(top.path()).unwrap();
        folder.write("kept/file", b"kept").unwrap();
        symlink("kept", top.path().join("way")).unwrap();
        symlink("kept/file", top.path().join("alias")).unwrap();
        for path in ["way/file", "alias", "kept/../kept/file"] {
            assert!(folder.read(path, 100).is_err() && folder.write(path, b"changed").is_err(), "{path}");
        }
        assert!(folder.list("way").is_err() && folder.remove("way/file").is_err());
        assert!(folder.rename("way/file", "out").is_err() && folder.rename("alias", "way/new").is_err());
        folder.remove("alias").unwrap();
        assert_eq!(folder.read("kept/file", 100).unwrap(), b"kept");
        assert_eq!(folder.list("kept").unwrap(), [("file".to_owned(), NodeKind::File)]);
    }

    #[test]
    fn a_write_keeps_permissions_and_spares_other_hard_links() {
        let top = tempfile::tempdir().unwrap();
        let (folder, file) = (Exact::open_ambient(top.path()).unwrap(), top.path().join("a"));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
        fs::hard_link(&file, top.path().join("b")).unwrap();
        folder.write("a", b"new").unwrap();
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o750);
        assert_eq!([folder.read("a", 3).unwrap(), folder.read("b", 3).unwrap()], [b"new", b"old"]);
    }
}
