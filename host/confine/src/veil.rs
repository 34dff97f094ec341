//! Mounts, in a namespace of a program's own, that cover some paths and make others read-only.

#![expect(unsafe_code, reason = "namespaces are entered between fork and exec, by raw system calls")]

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::isolation::{IdMaps, c_path, checked, make_read_only, mount};

#[derive(Clone)]
enum Step {
    Bind {
        source: CString,
        target: CString,
    },
    ReadOnly(CString),
    /// An empty folder that cannot be entered.
    Cover(CString),
}

#[derive(Clone)]
pub(crate) struct Veil {
    steps: Vec<Step>,
    working_directory: CString,
    id_maps: IdMaps,
}

impl Veil {
    /// Paths that are missing are left out. None if no folder is hidden.
    ///
    /// Whoever could rename a folder on the `way` to a path could put another in its place. A mount
    /// point cannot be renamed, but a file cannot be moved across one either. So these mounts are made
    /// in a second copy of the tree, which is then covered with the hidden folder that holds it.
    pub fn new(
        hidden: &[PathBuf],
        read_only: &[PathBuf],
        way: &[PathBuf],
        working_directory: &Path,
    ) -> io::Result<Option<Self>> {
        let Some(copy) = hidden.iter().find(|path| path.is_dir()) else { return Ok(None) };
        let bind = |source: &Path, target: &Path| {
            io::Result::Ok(Step::Bind { source: c_path(source)?, target: c_path(target)? })
        };
        let is_under_cover =
            |path: &Path| hidden.iter().any(|cover| path != cover && path.starts_with(cover));
        let mut steps = vec![bind(Path::new("/"), copy)?];
        for step in
            way.iter().collect::<BTreeSet<_>>().into_iter().rev().filter(|step| step.parent().is_some())
        {
            let twin = copy.join(step.strip_prefix("/").unwrap_or(step));
            if step.is_symlink() && !is_under_cover(step) {
                steps.push(bind(step, &twin)?);
            } else if step.is_dir() && !is_under_cover(step) {
                steps.push(Step::Cover(c_path(&twin)?));
            }
        }
        for path in hidden.iter().collect::<BTreeSet<_>>().into_iter().rev().filter(|path| path.exists()) {
            if path.is_dir() {
                steps.push(Step::Cover(c_path(path)?));
            } else {
                steps.extend([bind(Path::new("/dev/null"), path)?, Step::ReadOnly(c_path(path)?)]);
            }
        }
        for path in read_only.iter().filter(|path| path.exists() && !is_under_cover(path)) {
            steps.extend([bind(path, path)?, Step::ReadOnly(c_path(path)?)]);
        }
        Ok(Some(Self {
            steps,
            working_directory: c_path(working_directory)?,
            id_maps: IdMaps::of_this_user(),
        }))
    }

    /// Tries it in a child that runs no program. Many containers turn user namespaces off.
    pub fn works(&self) -> bool {
        let (veil, mut probe) = (self.clone(), Command::new("/"));
        // SAFETY: the closure makes system calls only. It neither allocates nor takes a lock.
        unsafe { probe.pre_exec(move || veil.enter().map(|()| libc::_exit(0))) };
        probe.status().is_ok_and(|status| status.success())
    }

    /// It makes system calls only, so it may run between fork and exec.
    pub fn enter(&self) -> io::Result<()> {
        self.id_maps.unshare(libc::CLONE_NEWNS)?;
        mount(None, c"/", None, libc::MS_REC | libc::MS_SLAVE)?;
        for step in &self.steps {
            match step {
                Step::Bind { source, target } => bind(source, target)?,
                Step::ReadOnly(path) => make_read_only(path, libc::MOUNT_ATTR_NODEV)?,
                Step::Cover(path) => cover(path)?,
            }
        }
        // The old working directory may lie beneath a new mount.
        Ok(rustix::process::chdir(&*self.working_directory)?)
    }
}

fn cover(path: &CStr) -> io::Result<()> {
    let (kind, options) = (c"tmpfs".as_ptr(), c"mode=0".as_ptr().cast());
    // SAFETY: each pointer is a C string that outlives the call.
    checked(unsafe { libc::mount(kind, path.as_ptr(), kind, libc::MS_RDONLY, options) }).map(drop)
}

/// Unlike `mount`, this takes a link itself rather than its target.
fn bind(source: &CStr, target: &CStr) -> io::Result<()> {
    const CLONE: libc::c_int = 1;
    const FROM_DESCRIPTOR: libc::c_int = 4;
    let flags = CLONE | libc::O_CLOEXEC | libc::AT_RECURSIVE | libc::AT_SYMLINK_NOFOLLOW;
    // SAFETY: each pointer is a C string that outlives the call, and the descriptor is this function's own.
    unsafe {
        let tree = checked(libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, source.as_ptr(), flags) as _)?;
        let (nothing, target) = (c"".as_ptr(), target.as_ptr());
        let moved =
            libc::syscall(libc::SYS_move_mount, tree, nothing, libc::AT_FDCWD, target, FROM_DESCRIPTOR);
        let moved = checked(moved as _).map(drop);
        libc::close(tree);
        moved
    }
}
