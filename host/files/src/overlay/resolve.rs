//! Follows a path one name at a time. It never leaves the folder that it starts from, and a link
//! never leaves its mount.

use std::borrow::Cow;

use sprag_model::NodeKind;

use super::{Code, NodeId, Overlay, Result};

const MAX_PATH_BYTES: usize = 4_095;
const MAX_NAME_BYTES: usize = 255;
const MAX_LINKS: usize = 40;

/// Where a path ends.
pub(super) struct Place {
    pub folder: NodeId,
    /// It may be `.` or `..`.
    pub name: String,
    pub node: Option<NodeId>,
    /// The path ends in a slash.
    pub wants_dir: bool,
}

impl Place {
    pub fn is_dots(&self) -> bool {
        matches!(self.name.as_str(), "." | "..")
    }
}

pub(super) fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty())
}

fn check(path: &str) -> Result<()> {
    let code = match path {
        "" => Code::NoEntry,
        _ if path.contains('\0') => Code::Invalid,
        _ if path.starts_with('/') => Code::NotPermitted,
        _ if path.len() > MAX_PATH_BYTES || parts(path).any(|part| part.len() > MAX_NAME_BYTES) => {
            Code::NameTooLong
        }
        _ => return Ok(()),
    };
    Err(code.into())
}

impl Overlay {
    /// The node at `path`. `follow` says whether to go through a link at its end.
    pub fn find(&mut self, base: NodeId, path: &str, follow: bool) -> Result<NodeId> {
        let place = self.locate(base, path, follow || path.ends_with('/'))?;
        self.existing(&place)
    }

    pub(super) fn existing(&self, place: &Place) -> Result<NodeId> {
        let node = place.node.ok_or(Code::NoEntry)?;
        if place.wants_dir {
            self.check_dir(node)?;
        }
        Ok(node)
    }

    pub(super) fn locate(&mut self, base: NodeId, path: &str, follow: bool) -> Result<Place> {
        self.usage.steps += path.len() as u64 / 16;
        check(path)?;
        // The names still to follow, last first, each with whether it came from a link.
        let mut pending: Vec<(Cow<str>, bool)> = parts(path).rev().map(|part| (part.into(), false)).collect();
        let (mut folder, mut above) = (base, Vec::new());
        let (mut wants_dir, mut links) = (path.ends_with('/'), 0);
        while let Some((name, linked)) = pending.pop() {
            self.usage.steps += 1;
            self.check_dir(folder)?;
            self.touched[self.nodes[folder.0].mount] = true;
            let node = match &*name {
                "." => Some(folder),
                ".." if linked && self.is_top(folder) => return Err(Code::NotPermitted.into()),
                ".." => Some(above.pop().ok_or(Code::NotPermitted)?),
                name => self.child(folder, name)?,
            };
            let is_last = pending.is_empty();
            match node {
                Some(link) if self.kind(link) == NodeKind::Link && (follow || !is_last) => {
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(Code::Loop.into());
                    }
                    let target = self.link_target(link)?;
                    self.usage.steps += target.len() as u64;
                    check(&target)?;
                    wants_dir |= is_last && target.ends_with('/');
                    pending.extend(parts(&target).rev().map(|part| (part.to_owned().into(), true)));
                }
                _ if is_last => {
                    self.touched[self.nodes[node.unwrap_or(folder).0].mount] = true;
                    return Ok(Place { folder, name: name.into_owned(), node, wants_dir });
                }
                _ => {
                    above.extend((!matches!(&*name, "." | "..")).then_some(folder));
                    folder = node.ok_or(Code::NoEntry)?;
                }
            }
        }
        unreachable!("a checked path has a last name")
    }
}
