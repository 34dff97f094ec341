//! Small services that are the same on every Unix.

use std::ffi::OsStr;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::process::{self, Resource, Rlimit};

/// Has `step` run in the child, between fork and exec. Another thread may have held a lock at the fork,
/// so a step makes system calls only: it neither allocates nor locks.
#[expect(unsafe_code, reason = "limits and confinement must apply between fork and exec")]
pub(crate) fn before_exec(command: &mut Command, step: impl Fn() -> io::Result<()> + Send + Sync + 'static) {
    // SAFETY: this function is private to the crate, whose steps all keep to the rule above.
    unsafe { command.pre_exec(step) };
}

/// The result of a C library call that returns a negative number on failure.
pub(crate) fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

pub(crate) fn lower(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(process::getrlimit(resource).maximum.map_or(limit, |maximum| maximum.min(limit)));
    Ok(process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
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
    // A confined shell may not signal its parent, so `kill -0` serves only where there is no `/proc`.
    const WATCHED: &str = r#"(while [ -d /proc/$PPID ] || kill -0 $PPID; do sleep 1; done; rm -rf "$2"; kill -s KILL 0) >/dev/null 2>&1 &
exec /bin/sh -c "$1""#;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", WATCHED, "sh"]).arg(script).arg(scratch);
    command
}

/// Starts `command` so that it outlives this process, and returns once it runs.
///
/// An agent host waits until a hook's output is closed, and may kill the hook's group or descendants. So
/// the command gets a session of its own, is no descendant, and inherits no open file.
#[expect(unsafe_code, reason = "a second fork, and descriptors that nothing in this process owns")]
pub fn start_in_background(mut command: Command) -> io::Result<()> {
    let open = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    before_exec(&mut command, move || {
        // SAFETY: the child has one thread, and the calls touch no memory.
        unsafe {
            if checked(libc::fork())? != 0 {
                libc::_exit(0);
            }
            for &file in open.iter().filter(|&&file| file > libc::STDERR_FILENO) {
                libc::fcntl(file, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
        Ok(process::setsid().map(drop)?)
    });
    command.spawn()?.wait().map(drop)
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_background_command_is_no_child_has_its_own_session_and_inherits_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let inheritable = rustix::io::fcntl_dupfd_cloexec(tempfile::tempfile().unwrap(), 100).unwrap();
        rustix::io::fcntl_setfd(&inheritable, rustix::io::FdFlags::empty()).unwrap();
        let script = "import os, sys; open('new', 'w').write(f'{os.getppid()} {os.getsid(0) - os.getpid()} \
            {os.path.exists(sys.argv[1])}'); os.rename('new', 'said')";
        let mut command = Command::new("python3");
        command.args(["-c", script, &format!("/dev/fd/{}", inheritable.as_raw_fd())]).current_dir(&folder);
        start_in_background(command).unwrap();
        let read = |_| {
            std::thread::sleep(Duration::from_millis(10));
            fs::read_to_string(folder.path().join("said")).ok()
        };
        let said = (0..6000).find_map(read).unwrap();
        let (parent, rest) = said.split_once(' ').unwrap();
        assert_ne!(parent, std::process::id().to_string());
        assert_eq!(rest, "0 False");
        assert!(start_in_background(Command::new(crate::NOWHERE)).is_err());
    }
}
