//! Small services that each system offers in its own way.

use std::ffi::OsStr;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::{before_exec, namespaces};

/// What the dynamic loader and the C library read when a program starts.
pub const LOADER_FILES: &[&str] =
    &["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/nix/store", "/etc/ld.so.cache", "/dev/urandom"];
pub const PROCESSES_FOLDER: &str = "/proc";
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

/// Renames an entry of one open folder into another. It fails if anything has the new name.
pub fn rename_new(
    from: impl AsFd,
    old: impl AsRef<Path>,
    to: impl AsFd,
    new: impl AsRef<Path>,
) -> io::Result<()> {
    Ok(renameat_with(from, old.as_ref(), to, new.as_ref(), RenameFlags::NOREPLACE)?)
}

/// Moves the file or folder `new` to `place` in one step, so that a reader always finds one or the other.
/// What was at `place` is then at `new`.
pub fn swap_in(new: &Path, place: &Path) -> io::Result<()> {
    let how = if place.exists() { RenameFlags::EXCHANGE } else { RenameFlags::empty() };
    Ok(renameat_with(CWD, new, CWD, place, how)?)
}

/// A shell that runs `script` beside a watchdog, for use in a [`Job`](crate::Job). If this process is
/// killed, the watchdog removes `scratch` and ends all that the script started.
pub fn shell_ending_with_us(script: impl AsRef<OsStr>, scratch: &Path) -> Command {
    // A confined shell may not signal its parent, so it cannot use `kill -0` to see that it is there.
    const WATCHED: &str = r#"(while [ -d /proc/$PPID ]; do sleep 1; done; rm -rf "$2"; kill -s KILL 0) >/dev/null 2>&1 &
exec /bin/sh -c "$1""#;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", WATCHED, "sh"]).arg(script).arg(scratch);
    command
}

/// Starts `command` so that it outlives this process, and returns once it runs.
///
/// An agent host waits until a hook's output is closed, and may kill the hook's group or descendants. So
/// the command gets a session of its own, is no descendant, and inherits no open file.
pub fn start_in_background(mut command: Command) -> io::Result<()> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    before_exec(&mut command, namespaces::leave_parent);
    command.spawn()?.wait().map(drop)
}

/// Makes the folder that a job with a root of its own sees as `/dev`, without the devices.
pub fn lay_out_devices(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join("shm"))?;
    let links = [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")];
    links.into_iter().try_for_each(|(name, fd)| symlink(format!("/proc/self/fd{fd}"), folder.join(name)))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_background_command_is_no_child_and_has_its_own_session() {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", "cut -d' ' -f1,4,6 /proc/$$/stat > new; mv new ids"]).current_dir(&folder);
        start_in_background(command).unwrap();
        let read = |_| {
            std::thread::sleep(Duration::from_millis(10));
            fs::read_to_string(folder.path().join("ids")).ok()
        };
        let ids: Vec<u32> =
            (0..6000).find_map(read).unwrap().split_whitespace().flat_map(str::parse).collect();
        assert_ne!(ids[1], std::process::id());
        assert_eq!(ids[2], ids[0]);
        assert!(start_in_background(Command::new(NOWHERE)).is_err());
    }
}
