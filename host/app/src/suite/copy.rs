//! A copy of a tree, for where no view can be made: without user namespaces, or with a mount in the work tree.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Result;
use sprag_confine::Entry;

use super::tree::{Archive, Tree};

/// Writes `tree` into the new folder `copy`, with links to what `disk`, the tree of `root`, does not list.
/// Returns the targets of those links.
pub fn lay_out(
    archive: &Archive,
    tree: &Tree,
    disk: &Tree,
    root: &Path,
    copy: &Path,
) -> Result<Vec<PathBuf>> {
    let (folders, real_folders) = (folders_of(tree), folders_of(disk));
    // With every folder made first, no file is written through a link.
    fs::create_dir_all(copy)?;
    folders.iter().try_for_each(|folder| fs::create_dir_all(copy.join(folder)))?;
    let mut linked = Vec::new();
    for (path, node) in tree.iter().filter(|(path, _)| !folders.contains(Path::new(path))) {
        match archive.entry(Some(node))? {
            Some(Entry::File { content, executable }) => {
                fs::write(copy.join(path), content)?;
                fs::set_permissions(
                    copy.join(path),
                    PermissionsExt::from_mode(if executable { 0o755 } else { 0o644 }),
                )?;
            }
            Some(Entry::Link(target)) => symlink(target, copy.join(path))?,
            Some(Entry::Absent) | None => linked.push(PathBuf::from(path)),
        }
    }
    for folder in folders.intersection(&real_folders) {
        for entry in root.join(folder).read_dir().into_iter().flatten().flatten() {
            let path = folder.join(entry.file_name());
            let is_listed =
                path.to_str().is_some_and(|path| disk.contains_key(path) || tree.contains_key(path));
            if !is_listed
                && !real_folders.contains(path.as_path())
                && !folders.contains(path.as_path())
                && !is_cache(&entry.path())
            {
                linked.push(path);
            }
        }
    }
    linked.iter().try_for_each(|path| symlink(root.join(path), copy.join(path)))?;
    Ok(linked.iter().map(|path| root.join(path)).collect())
}

fn folders_of(tree: &Tree) -> BTreeSet<&Path> {
    tree.keys().flat_map(|path| Path::new(path).ancestors().skip(1)).collect()
}

/// Tools must be able to write these, and can make them anew.
fn is_cache(path: &Path) -> bool {
    let is_tagged = path.join("CACHEDIR.TAG").exists() && !path.join("pyvenv.cfg").exists();
    is_tagged || ["__pycache__", ".coverage"].iter().any(|name| path.ends_with(name))
}
