//! The throwaway copy of a workspace.
//!
//! What was not captured must not read as absent. So a link to nowhere takes its place, and the
//! link's access time shows afterwards whether the script tried to follow it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};
use sprag_confine::NOWHERE;
use sprag_files::{Folder, Limits, Policy, Recorder};
use sprag_model::{HostError, Lookup, Node, NodeKind, Workspace};

/// The places where something is missing.
#[derive(Default)]
pub(crate) struct Gaps {
    /// Each by its path in the workspace, with a second name for the link that the script cannot remove.
    links: Vec<(String, PathBuf)>,
    /// Where those second names are.
    folder: PathBuf,
}

/// `private` is a folder on the same filesystem that the script cannot reach.
pub(crate) fn copy(
    workspace: &dyn Workspace,
    into: &Path,
    private: &Path,
) -> Result<Result<Gaps, String>, HostError> {
    let failed = |cause: io::Error| HostError::caused("cannot copy the workspace", cause);
    // What is read through a live workspace is stored, and a copy reads even the ignored files.
    let nothing_kept = || Policy { limits: Limits { total_bytes: 0, ..Limits::default() }, rewrite: None };
    let real = workspace.folder().map(Folder::open_ambient).transpose().map_err(failed)?;
    let real = real.map(|folder| Recorder::new(folder, nothing_kept()));
    let workspace = real.as_ref().map_or(workspace, |real| real);
    let Lookup::Found(top) = workspace.list("")? else { return Ok(Err(".".to_owned())) };
    let mut gaps = Gaps { links: Vec::new(), folder: private.to_owned() };
    let mut pending = top;
    while let Some((path, kind)) = pending.pop() {
        // Python looks here on every import, and does as well without.
        if path.rsplit('/').next() == Some("__pycache__") {
            continue;
        }
        let target = into.join(&path);
        let made = match kind {
            NodeKind::Dir => found(workspace.list(&path)?).map(|listing| {
                pending.extend(listing.into_iter().map(|(name, kind)| (format!("{path}/{name}"), kind)));
                fs::create_dir_all(&target)
            }),
            NodeKind::File => {
                let mode = if workspace.is_executable(&path)? { 0o755 } else { 0o644 };
                let create = || File::options().write(true).create_new(true).mode(mode).open(&target);
                found(workspace.read(&path)?).map(|content| create()?.write_all(&content))
            }
            NodeKind::Link | NodeKind::Special => match workspace.stat(&path)? {
                Lookup::Found(Node::Link(to)) => Some(symlink(to, &target)),
                _ => None,
            },
        };
        made.unwrap_or_else(|| gaps.mark(path, &target)).map_err(failed)?;
    }
    // Some filesystems keep no access times. There a gap is never safe.
    match gaps.links.first() {
        Some((path, _)) if !gaps.keeps_access_times().map_err(failed)? => Ok(Err(path.clone())),
        _ => Ok(Ok(gaps)),
    }
}

fn found<T>(lookup: Lookup<T>) -> Option<T> {
    if let Lookup::Found(found) = lookup { Some(found) } else { None }
}

impl Gaps {
    /// The first missing path that the script tried to use.
    pub fn followed(&self) -> Option<&str> {
        self.links.iter().find(|(_, link)| was_followed(link)).map(|(path, _)| path.as_str())
    }

    fn mark(&mut self, path: String, target: &Path) -> io::Result<()> {
        let link = self.folder.join(format!("gap-{}", self.links.len()));
        unfollowed_link(&link)?;
        fs::hard_link(&link, target)?;
        self.links.push((path, link));
        Ok(())
    }

    fn keeps_access_times(&self) -> io::Result<bool> {
        let probe = self.folder.join("probe");
        unfollowed_link(&probe)?;
        Ok(!probe.exists() && was_followed(&probe))
    }
}

fn unfollowed_link(path: &Path) -> io::Result<()> {
    symlink(NOWHERE, path)?;
    let never = Timespec { tv_sec: 0, tv_nsec: 0 };
    Ok(rustix::fs::utimensat(
        CWD,
        path,
        &Timestamps { last_access: never, last_modification: never },
        AtFlags::SYMLINK_NOFOLLOW,
    )?)
}

fn was_followed(link: &Path) -> bool {
    fs::symlink_metadata(link).map_or(true, |metadata| metadata.atime() != 0)
}
