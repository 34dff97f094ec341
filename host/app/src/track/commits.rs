//! What git's commits hold of the tracked places.

use std::path::{Path, PathBuf};

use super::disk::{Files, Place};
use crate::git;

/// The lines that `commit` removes from these paths, and those that it adds.
pub fn differing(root: &Path, commit: &str, paths: &[PathBuf]) -> [Vec<String>; 2] {
    let mut arguments = vec!["diff-tree", "-p", "-U0", "--root", "--no-commit-id"];
    arguments.extend(["--output-indicator-old=<", "--output-indicator-new=>", commit, "--"]);
    arguments.extend(paths.iter().filter_map(|path| path.strip_prefix(root).ok()?.to_str()));
    let patch = git::output(root, &arguments).unwrap_or_default();
    let patch = String::from_utf8_lossy(&patch);
    ['<', '>'].map(|sign| patch.lines().filter_map(|line| line.strip_prefix(sign)).map(Into::into).collect())
}

/// Whether `HEAD` has each file that differs between `before` and `after` just as `after` has it.
pub fn head_holds(root: &Path, place: &Place, before: &Files, after: &Files) -> bool {
    let mut changed =
        before.0.keys().chain(after.0.keys()).filter(|name| before.0.get(*name) != after.0.get(*name));
    changed.all(|name| {
        place.file(name).strip_prefix(root).is_ok_and(|within| {
            let committed = git::output(root, &["cat-file", "blob", &format!("HEAD:./{}", within.display())]);
            committed.as_deref() == after.0.get(name).map(|content| &content[..])
        })
    })
}

/// The newest commit that changed the place.
pub fn last_commit(root: &Path, place: &Place) -> Option<String> {
    git::line(root, &["rev-list", "-1", "--abbrev-commit", "HEAD", "--", place.path.to_str()?])
}
