//! The kinds of mount that confinement is made of. Making one may happen between fork and exec.

use std::ffi::{CStr, CString, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::CWD;
use rustix::mount::{
    MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change,
    move_mount, open_tree,
};

use super::checked;

pub fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// Mounts that are made outside still show here, and none that is made here shows outside.
pub fn stop_propagation() -> io::Result<()> {
    Ok(mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?)
}

/// A copy of the mounts at `source` and below, which is attached nowhere. A link is taken itself.
pub fn copy(source: &CStr) -> io::Result<OwnedFd> {
    let clone = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    Ok(open_tree(CWD, source, clone | OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::AT_SYMLINK_NOFOLLOW)?)
}

pub fn attach(mounts: &OwnedFd, target: &CStr) -> io::Result<()> {
    Ok(move_mount(mounts, c"", CWD, target, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

pub fn bind(source: &CStr, target: &CStr) -> io::Result<()> {
    attach(&copy(source)?, target)
}

/// Covers a folder with an empty, read-only one.
pub fn cover(folder: &CStr) -> io::Result<()> {
    Ok(mount(c"tmpfs", folder, c"tmpfs", MountFlags::RDONLY, c"mode=0")?)
}

/// Shows the processes of the current process namespace.
pub fn processes(target: &CStr, also: MountFlags) -> io::Result<()> {
    Ok(mount(
        c"proc",
        target,
        c"proc",
        MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC | also,
        None,
    )?)
}

/// Devices there can still be used.
pub fn make_read_only(target: &CStr) -> io::Result<()> {
    set_attributes(target, MountAttrFlags::MOUNT_ATTR_RDONLY)
}

/// Makes the mounts at `target` and below read-only, and their devices unusable.
pub fn seal(target: &CStr) -> io::Result<()> {
    set_attributes(target, MountAttrFlags::MOUNT_ATTR_RDONLY | MountAttrFlags::MOUNT_ATTR_NODEV)
}

#[expect(unsafe_code, reason = "rustix has no `mount_setattr`")]
fn set_attributes(target: &CStr, flags: MountAttrFlags) -> io::Result<()> {
    let attributes =
        libc::mount_attr { attr_set: flags.bits().into(), attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (path, size) = (target.as_ptr(), size_of_val(&attributes));
    // SAFETY: the path and the attributes outlive the call, and the size is theirs.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path,
            libc::AT_RECURSIVE,
            &raw const attributes,
            size,
        )
    };
    checked(result).map(drop)
}

/// A view of one folder in which every change goes to another.
#[derive(Clone)]
pub struct Overlay(CString);

impl Overlay {
    /// `work` is an empty folder on the file system of `changes`, and serves one mount only.
    pub fn new(real: &Path, changes: &Path, work: &Path) -> io::Result<Self> {
        // Without `volatile`, unmounting would wait until the whole disk is flushed.
        let mut options = b"userxattr,volatile".to_vec();
        for (name, path) in [(",lowerdir=", real), (",upperdir=", changes), (",workdir=", work)] {
            options.extend(name.bytes());
            for byte in path.as_os_str().as_bytes() {
                options.extend(b",:\\".contains(byte).then_some(b'\\').into_iter().chain([*byte]));
            }
        }
        Ok(Self(CString::new(options)?))
    }

    pub fn mount(&self, target: &CStr) -> io::Result<()> {
        Ok(mount(c"overlay", target, c"overlay", MountFlags::NODEV, &*self.0)?)
    }
}

/// Every path at which this process sees a mount.
pub fn mount_points() -> io::Result<Vec<PathBuf>> {
    let table = fs::read("/proc/self/mountinfo")?;
    let fields =
        table.split(|&byte| byte == b'\n').filter_map(|line| line.split(|&byte| byte == b' ').nth(4));
    Ok(fields.map(unescape).collect())
}

/// The table writes a blank or a backslash as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        bytes.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}
