//! Entering user and process namespaces. Apart from the checks, all of it may run between fork and exec.

#![expect(unsafe_code, reason = "namespaces are entered between fork and exec, by raw system calls")]

use std::ffi::CStr;
use std::io;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{self, DumpableBehavior, Signal};
use rustix::thread::{CapabilitySet, CapabilitySets, UnshareFlags, set_capabilities, set_no_new_privs};

use super::{before_exec, checked, mounts};
use crate::Error;

/// Kernel settings that turn user namespaces off: the name, the value that does so, and one that does not.
const SWITCHES: [(&str, &str, &str); 3] = [
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "10000"),
];

/// The user and group that a process keeps in a new user namespace: files to write, with their content.
#[derive(Clone)]
pub struct User([(&'static CStr, String); 3]);

impl User {
    pub fn current() -> Self {
        let same = |id: u32| format!("{id} {id} 1");
        Self([
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/uid_map", same(process::geteuid().as_raw())),
            (c"/proc/self/gid_map", same(process::getegid().as_raw())),
        ])
    }

    /// Enters new user and mount namespaces, and new ones of these `kinds` too. No mount that is made from
    /// then on shows outside.
    pub fn unshare(&self, kinds: UnshareFlags) -> io::Result<()> {
        // SAFETY: no flag here unshares the table of descriptors.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS | kinds) }?;
        for (file, content) in &self.0 {
            rustix::io::write(rustix::fs::open(*file, OFlags::WRONLY, Mode::empty())?, content.as_bytes())?;
        }
        mounts::stop_propagation()
    }

    /// Gives up the power to change the mounts that were made so far.
    ///
    /// The kernel locks all mounts that a new user namespace inherits, so a program may still make one and
    /// build a sandbox of its own there. Root cannot do that without capabilities, and sandboxes that are
    /// started as root do not try. So root moves into such a namespace now, and keeps its capabilities there.
    pub fn lock_mounts(&self) -> io::Result<()> {
        set_no_new_privs(true)?;
        if process::geteuid().is_root() { self.unshare(UnshareFlags::empty()) } else { drop_capabilities() }
    }
}

/// Once `no_new_privs` is set as well, not even root regains them by `exec`.
pub fn drop_capabilities() -> io::Result<()> {
    let none = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}

/// Fails where this process cannot confine a child with namespaces, and names the setting that is the cause.
pub fn check_namespaces() -> Result<(), Error> {
    let user = User::current();
    let read = |name: &str| std::fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/"))).ok();
    try_in_child(move || user.unshare(UnshareFlags::empty())).map_err(|cause| refusal(&cause, read))
}

fn refusal(cause: &io::Error, setting: impl Fn(&str) -> Option<String>) -> Error {
    match SWITCHES.into_iter().find(|(name, off, _)| setting(name).is_some_and(|value| value.trim() == *off))
    {
        Some((name, off, on)) => Error::NoNamespaces {
            cause: format!("this system turns them off with `{name} = {off}`"),
            remedy: format!("turn them on with `sudo sysctl {name}={on}`"),
        },
        None => Error::NoNamespaces {
            cause: format!("this system refuses them: {cause}"),
            remedy: "in a container, allow `unshare` and `mount` in its seccomp and AppArmor profiles"
                .to_owned(),
        },
    }
}

/// Takes `step` in a child that then ends without running a program.
pub fn try_in_child(step: impl Fn() -> io::Result<()> + Send + Sync + 'static) -> io::Result<()> {
    let mut child = Command::new("/");
    // SAFETY: `_exit` may be called after a fork.
    before_exec(&mut child, move || step().map(|()| unsafe { libc::_exit(0) }));
    let status = child.status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("a child ended with {status}"))) }
}

/// Returns in a new child. This process stays behind, reaps whatever is left to it, and ends with that
/// child's status. A new process namespace takes effect only in such a child.
pub fn continue_in_child() -> io::Result<()> {
    // SAFETY: the process has one thread, and both sides go on with system calls only.
    let child = checked(unsafe { libc::fork() })?;
    if child == 0 {
        return Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?);
    }
    // This process is a copy of Sprag, whose memory the child must not read.
    _ = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
    let mut status = 0;
    // SAFETY: `status` outlives the calls. Closing the descriptors tells `spawn` that it may go on.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, libc::c_uint::MAX, 0);
        while libc::waitpid(-1, &raw mut status, 0) != child {}
        libc::_exit(if libc::WIFEXITED(status) {
            libc::WEXITSTATUS(status)
        } else {
            128 + libc::WTERMSIG(status)
        })
    }
}

/// A new network namespace has its loopback interface down, and tests often talk to a server of their own.
pub fn raise_loopback() -> io::Result<()> {
    use std::os::fd::AsRawFd;

    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeros is a valid request, and it outlives the call.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use sprag_model::Hinted;

    use super::*;

    #[test]
    fn a_refusal_names_the_setting_that_is_the_cause() {
        let denied = io::Error::from(io::ErrorKind::PermissionDenied);
        let on_ubuntu = refusal(&denied, |_| Some("1\n".to_owned())).with_next_step();
        assert!(
            on_ubuntu.ends_with("`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"),
            "{on_ubuntu}"
        );
        assert!(refusal(&denied, |_| None).with_next_step().contains("container"));
    }
}
