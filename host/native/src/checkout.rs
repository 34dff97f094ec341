//! The project as a script that lies in it sees it: the workspace, with the script's own files in their place.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use sprag_model::{HostError, Lookup, Workspace};

/// Fills the folder `checkout`, which has the script's files at `place`, with links to all else. The script
/// has the workspace at `seen`.
pub(crate) fn link_the_rest(
    checkout: &Path,
    place: &str,
    workspace: &dyn Workspace,
    seen: &Path,
) -> Result<(), HostError> {
    let failed = |cause: io::Error| HostError::caused("cannot set up a native checker", cause);
    for folder in Path::new(place).ancestors().collect::<Vec<_>>().into_iter().rev() {
        let Lookup::Found(entries) = workspace.list(&folder.to_string_lossy())? else { break };
        for path in entries.into_iter().map(|(name, _)| folder.join(name)) {
            if fs::symlink_metadata(checkout.join(&path)).is_err() {
                symlink(seen.join(&path), checkout.join(&path)).map_err(failed)?;
            }
        }
    }
    Ok(())
}
