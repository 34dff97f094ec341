//! Confines a program that needs most of the machine, by naming what it must not reach.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::{Error, KeptModes, system};

/// A chain of links that is longer than this is a loop.
const MOST_LINKS: usize = 40;

/// Every path is absolute. The network stays open.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fence {
    /// Can be neither read nor changed.
    pub hidden: Vec<PathBuf>,
    /// Cannot be changed, moved or, if it is missing, made. A link that leads nowhere is guarded itself.
    pub read_only: Vec<PathBuf>,
    pub area: Option<Area>,
    /// Use no user namespace, as on a system that has none.
    pub landlock_only: bool,
    /// Set in the program's environment, to lead it to what it can reach.
    pub variables: Vec<(String, PathBuf)>,
    /// Taken out of its environment.
    pub secrets: Vec<String>,
}

/// A folder in which only the listed paths can be used. They have no link in them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Area {
    pub folder: PathBuf,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub delete: Vec<PathBuf>,
}

/// How a fence was put up, which decides what it costs the program.
#[derive(Debug)]
pub struct Fenced {
    /// Whether mounts guard the paths. Where they do not, a folder above a guarded path takes no new entry.
    pub by_mounts: bool,
    /// Whether the program can start a sandbox of its own. Under Landlock's rules about files it cannot.
    pub may_mount: bool,
}

/// A fence's paths with their links resolved.
pub(crate) struct Resolved {
    pub hidden: Vec<PathBuf>,
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "no fence is put up there"))]
    pub read_only: Vec<PathBuf>,
    /// Each folder and link on the way to a guarded path. Whoever could replace one of them could put
    /// another file in that path's place.
    pub way: BTreeSet<PathBuf>,
}

impl Fence {
    /// Makes `command` start inside the fence, unable to signal or trace any process outside.
    pub fn confine(&self, command: &mut Command) -> Result<Fenced, Error> {
        let fenced = system::fence_in(self, command)?;
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        self.secrets.iter().for_each(|name| _ = command.env_remove(name));
        Ok(fenced)
    }

    /// For a fence without mounts: watches each guarded path, and each folder on the way to it.
    pub fn keep_modes(&self) -> std::io::Result<KeptModes> {
        KeptModes::of(self.resolved().way)
    }

    /// Says of a path with no link in it whether a program inside may read it.
    pub fn readable(&self) -> impl Fn(&Path) -> bool + Send + Sync + use<> {
        let (hidden, area) = (self.resolved().hidden, self.area.clone());
        move |path| {
            let outside_limits = |area: &Area| path.starts_with(&area.folder) && !is_within(path, &area.read);
            !is_within(path, &hidden) && !area.as_ref().is_some_and(outside_limits)
        }
    }

    /// The fewest paths that hold all that a program inside may not read.
    pub(crate) fn unreadable(&self) -> Vec<PathBuf> {
        let mut paths = self.resolved().hidden;
        self.area.iter().for_each(|area| paths.extend(all_but(&area.folder, &area.read)));
        paths
    }

    pub(crate) fn resolved(&self) -> Resolved {
        let mut way = BTreeSet::new();
        let mut resolve = |paths: &[PathBuf]| paths.iter().map(|path| follow(path, &mut way)).collect();
        Resolved { hidden: resolve(&self.hidden), read_only: resolve(&self.read_only), way }
    }
}

pub(crate) fn is_within(path: &Path, places: &[PathBuf]) -> bool {
    places.iter().any(|place| path.starts_with(place))
}

/// Where `path` really is. Each folder and link that it passes is added to `way`.
fn follow(path: &Path, way: &mut BTreeSet<PathBuf>) -> PathBuf {
    let (mut real, mut links) = (PathBuf::new(), 0);
    let mut ahead: Vec<_> = path.iter().rev().map(ToOwned::to_owned).collect();
    while let Some(name) = ahead.pop() {
        if name == ".." {
            real.pop();
            continue;
        }
        real = real.join(name).components().collect();
        way.insert(real.clone());
        if let Some(target) = real.read_link().ok().filter(|_| links < MOST_LINKS) {
            links += 1;
            real.pop();
            ahead.extend(target.iter().rev().map(ToOwned::to_owned));
        }
    }
    real
}

/// The fewest paths that cover all that is now at `path`, but no link and nothing in `except`.
pub(crate) fn all_but(path: &Path, except: &[PathBuf]) -> Vec<PathBuf> {
    if is_within(path, except) || path.is_symlink() {
        Vec::new()
    } else if except.iter().any(|left_out| left_out.starts_with(path)) {
        let entries = path.read_dir().into_iter().flatten().flatten();
        entries.flat_map(|entry| all_but(&entry.path(), except)).collect()
    } else {
        vec![path.to_owned()]
    }
}
