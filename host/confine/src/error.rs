//! Why a program could not be confined or started.

use std::io;
use std::path::PathBuf;

use sprag_model::Hinted;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this system has no Landlock (Linux 5.13 or later), so `{0}` cannot be confined")]
    NoLandlock(String),
    #[error(
        "this system has no Landlock, or too old a one (Linux 6.2 or later), so `{0}` cannot be confined"
    )]
    OldLandlock(String),
    #[error("Seatbelt does not start here, so `{program}` cannot be confined: {said}")]
    NoSeatbelt { program: String, said: String },
    /// A server does its work on an agent's files on a confined thread, and Seatbelt confines only whole processes.
    #[error("Sprag cannot confine an agent on macOS")]
    NoFence,
    #[error("without user namespaces, this system's Landlock is too old to hide the socket `{0}`")]
    OpenSocket(PathBuf),
    #[error("cannot set up Landlock: {0}")]
    Rules(Box<dyn std::error::Error + Send + Sync>),
    /// `cause` names what turns them off, and `remedy` says how to turn them on.
    #[error("confining a command takes user namespaces, and {cause}")]
    NoNamespaces { cause: String, remedy: String },
    #[error("cannot make a throw-away view of `{tree}`, as another file system is mounted at `{mount}`")]
    MountInTree { tree: PathBuf, mount: PathBuf },
    #[error("cannot make a throw-away view of `{tree}`: {source}")]
    Scratch { tree: PathBuf, source: io::Error },
    #[error("cannot run `{program}`: {source}")]
    Run { program: String, source: io::Error },
}

impl Hinted for Error {
    fn hint(&self) -> Option<String> {
        match self {
            Self::NoNamespaces { remedy, .. } => Some(remedy.clone()),
            Self::NoSeatbelt { .. } => {
                Some("one sandbox cannot start inside another, so run this outside your agent's".to_owned())
            }
            Self::NoFence => Some(
                "connect the agent by its hooks with `sprag setup`, or run this in a Linux virtual machine"
                    .to_owned(),
            ),
            Self::MountInTree { .. } => Some("mount it outside the work tree, and link to it".to_owned()),
            Self::Scratch { .. } => Some(
                "it takes Linux 5.12 or later, and `TMPDIR` set to a folder on a local disk with room"
                    .to_owned(),
            ),
            _ => None,
        }
    }
}
