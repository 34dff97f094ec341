//! Confines a command on a copy of a work tree, where there can be no [`ScratchTree`](crate::ScratchTree).

use std::path::{Path, PathBuf};

use crate::fence::all_but;
use crate::{Area, Error, Fence, Finished, Job, hidden_from_agent};

/// What such a command may reach. It may read the rest of the machine, and change none of it.
pub struct OnCopy<'a> {
    /// The work tree. It cannot be read, so that code that is found by its absolute path, as in an editable
    /// install, fails to load and does not stand in for the copy's.
    pub real: &'a Path,
    /// The paths in it that can be read all the same.
    pub linked: &'a [PathBuf],
    pub hidden: &'a [PathBuf],
    /// The folder that holds the copy. It has no link in its path.
    pub writable: &'a Path,
    /// Without it, the command can make no socket but a connected pair.
    pub network: bool,
}

impl OnCopy<'_> {
    /// It takes no user namespace.
    pub fn run(&self, mut job: Job) -> Result<Finished, Error> {
        let given = Fence { hidden: [self.hidden, &hidden_from_agent()].concat(), ..Fence::default() };
        let mut hidden = given.unreadable();
        let mut read: Vec<_> = self.linked.iter().flat_map(|path| all_but(path, &hidden)).collect();
        hidden.push(self.real.to_owned());
        read.extend(all_but(Path::new("/"), &hidden));
        read.push(self.writable.to_owned());
        let write = vec![self.writable.to_owned(), "/dev/null".into()];
        let area = Area { folder: "/".into(), read, delete: write.clone(), write };
        Fence { area: Some(area), landlock_only: true, ..Fence::default() }.confine(&mut job.command)?;
        if self.network { job.run() } else { job.run_offline(None) }
    }
}
