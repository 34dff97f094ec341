//! Confines a command on a copy of a work tree, where there can be no [`ScratchTree`](crate::ScratchTree).

use std::path::{Path, PathBuf};

use crate::{Error, Fence, Finished, Job, hidden_from_agent, system};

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
    pub fn run(&self, job: Job) -> Result<Finished, Error> {
        let given = Fence { hidden: [self.hidden, &hidden_from_agent()].concat(), ..Fence::default() };
        system::run_on_copy(self, given.unreadable(), job)
    }
}
