//! Mounts, in a namespace of a program's own, that cover some paths and make others read-only.
//!
//! A mount guards what lies under it, but not its name: whoever could rename a folder on the way to a
//! guarded path could put another in its place. The kernel refuses to rename or delete an entry on which
//! the caller's namespace has a mount, anywhere. So each such entry gets one, called a pin.
//!
//! The pins must stay in every namespace that the program makes, although a sandbox of its own drops all
//! the mounts that it can reach. They must also not stand in the way of moving files, which cannot cross a
//! mount. So the pins go into the original tree, and the program lives in a copy without them that is
//! stacked on top. The original is then out of reach, and every new namespace still inherits it.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::io;
use std::path::Path;

use rustix::process::{chdir, chroot, fchdir};
use rustix::thread::UnshareFlags;

use super::mounts::{self, c_path};
use super::namespaces::User;
use crate::fence::Resolved;

#[derive(Clone)]
enum Mount {
    EmptyFolder(CString),
    /// A file that cannot be opened.
    ClosedFile(CString),
    ReadOnly(CString),
    /// A link that is mounted on itself.
    SameLink(CString),
}

impl Mount {
    fn make(&self) -> io::Result<()> {
        match self {
            Self::EmptyFolder(path) => mounts::cover(path),
            Self::ClosedFile(path) => mounts::bind(c"/dev/null", path).and_then(|()| mounts::seal(path)),
            Self::ReadOnly(path) => mounts::bind(path, path).and_then(|()| mounts::seal(path)),
            Self::SameLink(path) => mounts::bind(path, path),
        }
    }
}

#[derive(Clone)]
pub struct Guards {
    guards: Vec<Mount>,
    pins: Vec<Mount>,
    working_directory: CString,
    user: User,
}

impl Guards {
    /// Paths that are missing are left out.
    pub fn new(paths: &Resolved, working_directory: &Path) -> io::Result<Self> {
        let is_covered =
            |path: &Path| paths.hidden.iter().any(|cover| path != cover && path.starts_with(cover));
        let (mut guards, mut pins) = (Vec::new(), Vec::new());
        // A folder is covered after what is in it.
        for path in BTreeSet::from_iter(&paths.hidden).into_iter().rev().filter(|path| path.exists()) {
            guards.push(if path.is_dir() { Mount::EmptyFolder } else { Mount::ClosedFile }(c_path(path)?));
        }
        for path in paths.read_only.iter().filter(|path| path.exists() && !is_covered(path)) {
            guards.push(Mount::ReadOnly(c_path(path)?));
        }
        for step in paths.way.iter().rev().filter(|step| step.parent().is_some() && !is_covered(step)) {
            if step.is_symlink() {
                pins.push(Mount::SameLink(c_path(step)?));
            } else if step.is_dir() {
                pins.push(Mount::EmptyFolder(c_path(step)?));
            }
        }
        Ok(Self { guards, pins, working_directory: c_path(working_directory)?, user: User::current() })
    }

    /// It makes system calls only, so it may run between fork and exec.
    pub fn enter(&self) -> io::Result<()> {
        self.user.unshare(UnshareFlags::empty())?;
        self.guards.iter().try_for_each(Mount::make)?;
        let copy = mounts::copy(c"/")?;
        self.pins.iter().try_for_each(Mount::make)?;
        mounts::attach(&copy, c"/")?;
        fchdir(copy)?;
        chroot(c".")?;
        chdir(&*self.working_directory)?;
        self.user.lock_mounts()
    }
}
