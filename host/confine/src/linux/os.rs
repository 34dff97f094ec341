//! Small services that each system offers in its own way.

use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// What the dynamic loader and the C library read when a program starts.
pub const LOADER_FILES: &[&str] =
    &["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/nix/store", "/etc/ld.so.cache", "/dev/urandom"];
/// A path at which there is no file, and at which nobody can make one.
pub const NOWHERE: &str = "/proc/not-captured";

/// Differs after each start of the machine. It is empty where the system does not say.
pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

/// A path that leads to what is open as `file` for as long as it is, even if no other does.
pub fn path_through(file: impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_fd().as_raw_fd()).into()
}

/// Where an open file lies now, with no link on the way.
pub fn path_of(file: impl AsFd) -> io::Result<PathBuf> {
    fs::read_link(path_through(file))
}

/// How the file system spells a path with no link in it, if that differs. Here a name has one spelling.
pub fn stored_spelling(_: &Path) -> Option<PathBuf> {
    None
}
