//! A root folder of a job's own. Grants can deny a path but cannot move one, and scripts name absolute
//! paths such as `/app`.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// A folder that a job sees as `/`.
#[derive(Clone, Debug)]
pub struct Root {
    pub folder: PathBuf,
    /// The job's working directory, as it sees it.
    pub working_directory: PathBuf,
    /// Paths of the host that appear inside at the same place, read-only.
    pub shared: Vec<PathBuf>,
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
        lay_out_devices(&self.outside("dev"))?;
        fs::create_dir_all(self.outside("proc"))
    }
}

/// Makes the folder that a job with a root of its own sees as `/dev`, without the devices.
pub(crate) fn lay_out_devices(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join("shm"))?;
    let links = [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")];
    links.into_iter().try_for_each(|(name, fd)| symlink(format!("/proc/self/fd{fd}"), folder.join(name)))
}
