//! Which files a guest is given, and where.

use std::sync::{Arc, OnceLock};

use sprag_files::InMemory;
use sprag_files::overlay::{Mount, Overlay, Quota};
use sprag_model::{Artifact, Blobs, Bytes, Digest, HostError, Lookup, Node, NodeKind, Workspace};

/// The same for every run of a module.
pub(crate) struct Mounts {
    pub fixed: Vec<Mount>,
    /// Where the workspace appears, if the run has one.
    pub workspace_at: Vec<String>,
}

impl Mounts {
    /// `/module`, `/tmp` and `/workspace`.
    pub fn standard(digest: Digest, blobs: Arc<dyn Blobs>) -> Self {
        let module = Arc::new(ModuleFiles { digest, blobs, files: OnceLock::new() });
        let fixed = vec![
            Mount { at: vec!["/module".into()], lower: Some(module), writable: false },
            Mount { at: vec!["/tmp".into()], lower: None, writable: true },
        ];
        Self { fixed, workspace_at: vec!["/workspace".into()] }
    }

    /// Adds what scripts expect: the workspace at a path of their choice, a folder for rewards and `/dev/null`.
    pub fn for_scripts(mut self, workspace: &str) -> Self {
        if self.workspace_at != [workspace] {
            // A folder inside the workspace's usual place takes that place over.
            self.workspace_at.retain(|usual| !workspace.starts_with(&format!("{usual}/")));
            self.workspace_at.push(workspace.into());
        }
        let devices = InMemory([("null".into(), Bytes::new())].into());
        self.fixed.extend([
            Mount { at: vec![sprag_python::reward::FOLDER.into()], lower: None, writable: true },
            Mount { at: vec!["/dev".into()], lower: Some(Arc::new(devices)), writable: true },
        ]);
        self
    }
}

/// The files of one run. The overlay is made when the guest first asks for it.
pub(crate) struct Files {
    mounts: Arc<Mounts>,
    workspace: Option<Arc<dyn Workspace>>,
    overlay: Option<Box<Overlay>>,
}

impl Files {
    pub fn new(mounts: Arc<Mounts>, workspace: Option<Arc<dyn Workspace>>) -> Self {
        Self { mounts, workspace, overlay: None }
    }

    pub fn without_workspace(&self) -> Self {
        Self::new(self.mounts.clone(), None)
    }

    pub fn overlay(&mut self, quota: Quota) -> &mut Overlay {
        self.overlay.get_or_insert_with(|| {
            let at = self.mounts.workspace_at.clone();
            let workspace =
                self.workspace.clone().map(|lower| Mount { at, lower: Some(lower), writable: true });
            Box::new(Overlay::new(
                workspace.into_iter().chain(self.mounts.fixed.iter().cloned()).collect(),
                quota,
            ))
        })
    }

    pub fn read_workspace(&self) -> bool {
        self.workspace.is_some() && self.overlay.as_ref().is_some_and(|overlay| overlay.touched(0))
    }
}

/// A module's own files, fetched when one is first asked for.
struct ModuleFiles {
    digest: Digest,
    blobs: Arc<dyn Blobs>,
    files: OnceLock<InMemory>,
}

impl ModuleFiles {
    fn files(&self) -> Result<&InMemory, HostError> {
        if let Some(files) = self.files.get() {
            return Ok(files);
        }
        let artifact = Artifact::parse(self.blobs.get(self.digest)?).map_err(HostError::other)?;
        Ok(self.files.get_or_init(|| InMemory(artifact.package().files.clone())))
    }
}

impl Workspace for ModuleFiles {
    fn stat(&self, path: &str) -> Result<Lookup<Node>, HostError> {
        self.files()?.stat(path)
    }

    fn list(&self, path: &str) -> Result<Lookup<Vec<(String, NodeKind)>>, HostError> {
        self.files()?.list(path)
    }

    fn read(&self, path: &str) -> Result<Lookup<Bytes>, HostError> {
        self.files()?.read(path)
    }
}
