//! The trees that are made of a module's files. The module is fetched when one is first looked at.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use sprag_files::InMemory;
use sprag_model::{Artifact, Blobs, Bytes, Digest, HostError, Lookup, Node, NodeKind, Workspace};

type Listing = Lookup<Vec<(String, NodeKind)>>;

pub(super) struct ModuleFiles {
    digest: Digest,
    blobs: Arc<dyn Blobs>,
    fetched: OnceLock<Fetched>,
}

struct Fetched {
    own: InMemory,
    carried: InMemory,
    place: Option<String>,
}

impl ModuleFiles {
    pub fn new(digest: Digest, blobs: Arc<dyn Blobs>) -> Self {
        Self { digest, blobs, fetched: OnceLock::new() }
    }

    fn fetched(&self) -> Result<&Fetched, HostError> {
        if let Some(fetched) = self.fetched.get() {
            return Ok(fetched);
        }
        let artifact = Artifact::parse(self.blobs.get(self.digest)?).map_err(HostError::other)?;
        Ok(self.fetched.get_or_init(|| Fetched {
            own: InMemory(artifact.package().files.clone()),
            carried: InMemory(artifact.carried().0.clone()),
            place: artifact.carried().place().map(str::to_owned),
        }))
    }
}

/// A module's own files, or those that it carries.
pub(super) struct Part(Arc<ModuleFiles>, fn(&Fetched) -> &InMemory);

impl Part {
    pub fn own(module: &Arc<ModuleFiles>) -> Self {
        Self(module.clone(), |fetched| &fetched.own)
    }

    pub fn carried(module: &Arc<ModuleFiles>) -> Self {
        Self(module.clone(), |fetched| &fetched.carried)
    }

    fn files(&self) -> Result<&InMemory, HostError> {
        self.0.fetched().map(self.1)
    }
}

impl Workspace for Part {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError> {
        self.files()?.stat(path)
    }

    fn list(&self, path: &str) -> Result<Listing, HostError> {
        self.files()?.list(path)
    }

    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError> {
        self.files()?.read(path)
    }
}

/// The workspace, with a script's own files and folders in place of those that the agent left there.
pub(super) struct Checkout {
    pub own: Part,
    pub workspace: Arc<dyn Workspace>,
}

impl Checkout {
    /// The script's folder, with a slash at its end unless it is the top.
    fn place(&self) -> Result<String, HostError> {
        let place = self.own.0.fetched()?.place.as_deref();
        Ok(place.filter(|place| !place.is_empty()).map(|place| format!("{place}/")).unwrap_or_default())
    }

    /// The tree that has `path`, and the path within it.
    fn locate<'p>(&self, path: &'p str) -> Result<(&dyn Workspace, &'p str), HostError> {
        if let Some(within) = path.strip_prefix(&self.place()?).filter(|within| !within.is_empty())
            && self.own.stat(within.split('/').next().unwrap_or(within))? != Lookup::Absent
        {
            return Ok((&self.own, within));
        }
        Ok((&*self.workspace, path))
    }

    /// If `path` is the script's folder or lies above it, the rest of the way there.
    fn way_on(&self, path: &str) -> Result<Option<String>, HostError> {
        let (place, start) = (self.place()?, format!("{path}/"));
        Ok(place.strip_prefix(start.trim_start_matches('/')).map(str::to_owned))
    }
}

impl Workspace for Checkout {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError> {
        if self.way_on(path)?.is_some() {
            return Ok(Lookup::Found(Node::Dir));
        }
        self.locate(path).and_then(|(tree, path)| tree.stat(path))
    }

    fn list(&self, path: &str) -> Result<Listing, HostError> {
        let Some(way) = self.way_on(path)? else {
            return self.locate(path).and_then(|(tree, path)| tree.list(path));
        };
        let mut entries = match self.workspace.list(path)? {
            Lookup::Found(entries) => BTreeMap::from_iter(entries),
            Lookup::Absent => BTreeMap::new(),
            Lookup::Uncaptured => return Ok(Lookup::Uncaptured),
        };
        if let Some((next, _)) = way.split_once('/') {
            entries.insert(next.to_owned(), NodeKind::Dir);
        } else if let Lookup::Found(own) = self.own.list("")? {
            entries.extend(own);
        }
        Ok(Lookup::Found(entries.into_iter().collect()))
    }

    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError> {
        self.locate(path).and_then(|(tree, path)| tree.read(path))
    }
}
