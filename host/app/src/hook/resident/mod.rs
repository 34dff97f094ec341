//! The resident: a server that hooks start for themselves, so that rules stay loaded from one call to the next.
//!
//! It only saves time. A hook hands it a call in the middle of a turn, and does all other events itself, as it
//! does any call that the resident declines, fails on or dies in.
//!
//! A resident inherits the environment of the hook that starts it, and its socket is named after that environment
//! and the program's file. So a hook reaches only a resident that would do just what the hook would.
//!
//! Some sandboxes let a program connect to a socket in a folder that it cannot write, so the socket gives no
//! authority. A request counts only with a [`Ticket`](sprag_live::Ticket), which is a file in the store.

mod client;
mod server;

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sprag_model::Hasher;

pub(super) use self::client::{Handed, Resident};
pub use self::server::{RESIDENT_COMMAND, reside};
use crate::cache_folder;

const FOLDER: &str = "resident";
const SOCKET_ENDING: &str = ".sock";
/// A shell or the system sets these for each process, and nothing that judges a call reads them.
const INCIDENTAL: [&str; 5] = ["_", "OLDPWD", "PWD", "SHLVL", "__CF_USER_TEXT_ENCODING"];

/// What a ticket says: all that the resident takes from the hook besides the request.
#[derive(Serialize, Deserialize)]
struct Terms {
    arrived: SystemTime,
    deadline: SystemTime,
    start: Option<PathBuf>,
}

/// Where the resident for this process listens.
struct Address {
    folder: PathBuf,
    socket: String,
}

impl Address {
    fn of(store: &Path) -> Result<Self> {
        let mut variables: Vec<_> = std::env::vars_os().collect();
        variables.retain(|(name, _)| !INCIDENTAL.iter().any(|incidental| name == incidental));
        variables.sort();
        let (program, mut hasher) = (std::env::current_exe()?, Hasher::new("sprag resident"));
        for (name, value) in &variables {
            hasher.part(name.as_encoded_bytes()).part(value.as_encoded_bytes());
        }
        for path in [store, program.as_path(), cache_folder()?.as_path()] {
            hasher.part(path.as_os_str().as_encoded_bytes());
        }
        for number in identity(&program)? {
            hasher.number(number);
        }
        Ok(Self { folder: store.join(FOLDER), socket: format!("{}{SOCKET_ENDING}", hasher.finish().short()) })
    }

    /// A ticket is named after its request, so it is good for no other.
    fn ticket(&self, host: &str, shadow: bool, payload: &str) -> PathBuf {
        let request = Hasher::new("sprag ticket").part(host).number(shadow.into()).part(payload).finish();
        self.folder.join(request.hex())
    }

    /// Makes the folder, but never the store.
    fn make_folder(&self) -> io::Result<()> {
        match DirBuilder::new().mode(0o700).create(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            made => made,
        }
    }

    /// A socket's path may have only about 100 bytes, and a store's may be longer. So sockets are named from
    /// within their folder. No other thread may use a relative path meanwhile.
    fn within<T>(&self, work: impl FnOnce() -> T) -> io::Result<T> {
        let here = File::open(".")?;
        std::env::set_current_dir(&self.folder)?;
        let outcome = work();
        rustix::process::fchdir(here)?;
        Ok(outcome)
    }
}

/// Changes when the file is replaced or written.
fn identity(file: &Path) -> io::Result<[u64; 5]> {
    let found = fs::metadata(file)?;
    Ok([
        found.dev(),
        found.ino(),
        found.len(),
        found.mtime().cast_unsigned(),
        found.mtime_nsec().cast_unsigned(),
    ])
}
