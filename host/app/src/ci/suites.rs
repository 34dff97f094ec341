//! Runs the base's tests on the branch's code, for each suite that the base states.

use std::path::Path;

use anyhow::Result;

use super::finding::{Edit, Finding};
use super::git::Repository;
use super::layout::Layout;
use crate::suite;

/// `trees` are those of the base and of the merge, and `work` is a folder for copies of them.
pub fn check(git: &Repository, base: &Layout, trees: [&str; 2], work: &Path) -> Result<Vec<Finding>> {
    let Some(stated) = base.text("suites.toml")? else { return Ok(Vec::new()) };
    let folders = ["base-files", "merged-files"].map(|name| work.join(name));
    for (tree, folder) in trees.into_iter().zip(&folders) {
        git.check_out(tree, folder)?;
    }
    let checks = suite::check_branch(&work.join("store"), git.root(), &stated, &folders[0], &folders[1])?;
    Ok(checks
        .into_iter()
        .map(|check| Finding::new(check.name, Edit::Changed, check.decision, check.reason))
        .collect())
}
