//! Files that appear whole or not at all.

use std::fs::{File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use tempfile::NamedTempFile;

pub const OWNER_ONLY: u32 = 0o600;
/// As the umask has it.
pub const USUAL: u32 = 0o666;

/// Has `fill` write a file beside `path`, which then takes its place.
pub fn replace(path: &Path, mode: u32, fill: impl FnOnce(&mut NamedTempFile) -> Result<()>) -> Result<()> {
    let write = || {
        ensure!(path.metadata().map_or(true, |found| found.is_file()), "it is not a plain file");
        ensure!(!is_private_key(path), "it is a private key, which is never overwritten; give another name");
        let folder = Path::new(".").join(path).with_file_name("");
        let mut file = tempfile::Builder::new()
            .prefix(".sprag-")
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(&folder)?;
        fill(&mut file)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(File::open(folder)?.sync_all()?)
    };
    write().with_context(|| format!("cannot write `{}`", path.display()))
}

fn is_private_key(path: &Path) -> bool {
    let mut start = String::new();
    File::open(path)
        .and_then(|file| file.take(1024).read_to_string(&mut start))
        .is_ok_and(|_| start.contains("PRIVATE KEY-----"))
}
