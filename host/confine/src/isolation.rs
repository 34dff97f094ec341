//! A root folder, network and process tree of a job's own, through user namespaces.
//!
//! Landlock can deny a path but cannot move one, and scripts name absolute paths such as `/app`.

#![expect(unsafe_code, reason = "namespaces are entered between fork and exec, by raw system calls")]

use std::ffi::{CStr, CString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null;

use rustix::fs::{Mode, OFlags};
use rustix::process::{self, Signal};

const PROCESSES: u64 = 512;

/// A folder that a job sees as `/`.
#[derive(Clone, Debug)]
pub struct Root {
    pub folder: PathBuf,
    /// The job's working directory, as it sees it.
    pub working_directory: PathBuf,
    /// Paths of the host that appear inside at the same place, read-only.
    pub shared: Vec<PathBuf>,
}

/// A [`Root`] in the form that the child needs, since it may not allocate.
pub(crate) struct Prepared {
    folder: CString,
    working_directory: CString,
    /// Sources and targets.
    binds: Vec<(CString, CString)>,
    id_maps: IdMaps,
}

/// What keeps the user's ids in a new user namespace: files to write, with their content.
#[derive(Clone)]
pub(crate) struct IdMaps([(&'static CStr, String); 3]);

impl IdMaps {
    pub fn of_this_user() -> Self {
        let same = |id: u32| format!("{id} {id} 1");
        Self([
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/uid_map", same(process::geteuid().as_raw())),
            (c"/proc/self/gid_map", same(process::getegid().as_raw())),
        ])
    }

    /// Enters a new user namespace, and new ones of these `kinds` within it.
    pub fn unshare(&self, kinds: libc::c_int) -> io::Result<()> {
        // SAFETY: it takes only flags, and a forked child has no other thread to affect.
        checked(unsafe { libc::unshare(libc::CLONE_NEWUSER | kinds) })?;
        for (file, content) in &self.0 {
            rustix::io::write(rustix::fs::open(*file, OFlags::WRONLY, Mode::empty())?, content.as_bytes())?;
        }
        Ok(())
    }
}

pub(crate) fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

impl Root {
    /// Where `path`, as the job sees it, lies on the host.
    pub fn outside(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.join(path.as_ref().strip_prefix("/").unwrap_or(path.as_ref()))
    }

    /// Makes the mount points. Call it before anything that may hold a link is put in the folder.
    pub fn lay_out(&self) -> io::Result<()> {
        for path in self.shared.iter().filter(|path| path.exists()) {
            let target = self.outside(path);
            fs::create_dir_all(if path.is_dir() {
                &target
            } else {
                target.parent().unwrap_or(&self.folder)
            })?;
            if !path.is_dir() {
                fs::write(target, "")?;
            }
        }
        ["proc", "dev"].into_iter().try_for_each(|folder| fs::create_dir_all(self.outside(folder)))?;
        let links = [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")];
        links.into_iter().try_for_each(|(name, fd)| {
            std::os::unix::fs::symlink(format!("/proc/self/fd{fd}"), self.outside("dev").join(name))
        })
    }

    pub(crate) fn prepare(&self) -> io::Result<Prepared> {
        let binds = self
            .shared
            .iter()
            .filter(|path| path.exists())
            .map(|path| Ok((c_path(path)?, c_path(&self.outside(path))?)));
        Ok(Prepared {
            folder: c_path(&self.folder)?,
            working_directory: c_path(&self.working_directory)?,
            binds: binds.collect::<io::Result<_>>()?,
            id_maps: IdMaps::of_this_user(),
        })
    }
}

impl Prepared {
    /// Returns in the first process of the new tree, whose end is the end of all in it.
    pub fn enter(&self) -> io::Result<()> {
        self.id_maps
            .unshare(libc::CLONE_NEWNS | libc::CLONE_NEWNET | libc::CLONE_NEWPID | libc::CLONE_NEWIPC)?;
        become_first_process()?;
        mount(None, c"/", None, libc::MS_REC | libc::MS_PRIVATE)?;
        for (source, target) in &self.binds {
            mount(Some(source), target, None, libc::MS_BIND | libc::MS_REC)?;
            make_read_only(target, 0)?;
        }
        process::chroot(&*self.folder)?;
        // A container may forbid this, and most scripts do without.
        _ = mount(
            Some(c"proc"),
            c"/proc",
            Some(c"proc"),
            libc::MS_RDONLY | libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC,
        );
        crate::job::lower(process::Resource::Nproc, PROCESSES)?;
        Ok(process::chdir(&*self.working_directory)?)
    }
}

/// A new process namespace takes effect for children, so this one stays behind to pass on the status.
fn become_first_process() -> io::Result<()> {
    // SAFETY: the process has one thread, and both sides go on with system calls only.
    let child = checked(unsafe { libc::fork() })?;
    if child == 0 {
        return Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?);
    }
    let mut status = 0;
    // SAFETY: `status` outlives the calls. Closing the descriptors tells `spawn` that it may go on.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, libc::c_uint::MAX, 0);
        while libc::waitpid(child, &raw mut status, 0) < 0 {}
        libc::_exit(if libc::WIFEXITED(status) {
            libc::WEXITSTATUS(status)
        } else {
            128 + libc::WTERMSIG(status)
        })
    }
}

pub(crate) fn mount(
    source: Option<&CStr>,
    target: &CStr,
    kind: Option<&CStr>,
    flags: libc::c_ulong,
) -> io::Result<()> {
    let pointer = |text: Option<&CStr>| text.map_or(null(), CStr::as_ptr);
    // SAFETY: each pointer is null or a C string that outlives the call.
    checked(unsafe { libc::mount(pointer(source), target.as_ptr(), pointer(kind), flags, null()) }).map(drop)
}

/// `also` holds further attributes to set.
pub(crate) fn make_read_only(target: &CStr, also: u64) -> io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY | also,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let size = size_of_val(&attributes);
    // SAFETY: the path and the attributes outlive the call, and the size is theirs.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            target.as_ptr(),
            libc::AT_RECURSIVE,
            &raw const attributes,
            size,
        )
    };
    checked(result as libc::c_int).map(drop)
}

pub(crate) fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
