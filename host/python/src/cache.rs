//! The folders that hold built code. Whoever can write to one can run code as its user.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::process::{getegid, geteuid};
use sprag_model::HostError;

const GROUP_WRITES: u32 = 0o020;
const OTHERS_WRITE: u32 = 0o002;
/// Only its owner may rename an entry of a folder with this bit.
const STICKY: u32 = 0o1000;

/// The user's cache, which may be deleted at any time, and perhaps a store's folder for what it runs.
#[derive(Clone, Debug)]
pub struct Cache {
    shared: PathBuf,
    kept: Option<PathBuf>,
}

impl Cache {
    /// Touches no file.
    pub fn new(shared: &Path, kept: Option<&Path>) -> Self {
        Self { shared: shared.to_owned(), kept: kept.map(Path::to_owned) }
    }

    /// The store's folder first.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.kept.iter().chain([&self.shared])
    }

    /// The entry `name`, from the first folder in which `open` accepts it. One that only the user's cache
    /// has is put in the store's folder too.
    pub fn find<T>(&self, name: &str, open: impl Fn(&Path) -> Option<T>) -> Result<Option<T>, HostError> {
        for folder in self.folders() {
            let path = folder.join(name);
            if is_safe_entry(folder, &path)?
                && let Some(found) = open(&path)
            {
                self.keep(&path);
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The folder in which to make new entries. It is created if need be.
    pub fn writable(&self) -> Result<&Path, HostError> {
        make_private(&self.shared).map(|()| &*self.shared)
    }

    /// Waits until no other thread or process holds the lock `name`.
    pub fn lock(&self, name: &str) -> Result<File, HostError> {
        let lock = File::create(self.writable()?.join(name));
        lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(|cause| self.unwritable(cause))
    }

    pub fn unwritable(&self, cause: io::Error) -> HostError {
        unwritable(&self.shared, cause)
    }

    /// Puts the file at `path` in the store's folder, if there is one. A store may be read-only, and
    /// the file still serves from where it is, so a failure is only logged.
    pub fn keep(&self, path: &Path) {
        let Some(kept) = self.kept.as_ref().filter(|kept| !path.starts_with(kept)) else { return };
        let link = |to: &Path| {
            fs::hard_link(path, to).or_else(|_| fs::copy(path, to).and_then(|_| File::open(to)?.sync_all()))
        };
        let place = || {
            DirBuilder::new().recursive(true).mode(0o700).create(kept)?;
            let file = tempfile::Builder::new().make_in(kept, link)?;
            io::Result::Ok(file.persist(kept.join(path.file_name().unwrap_or_default()))?)
        };
        if let Err(error) = place() {
            tracing::debug!("cannot keep `{}` with the store: {error}", path.display());
        }
    }
}

/// Creates `folder` for this user alone, or refuses one that someone else controls.
pub fn make_private(folder: &Path) -> Result<(), HostError> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| folder.metadata());
    check(folder, &made.map_err(|cause| unwritable(folder, cause))?)
}

fn unwritable(folder: &Path, cause: io::Error) -> HostError {
    HostError::caused(format!("cannot keep built code in `{}`", folder.display()), cause)
        .with_hint("set `SPRAG_CACHE` to a folder that you can write")
}

/// False for a file that is missing, or that someone else could have changed and so must be made again.
fn is_safe_entry(folder: &Path, path: &Path) -> Result<bool, HostError> {
    let (Ok(file), Ok(around)) = (path.metadata(), folder.metadata()) else { return Ok(false) };
    check(folder, &around)?;
    let is_out_of_reach = around.mode() & 0o011 == 0;
    Ok(is_out_of_reach || threat(&file, GROUP_WRITES | OTHERS_WRITE).is_none())
}

/// The folder above counts too, since whoever can write there can swap `folder` for another.
fn check(folder: &Path, metadata: &Metadata) -> Result<(), HostError> {
    let refusal = |path: &Path, threat: &str| {
        HostError::new(format!("will not run code from `{}`, as {threat}", path.display())).with_hint(
            "delete it, since what it holds cannot be trusted, or set `SPRAG_CACHE` to a folder of your own",
        )
    };
    // Many systems give each user a group of the same number, and let it write every new folder.
    let has_own_group = !geteuid().is_root() && metadata.gid() == geteuid().as_raw();
    if let Some(threat) =
        threat(metadata, if has_own_group { OTHERS_WRITE } else { GROUP_WRITES | OTHERS_WRITE })
    {
        return Err(refusal(folder, threat));
    }
    let parent = folder.parent().unwrap_or(folder);
    let above = parent.metadata().map_err(|cause| unwritable(folder, cause))?;
    let forbidden = match above.mode() & STICKY {
        0 if above.gid() == getegid().as_raw() => OTHERS_WRITE,
        0 => GROUP_WRITES | OTHERS_WRITE,
        _ => 0,
    };
    threat(&above, forbidden).map_or(Ok(()), |threat| Err(refusal(parent, threat)))
}

/// The system's administrator can change any file anyway, so may own this one.
fn threat(metadata: &Metadata, forbidden_modes: u32) -> Option<&'static str> {
    if ![0, geteuid().as_raw()].contains(&metadata.uid()) {
        return Some("another user owns it");
    }
    (metadata.mode() & forbidden_modes != 0).then_some("other users can write to it")
}
