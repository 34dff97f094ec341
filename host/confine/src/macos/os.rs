//! Small services that each system offers in its own way. `linux/os.rs` says what each is for.

use std::ffi::{CStr, OsString};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// Homebrew's programs load libraries from its cellar, and `/bin/sh` and `/usr/bin/python3` pass on to others.
pub const LOADER_FILES: &[&str] = &[
    "/usr/lib",
    "/System/Library",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Developer/CommandLineTools",
    "/private/var/db/dyld",
    "/private/var/select",
    "/opt/homebrew/Cellar",
    "/nix/store",
    "/dev/urandom",
];
pub const NOWHERE: &str = "/dev/not-captured";
/// A second name for all that users can write. It is no link, so resolving links leaves it in place.
const DATA_VOLUME: &str = "/System/Volumes/Data";

#[expect(unsafe_code, reason = "one `sysctl`")]
pub fn boot_id() -> String {
    let mut id = [0_u8; 64];
    let (name, mut room) = (c"kern.bootsessionuuid".as_ptr(), id.len());
    // SAFETY: the call writes at most `room` bytes.
    unsafe { libc::sysctlbyname(name, id.as_mut_ptr().cast(), &raw mut room, std::ptr::null_mut(), 0) };
    CStr::from_bytes_until_nul(&id).unwrap_or_default().to_string_lossy().into_owned()
}

pub fn path_through(file: impl AsFd) -> PathBuf {
    format!("/dev/fd/{}", file.as_fd().as_raw_fd()).into()
}

pub fn path_of(file: impl AsFd) -> io::Result<PathBuf> {
    Ok(OsString::from_vec(rustix::fs::getpath(file)?.into_bytes()).into())
}

/// The usual file system takes a name in any letter case and Unicode form, and `realpath` gives the stored one.
pub fn stored_spelling(path: &Path) -> Option<PathBuf> {
    let stored = path.canonicalize().ok()?;
    Some(stored.strip_prefix(DATA_VOLUME).map_or_else(|_| stored.clone(), |rest| Path::new("/").join(rest)))
}
