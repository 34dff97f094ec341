//! Where a package keeps what it brings ready built.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// For a program that is installed in `prefix/bin`.
pub fn folder_under(prefix: &Path) -> PathBuf {
    prefix.join("share/sprag-gate")
}

/// That of the running program, which may have been started through a link.
/// It is trusted as the program is, so it must have the same owner.
pub fn folder() -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?.canonicalize().ok()?;
    let folder = folder_under(program.parent()?.parent()?);
    let owner = |path: &Path| path.metadata().ok().map(|metadata| metadata.uid());
    (owner(&folder)? == owner(&program)?).then_some(folder)
}
