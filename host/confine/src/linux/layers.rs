//! The storage of a [`ScratchTree`](crate::ScratchTree): an overlay whose changes go to a private folder.

use std::fs::{self, File, Permissions};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, OFlags};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};
use rustix::thread::UnshareFlags;

use super::Isolation;
use super::machine::ScratchMachine;
use super::mounts::{self, Overlay, c_path};
use super::namespaces::{User, try_in_child};
use crate::{Access, Error, Root};

pub struct Layers {
    tree: PathBuf,
    folder: PathBuf,
}

impl Layers {
    /// `tree` has no link in its path.
    pub fn over(tree: &Path) -> Result<Self, Error> {
        let failed = |source| Error::Scratch { tree: tree.to_owned(), source };
        // In a user namespace, the kernel refuses an overlay that would uncover what lies beneath a mount.
        let is_inside = |mount: &PathBuf| mount != tree && mount.starts_with(tree);
        if let Some(mount) = mounts::mount_points().map_err(failed)?.into_iter().find(is_inside) {
            return Err(Error::MountInTree { tree: tree.to_owned(), mount });
        }
        let make = || {
            let mut parent = tempfile::env::temp_dir();
            // An overlay cannot keep its changes in another, which is what a container's `/tmp` often is.
            if rustix::fs::statfs(&parent)?.f_type == libc::OVERLAYFS_SUPER_MAGIC as rustix::fs::FsWord {
                parent = "/dev/shm".into();
            }
            let mut private = tempfile::Builder::new();
            private.prefix("sprag-tree-").permissions(Permissions::from_mode(0o700));
            let layers =
                Self { tree: tree.to_owned(), folder: private.tempdir_in(parent.canonicalize()?)?.keep() };
            make_folder_like(tree, &layers.changes()).map(|()| layers)
        };
        make().map_err(failed)
    }

    /// Takes a path out of the view at once, however much lies below it. It writes where the overlay
    /// keeps its changes, so it is safe only before any command has run.
    pub fn leave_out(&self, relative: &Path) -> io::Result<()> {
        let (mut real, mut change) = (self.tree.clone(), self.changes());
        for name in relative {
            if !change.exists() {
                make_folder_like(&real, &change)?;
            }
            real.push(name);
            change.push(name);
        }
        // An overlay reads a device with the number 0 as "deleted".
        Ok(rustix::fs::mknodat(CWD, &change, FileType::CharacterDevice, Mode::empty(), 0)?)
    }

    /// Only a child can enter the namespace in which the overlay may be mounted. So one mounts it, opens
    /// it and sends the descriptor back, which keeps the overlay alive after the child has ended.
    pub fn open(&self) -> io::Result<File> {
        let (overlay, place, user) = (self.overlay()?, c_path(&self.new_folder()?)?, User::current());
        let (ours, theirs) = UnixDatagram::pair()?;
        const SPACE: usize = rustix::cmsg_space!(ScmRights(1));
        try_in_child(move || {
            user.unshare(UnshareFlags::empty())?;
            overlay.mount(&place)?;
            let top = rustix::fs::open(&*place, OFlags::DIRECTORY, Mode::empty())?;
            let (descriptors, mut space) = ([top.as_fd()], [MaybeUninit::uninit(); SPACE]);
            let mut message = SendAncillaryBuffer::new(&mut space);
            message.push(SendAncillaryMessage::ScmRights(&descriptors));
            Ok(rustix::net::sendmsg(&theirs, &[IoSlice::new(&[0])], &mut message, SendFlags::empty())
                .map(drop)?)
        })?;
        let mut space = [MaybeUninit::uninit(); SPACE];
        let mut message = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(&ours, &mut [IoSliceMut::new(&mut [0])], &mut message, RecvFlags::CMSG_CLOEXEC)?;
        let top = message.drain().find_map(|part| match part {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        top.map(File::from).ok_or_else(|| io::Error::other("no descriptor came back"))
    }

    pub fn in_machine(&self, access: &Access, hidden: &[PathBuf], start: &Path) -> io::Result<Isolation> {
        let hidden = [hidden, std::slice::from_ref(&self.folder)].concat();
        ScratchMachine::new(self, access, &hidden, start).map(Isolation::Scratch)
    }

    pub fn in_root(&self, root: &Root) -> io::Result<Isolation> {
        Isolation::in_root(root, Some(self.overlay()?))
    }

    pub fn tree(&self) -> &Path {
        &self.tree
    }

    /// The overlay of the tree, for one mount.
    pub(super) fn overlay(&self) -> io::Result<Overlay> {
        Overlay::new(&self.tree, &self.changes(), &self.new_folder()?)
    }

    /// An overlay of another folder, whose changes no later mount sees.
    pub(super) fn overlay_of(&self, real: &Path) -> io::Result<Overlay> {
        let changes = self.new_folder()?.join("changes");
        make_folder_like(real, &changes)?;
        Overlay::new(real, &changes, &self.new_folder()?)
    }

    pub(super) fn new_folder(&self) -> io::Result<PathBuf> {
        Ok(tempfile::tempdir_in(&self.folder)?.keep())
    }

    fn changes(&self) -> PathBuf {
        self.folder.join("changes")
    }
}

impl Drop for Layers {
    fn drop(&mut self) {
        open_up(&self.folder);
        _ = fs::remove_dir_all(&self.folder);
    }
}

/// An overlay shows a folder with the permissions of its twin among the changes.
fn make_folder_like(real: &Path, twin: &Path) -> io::Result<()> {
    fs::create_dir(twin)?;
    fs::set_permissions(twin, Permissions::from_mode(real.metadata()?.permissions().mode() | 0o700))
}

/// The kernel and the commands leave folders that their owner may not change, and so could not empty.
fn open_up(folder: &Path) {
    _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .for_each(|entry| open_up(&entry.path()));
}
