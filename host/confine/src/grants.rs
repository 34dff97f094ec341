//! What a confined process may reach.

use std::path::PathBuf;

use crate::system;

/// Folders and files that a process may use. All else is denied, and so are the network and signals
/// to processes outside. A path that does not exist is skipped.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    /// To read and execute.
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

impl Grants {
    /// What a dynamically linked program needs in order to start, and no file that holds data.
    pub fn system() -> Self {
        Self {
            read: system::LOADER_FILES.iter().map(PathBuf::from).collect(),
            write: vec!["/dev/null".into()],
        }
    }

    #[must_use]
    pub fn read(mut self, path: impl Into<PathBuf>) -> Self {
        self.read.push(path.into());
        self
    }

    #[must_use]
    pub fn write(mut self, path: impl Into<PathBuf>) -> Self {
        self.write.push(path.into());
        self
    }
}
