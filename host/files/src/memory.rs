//! Workspaces that need no storage.

use std::collections::BTreeMap;

use sprag_model::{Bytes, HostError, Lookup, Node, NodeKind, Workspace};

use crate::join;

/// Contents by relative path, as in a module's package. Folders are implied.
pub struct InMemory(pub BTreeMap<String, Bytes>);

impl InMemory {
    /// The paths of the files under a folder, relative to it.
    fn under(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = join(folder, "");
        self.0.range(prefix.clone()..).map_while(move |(path, _)| path.strip_prefix(&prefix))
    }

    fn is_dir(&self, path: &str) -> bool {
        path.is_empty() || self.under(path).next().is_some()
    }
}

impl Workspace for InMemory {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError> {
        Ok(match self.0.get(path) {
            _ if self.is_dir(path) => Lookup::Found(Node::Dir),
            Some(content) => Lookup::Found(Node::File { size: content.len() as u64 }),
            None => Lookup::Absent,
        })
    }

    fn list(&self, path: &str) -> Result<Lookup<Vec<(String, NodeKind)>>, HostError> {
        let entries: BTreeMap<_, _> = self
            .under(path)
            .map(|rest| {
                rest.split_once('/').map_or((rest, NodeKind::File), |(name, _)| (name, NodeKind::Dir))
            })
            .collect();
        let entries = entries.into_iter().map(|(name, kind)| (name.to_owned(), kind));
        Ok(if self.is_dir(path) { Lookup::Found(entries.collect()) } else { Lookup::Absent })
    }

    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError> {
        Ok(self.0.get(path).cloned().map_or(Lookup::Absent, Lookup::Found))
    }
}

/// The workspace at a call for which no file was recorded.
pub struct NothingCaptured;

impl Workspace for NothingCaptured {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError> {
        Ok(if path.is_empty() { Lookup::Found(Node::Dir) } else { Lookup::Uncaptured })
    }

    fn list(&self, _: &str) -> Result<Lookup<Vec<(String, NodeKind)>>, HostError> {
        Ok(Lookup::Uncaptured)
    }

    fn read(&self, _: &str) -> Result<Lookup<Bytes>, HostError> {
        Ok(Lookup::Uncaptured)
    }
}
