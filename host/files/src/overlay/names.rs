//! Opening, making, removing and renaming.

use sprag_model::NodeKind;

use super::nodes::Body;
use super::resolve::Place;
use super::{Code, Error, NodeId, Overlay, Result};

#[derive(Clone, Copy, Debug, Default)]
pub struct Open {
    pub follow: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub directory: bool,
}

fn refuse_if(condition: bool, code: Code) -> Result<()> {
    if condition { Err(code.into()) } else { Ok(()) }
}

impl Overlay {
    pub fn open(&mut self, base: NodeId, path: &str, how: Open) -> Result<NodeId> {
        let must_be_new = how.create && how.exclusive;
        let follow = if path.ends_with('/') { !how.create } else { how.follow && !must_be_new };
        let place = self.locate(base, path, follow)?;
        refuse_if(how.directory && (how.create || how.exclusive || how.truncate), Code::Invalid)?;
        if how.create {
            refuse_if(place.wants_dir && !place.is_dots(), Code::IsDirectory)?;
            if place.node.is_none() {
                return self.make(&place, Body::Written(Vec::new()));
            }
            refuse_if(must_be_new, Code::Exist)?;
        }
        let node = self.existing(&place)?;
        refuse_if(how.directory && self.kind(node) != NodeKind::Dir, Code::NotDirectory)?;
        refuse_if(self.kind(node) == NodeKind::Link, Code::Loop)?;
        if how.write || how.create || how.truncate {
            refuse_if(self.kind(node) == NodeKind::Dir, Code::IsDirectory)?;
            self.check_writable(node)?;
        }
        self.examined(node)?;
        if how.truncate {
            self.set_size(node, 0)?;
        }
        Ok(node)
    }

    pub fn make_dir(&mut self, base: NodeId, path: &str) -> Result<()> {
        let place = self.locate(base, path, false)?;
        refuse_if(place.node.is_some(), Code::Exist)?;
        if self.ancestors(place.folder).len() > self.quota.depth {
            return Err(Error::Quota(format!("folders nested over {} deep", self.quota.depth)));
        }
        self.make(&place, Body::dir(true)).map(drop)
    }

    pub fn remove_file(&mut self, base: NodeId, path: &str) -> Result<()> {
        let place = self.locate(base, path, false)?;
        let node = self.existing(&place)?;
        self.check_writable(place.folder)?;
        refuse_if(self.kind(node) == NodeKind::Dir, Code::IsDirectory)?;
        self.detach(&place, node);
        Ok(())
    }

    pub fn remove_dir(&mut self, base: NodeId, path: &str) -> Result<()> {
        let place = self.locate(base, path, false)?;
        refuse_if(place.is_dots(), Code::Invalid)?;
        let node = self.existing(&place)?;
        self.check_writable(place.folder)?;
        self.check_removable_dir(node)?;
        self.detach(&place, node);
        Ok(())
    }

    pub fn rename(&mut self, (from_base, from): (NodeId, &str), (to_base, to): (NodeId, &str)) -> Result<()> {
        let (from, to) = (self.locate(from_base, from, false)?, self.locate(to_base, to, false)?);
        self.check_writable(from.folder)?;
        self.check_open_to_names(to.folder)?;
        refuse_if(self.nodes[from.folder.0].mount != self.nodes[to.folder.0].mount, Code::CrossDevice)?;
        refuse_if(from.is_dots() || to.is_dots(), Code::Busy)?;
        let node = self.existing(&from)?;
        let is_dir = self.kind(node) == NodeKind::Dir;
        refuse_if(to.wants_dir && !is_dir, Code::NotDirectory)?;
        refuse_if(self.is_top(node), Code::Busy)?;
        refuse_if(self.ancestors(to.folder).contains(&node), Code::Invalid)?;
        match to.node {
            Some(old) if old == node => return Ok(()),
            Some(old) => {
                refuse_if(self.ancestors(from.folder).contains(&old), Code::NotEmpty)?;
                if is_dir {
                    self.check_removable_dir(old)?;
                } else {
                    refuse_if(self.kind(old) == NodeKind::Dir, Code::IsDirectory)?;
                }
                self.detach(&to, old);
            }
            None => {}
        }
        self.detach(&from, node);
        self.nodes[node.0].parent = Some(to.folder);
        self.dir(to.folder).entries.insert(to.name, Some(node));
        Ok(())
    }

    fn make(&mut self, place: &Place, body: Body) -> Result<NodeId> {
        self.check_open_to_names(place.folder)?;
        self.usage.made_nodes += 1;
        if self.usage.made_nodes > self.quota.nodes + 2 * self.usage.fetched_nodes {
            return Err(Error::Quota(format!("over {} files and folders", self.quota.nodes)));
        }
        let node = self.add(place.folder, &place.name, body);
        // Nothing lies beneath it, and a long path for each new node would escape the quota.
        self.nodes[node.0].origin = String::new();
        Ok(node)
    }

    fn detach(&mut self, place: &Place, node: NodeId) {
        self.nodes[node.0].parent = None;
        let dir = self.dir(place.folder);
        if dir.complete {
            dir.entries.remove(&place.name);
        } else {
            dir.entries.insert(place.name.clone(), None);
        }
    }

    fn check_open_to_names(&self, folder: NodeId) -> Result<()> {
        self.check_writable(folder)?;
        refuse_if(self.nodes[folder.0].parent.is_none(), Code::NoEntry)
    }

    fn check_removable_dir(&mut self, node: NodeId) -> Result<()> {
        refuse_if(self.is_top(node), Code::Busy)?;
        refuse_if(self.next_entry(node, "")?.is_some(), Code::NotEmpty)
    }

    /// From `folder` itself to the top of its mount.
    fn ancestors(&mut self, folder: NodeId) -> Vec<NodeId> {
        let above = |&node: &NodeId| self.nodes[node.0].parent.filter(|&parent| parent != node);
        let ancestors: Vec<_> = std::iter::successors(Some(folder), above).collect();
        self.usage.steps += ancestors.len() as u64;
        ancestors
    }
}
