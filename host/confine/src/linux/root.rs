//! A root folder, network and process tree of a job's own, through user namespaces.

use std::ffi::CString;
use std::io;

use rustix::mount::MountFlags;
use rustix::process::{Resource, chdir, chroot};
use rustix::thread::UnshareFlags;

use super::mounts::{self, Overlay, c_path};
use super::namespaces::{User, continue_in_child};
use crate::Root;
use crate::unix::lower;

const PROCESSES: u64 = 512;

/// A [`Root`] in the form that the child needs, since it may not allocate.
pub struct OwnRoot {
    folder: CString,
    working_directory: CString,
    /// Sources and targets.
    shared: Vec<(CString, CString)>,
    tree: Option<(Overlay, CString)>,
    user: User,
}

impl OwnRoot {
    pub fn new(root: &Root, tree: Option<Overlay>) -> io::Result<Self> {
        let shared = root.shared.iter().filter(|path| path.exists());
        Ok(Self {
            folder: c_path(&root.folder)?,
            working_directory: c_path(&root.working_directory)?,
            shared: shared
                .map(|path| Ok((c_path(path)?, c_path(&root.outside(path))?)))
                .collect::<io::Result<_>>()?,
            tree: tree.zip(Some(c_path(&root.outside(&root.working_directory))?)),
            user: User::current(),
        })
    }

    /// Returns in the first process of the new tree. When that ends, the kernel ends all the others.
    pub fn enter(&self) -> io::Result<()> {
        self.user.unshare(UnshareFlags::NEWNET | UnshareFlags::NEWPID | UnshareFlags::NEWIPC)?;
        continue_in_child()?;
        for (source, target) in &self.shared {
            rustix::mount::mount_bind_recursive(&**source, &**target)?;
            mounts::make_read_only(target)?;
        }
        if let Some((tree, target)) = &self.tree {
            tree.mount(target)?;
        }
        chroot(&*self.folder)?;
        // A container may forbid this, and most scripts do without.
        _ = mounts::processes(c"/proc", MountFlags::RDONLY);
        lower(Resource::Nproc, PROCESSES)?;
        Ok(chdir(&*self.working_directory)?)
    }
}
