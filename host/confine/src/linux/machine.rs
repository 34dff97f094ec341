//! The machine as a command on a [`ScratchTree`](crate::ScratchTree) sees it.
//!
//! Every file is at its usual path, so virtual environments and build caches work. The work tree, the home
//! folder and the temporary folders are overlays, and all else is read-only. Landlock has no rules about
//! files here, because they would keep the command from starting a sandbox of its own.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use ::landlock::Scope;
use rustix::mount::{MountFlags, UnmountFlags, mount, unmount};
use rustix::process::{chdir, geteuid, pivot_root, setsid};
use rustix::thread::UnshareFlags;

use super::mounts::{self, Overlay, c_path};
use super::namespaces::{User, continue_in_child, raise_loopback};
use super::{Layers, landlock};
use crate::Access;
use crate::fence::{all_but, is_within};
use crate::root::lay_out_devices;

const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// The parts of `/proc` through which root could change the machine even without capabilities.
const KERNEL_SETTINGS: [&str; 4] = ["proc/sys", "proc/sysrq-trigger", "proc/irq", "proc/bus"];

/// What the command finds at a path.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Tree,
    /// The real content, with changes thrown away.
    Overlaid,
    /// An empty folder, with changes thrown away.
    Empty,
    /// A file that cannot be opened.
    Closed,
    Device,
    /// The real thing, with changes kept.
    Real,
}

enum Mount {
    Overlay(Overlay),
    Bind(CString),
    Device(CString),
    Closed,
}

pub struct ScratchMachine {
    /// Where the new root is put together. The targets are relative to it.
    root: CString,
    mounts: Vec<(CString, Mount)>,
    kernel_settings: Vec<CString>,
    start: CString,
    network: bool,
    scope: Option<OwnedFd>,
    user: User,
}

impl ScratchMachine {
    /// `hidden` and `start` have no link in them.
    pub fn new(layers: &Layers, access: &Access, hidden: &[PathBuf], start: &Path) -> io::Result<Self> {
        let places = plan(layers.tree(), access, hidden)?;
        let (mut mounts, mut empty_folders) = (Vec::new(), BTreeMap::<&Path, PathBuf>::new());
        for (path, place) in &places {
            let holder = path.ancestors().skip(1).find(|above| places.contains_key(*above));
            if let Some((holder, folder)) = holder.and_then(|holder| empty_folders.get_key_value(holder)) {
                let point = folder.join(path.strip_prefix(holder).unwrap_or(path));
                fs::create_dir_all(if path.is_dir() { &point } else { point.parent().unwrap_or(folder) })?;
                if !path.is_dir() {
                    fs::write(point, "")?;
                }
            }
            let mount = match place {
                Place::Tree => Mount::Overlay(layers.overlay()?),
                Place::Overlaid => Mount::Overlay(layers.overlay_of(path)?),
                Place::Empty => {
                    Mount::Bind(c_path(empty_folders.entry(path).or_insert(layers.new_folder()?))?)
                }
                Place::Closed => Mount::Closed,
                Place::Device => Mount::Device(c_path(path)?),
                Place::Real => Mount::Bind(c_path(path)?),
            };
            mounts.push((c_path(path.strip_prefix("/").unwrap_or(path))?, mount));
        }
        let devices = &empty_folders[Path::new("/dev")];
        lay_out_devices(devices)?;
        fs::create_dir(devices.join("pts"))?;
        symlink("pts/ptmx", devices.join("ptmx"))?;
        let settings =
            KERNEL_SETTINGS.iter().filter(|path| geteuid().is_root() && Path::new("/").join(path).exists());
        Ok(Self {
            root: c_path(&layers.new_folder()?)?,
            mounts,
            kernel_settings: settings.map(|path| c_path(path.as_ref())).collect::<io::Result<_>>()?,
            start: c_path(start)?,
            network: access.network,
            scope: landlock::scoped(Scope::AbstractUnixSocket).map_err(io::Error::other)?,
            user: User::current(),
        })
    }

    /// It makes system calls only, so it may run between fork and exec.
    pub fn enter(&self) -> io::Result<()> {
        let network = if self.network { UnshareFlags::empty() } else { UnshareFlags::NEWNET };
        self.user.unshare(network | UnshareFlags::NEWPID | UnshareFlags::NEWIPC)?;
        continue_in_child()?;
        setsid()?;
        if !self.network {
            raise_loopback()?;
        }
        mounts::bind(c"/", &self.root)?;
        mounts::seal(&self.root)?;
        chdir(&*self.root)?;
        for (target, mount) in &self.mounts {
            match mount {
                Mount::Overlay(overlay) => overlay.mount(target)?,
                Mount::Bind(source) => mounts::bind(source, target)?,
                Mount::Device(source) => {
                    mounts::bind(source, target).and_then(|()| mounts::make_read_only(target))?
                }
                Mount::Closed => match mounts::bind(c"/dev/null", target) {
                    // Sockets come and go.
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    bound => bound.and_then(|()| mounts::seal(target))?,
                },
            }
        }
        mount(c"devpts", c"dev/pts", c"devpts", MountFlags::empty(), c"newinstance,ptmxmode=666")?;
        mounts::processes(c"proc", MountFlags::empty())?;
        for path in &self.kernel_settings {
            mounts::bind(path, path).and_then(|()| mounts::seal(path))?;
        }
        pivot_root(c".", c".")?;
        unmount(c".", UnmountFlags::DETACH)?;
        chdir(&*self.start)?;
        // The first process of a namespace ignores most signals and inherits every orphan. A test runner
        // expects neither, so the command is the second.
        continue_in_child()?;
        self.user.lock_mounts()?;
        self.scope.as_ref().map_or(Ok(()), landlock::enforce)
    }
}

/// In this order, a folder comes before what is mounted inside it.
fn plan(tree: &Path, access: &Access, hidden: &[PathBuf]) -> io::Result<BTreeMap<PathBuf, Place>> {
    let mount_points = mounts::mount_points()?;
    let real = |path: &PathBuf| path.canonicalize().ok();
    let temporary = [PathBuf::from("/tmp"), "/var/tmp".into(), std::env::temp_dir()];
    let temporary: Vec<_> = temporary.iter().filter_map(real).collect();
    let others =
        std::env::home_dir().into_iter().chain(access.scratch.iter().cloned()).filter_map(|path| real(&path));
    let mut places = BTreeMap::from([("/dev".into(), Place::Empty)]);
    for folder in temporary.iter().cloned().chain(others).filter(|folder| folder.parent().is_some()) {
        // A folder with a mount inside cannot be overlaid, but the folders beside that mount can.
        let inside: Vec<_> =
            mount_points.iter().filter(|at| **at != folder && at.starts_with(&folder)).cloned().collect();
        if !inside.is_empty() && temporary.contains(&folder) {
            places.insert(folder, Place::Empty);
        } else {
            let parts = all_but(&folder, &inside).into_iter().filter(|part| part.read_dir().is_ok());
            let is_wanted = |part: &PathBuf| {
                !is_within(part, hidden) && !part.starts_with(tree) && !part.starts_with("/proc")
            };
            places.extend(parts.filter(is_wanted).map(|part| (part, Place::Overlaid)));
        }
    }
    // What lies in an overlaid folder is already covered by that overlay.
    let planned = places.clone();
    let holder = |path: &Path| path.ancestors().skip(1).find_map(|above| planned.get(above)).copied();
    places.retain(|path, _| holder(path) != Some(Place::Overlaid));
    // A read-only mount does not stop a connection to a socket, through which a service would act outside.
    // An overlay does.
    let sockets =
        sockets(&mount_points).filter(|socket| holder(socket).is_none() && !is_within(socket, hidden));
    for path in sockets.chain(hidden.iter().filter(|path| path.exists()).cloned()) {
        let is_covered = hidden.iter().any(|cover| *cover != path && path.starts_with(cover));
        if !path.starts_with(tree) && !is_covered {
            places.insert(path.clone(), if path.is_dir() { Place::Empty } else { Place::Closed });
        }
    }
    places.extend(
        DEVICES.iter().map(PathBuf::from).filter(|path| path.exists()).map(|path| (path, Place::Device)),
    );
    places.insert(tree.to_owned(), Place::Tree);
    for path in &access.writable {
        places.insert(path.canonicalize()?, Place::Real);
    }
    Ok(places)
}

/// The sockets that this machine's services listen on, and those that were mounted into a container.
fn sockets(mount_points: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let mut paths: Vec<_> =
        table.lines().filter_map(|line| Some(PathBuf::from(&line[line.find(" /")? + 1..]))).collect();
    // Other mount points are left alone: looking at one could wait for a server on the network.
    paths.extend(
        mount_points.iter().filter(|at| at.starts_with("/run") || at.starts_with("/var/run")).cloned(),
    );
    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|found| found.file_type().is_socket());
    paths.into_iter().filter(is_socket).filter_map(|path| path.canonicalize().ok())
}
