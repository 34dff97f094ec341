//! The files that a Codex patch names.

use crate::effects::Access;

/// Each path with what the patch does to it. A moved file is deleted at its old path.
pub fn paths(patch: &str) -> Vec<(&str, Access)> {
    let mut paths: Vec<(&str, Access)> = Vec::new();
    for line in patch.lines() {
        let Some((verb, path)) = line.trim().strip_prefix("*** ").and_then(|line| line.split_once(':'))
        else {
            continue;
        };
        let access = match verb {
            "Add File" => Access::Write,
            "Update File" => Access::Amend,
            "Delete File" => Access::Delete,
            "Move to" => {
                if let Some((_, moved)) = paths.last_mut() {
                    *moved = Access::Delete;
                }
                Access::Write
            }
            _ => continue,
        };
        paths.push((path.trim(), access));
    }
    paths
}
