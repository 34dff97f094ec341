//! What of this machine a native checker may use.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use sprag_confine::{Grants, Job, Limits, Root};

/// Programs, and the little of `/etc` that they need. None of it holds a user's data.
const PROGRAMS: &[&str] = &[
    "/bin",
    "/sbin",
    "/usr/bin",
    "/usr/sbin",
    "/usr/libexec",
    "/usr/include",
    "/usr/share",
    "/usr/local/bin",
    "/usr/local/lib",
    "/usr/local/include",
    "/usr/local/share",
    "/etc/alternatives",
    "/etc/passwd",
    "/etc/group",
    "/dev/zero",
    "/dev/random",
];
const SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
/// Prints the interpreter behind any shim, and then the folders that it needs. A prefix is not taken
/// whole, since it may be a home or project folder.
const ASK_PYTHON: &str = "
import os, site, sys
parts = [os.path.join(p, d) for p in (sys.prefix, sys.base_prefix) for d in ('bin', 'lib', 'lib64', 'pyvenv.cfg')]
print(sys.executable, *parts, *site.getsitepackages(), sep='\\n')";

pub(crate) struct System {
    /// The `python3` on the user's path, with its packages.
    pub python: Option<PathBuf>,
    /// All that a checker may read and run. No path lies within another.
    pub grants: Grants,
    /// Whether a process can be given a root folder of its own.
    pub isolates: bool,
}

impl System {
    pub fn survey() -> Self {
        let answer = Command::new("python3").args(["-I", "-c", ASK_PYTHON]).current_dir("/").output();
        let answer = answer
            .ok()
            .filter(|answer| answer.status.success())
            .map(|answer| answer.stdout)
            .unwrap_or_default();
        let answer = String::from_utf8_lossy(&answer);
        let mut lines = answer.lines().map(PathBuf::from);
        let python = lines.next();
        let mut grants = Grants::system();
        grants.read.extend(PROGRAMS.iter().map(PathBuf::from).chain(lines));
        grants.read.sort();
        grants.read.dedup_by(|inner, outer| inner.starts_with(outer));
        let mut system = Self { python, grants, isolates: false };
        system.isolates = system.try_isolation().unwrap_or(false);
        system
    }

    /// Whether the system's own files are at `path`, above it or below it.
    pub fn takes(&self, path: &str) -> bool {
        let mut taken = self.grants.read.iter().chain(&self.grants.write);
        taken.any(|taken| Path::new(path).starts_with(taken) || taken.starts_with(path))
    }

    pub fn search_path(&self) -> String {
        let python = self.python.as_deref().and_then(Path::parent);
        python.map_or_else(|| SEARCH_PATH.to_owned(), |folder| format!("{}:{SEARCH_PATH}", folder.display()))
    }

    pub fn root(&self, folder: &Path, working_directory: &str) -> Root {
        let shared = self.grants.read.iter().chain(&self.grants.write).cloned().collect();
        Root { folder: folder.to_owned(), working_directory: working_directory.into(), shared }
    }

    fn try_isolation(&self) -> Option<bool> {
        let folder = tempfile::tempdir().ok()?;
        let root = self.root(folder.path(), "/");
        root.lay_out().ok()?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", ":"]).env_clear();
        let limits = Limits { time: Duration::from_secs(60), memory_bytes: 1 << 30, file_bytes: 1 << 20 };
        Some(Job { command, grants: None, limits }.run_offline(Some(&root)).ok()?.succeeded())
    }
}
