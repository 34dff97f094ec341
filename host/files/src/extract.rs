//! Writes a snapshot out as real files.

use std::collections::BTreeMap;

use sprag_model::{HostError, NodeKind};

use crate::{Entry, Folder, LeftOut, Omission, Snapshot};

/// Fills an empty folder, and returns what it could not put there. Nothing in the result leads outside it.
pub fn extract(snapshot: &Snapshot, into: &Folder) -> Result<Vec<LeftOut>, HostError> {
    if !into.list("")?.is_ok_and(|listing| listing.is_empty()) {
        return Err(HostError::new("the folder is not empty").with_hint("extract into a new one"));
    }
    let mut left_out = Vec::new();
    for (path, entry) in snapshot.entries()? {
        let made = match entry {
            Entry::Dir(_) => into.make_dir(&path),
            Entry::File { content: Some(digest), executable, .. } => {
                into.make_file(&path, &snapshot.blobs.get(digest)?, executable)
            }
            Entry::Link(target) if stays_inside(&path, &target) => into.make_link(&path, &target),
            other => {
                let why = if matches!(other, Entry::Link(_)) {
                    Omission::OutwardLink
                } else {
                    Omission::Uncaptured
                };
                left_out.push(LeftOut { path, why });
                continue;
            }
        };
        made.map_err(|error| HostError::caused(format!("cannot write `{path}`"), error))?;
    }
    Ok(left_out)
}

/// What [`extract`] leaves out, in the form that [`Folder::lacking`] takes.
pub fn unextracted(snapshot: &Snapshot) -> Result<BTreeMap<String, NodeKind>, HostError> {
    let lacked = |(path, entry): (String, Entry)| match &entry {
        Entry::Dir(_) | Entry::File { content: Some(_), .. } => None,
        Entry::Link(target) if stays_inside(&path, target) => None,
        _ => Some((path, entry.kind()?)),
    };
    Ok(snapshot.entries()?.into_iter().filter_map(lacked).collect())
}

/// A `..` after a name is refused, since that name may itself be a link.
fn stays_inside(link: &str, target: &str) -> bool {
    let parts = target.split('/').filter(|part| !matches!(*part, "" | "."));
    let climbs = parts.clone().take_while(|part| *part == "..").count();
    !target.starts_with('/')
        && climbs <= link.matches('/').count()
        && parts.skip(climbs).all(|part| part != "..")
}
