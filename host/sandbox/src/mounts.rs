//! Which files a guest is given, and where.

mod module;

use std::sync::Arc;

use sprag_files::InMemory;
use sprag_files::overlay::{Mount, Overlay, Quota};
use sprag_model::{Blobs, Bytes, Digest, Workspace};
use sprag_python::paths;

use self::module::{Checkout, ModuleFiles, Part};

/// The same for every run of a module. Aligned so that two copies never share a cache line.
#[derive(Clone)]
#[repr(align(128))]
pub(crate) struct Mounts {
    module: Arc<ModuleFiles>,
    /// The first holds the module's own files.
    fixed: Vec<Mount>,
    /// Where the workspace appears, if the run has one.
    workspace_at: Vec<String>,
    is_script: bool,
}

impl Mounts {
    /// `/module`, `/tmp` and `/workspace`.
    pub fn standard(digest: Digest, blobs: Arc<dyn Blobs>) -> Self {
        let module = Arc::new(ModuleFiles::new(digest, blobs));
        let fixed =
            vec![mount(paths::MODULE, Some(Arc::new(Part::own(&module))), false), mount("/tmp", None, true)];
        Self { module, fixed, workspace_at: vec![paths::WORKSPACE.into()], is_script: false }
    }

    /// Adds what scripts expect: the workspace at a path of their choice, their own folder at `/tests`,
    /// their packages, a folder for rewards and `/dev/null`.
    pub fn for_scripts(mut self, workspace: &str) -> Self {
        // A folder inside the workspace's usual place takes that place over.
        self.workspace_at.retain(|usual| !paths::overlap(usual, workspace));
        self.workspace_at.push(workspace.into());
        if !paths::overlap(paths::TESTS, workspace) {
            self.fixed[0].at.push(paths::TESTS.into());
        }
        let devices = InMemory([("null".into(), Bytes::new())].into());
        self.fixed.extend([
            mount(sprag_python::reward::FOLDER, None, true),
            mount("/dev", Some(Arc::new(devices)), true),
            mount(paths::CARRIED, Some(Arc::new(Part::carried(&self.module))), false),
        ]);
        Self { is_script: true, ..self }
    }
}

fn mount(at: &str, lower: Option<Arc<dyn Workspace>>, writable: bool) -> Mount {
    Mount { at: vec![at.into()], lower, writable }
}

/// The files of one run. The overlay is made when the guest first asks for it.
pub(crate) struct Files {
    mounts: Arc<Mounts>,
    workspace: Option<Arc<dyn Workspace>>,
    /// Where the agent had the workspace.
    root: Option<String>,
    overlay: Option<Box<Overlay>>,
}

impl Files {
    pub fn new(mounts: Arc<Mounts>, workspace: Option<Arc<dyn Workspace>>, root: Option<String>) -> Self {
        Self { mounts, workspace, root, overlay: None }
    }

    pub fn without_workspace(&self) -> Self {
        Self::new(self.mounts.clone(), None, None)
    }

    pub fn workspace_paths(&self) -> Vec<String> {
        let Mounts { workspace_at, is_script, .. } = &*self.mounts;
        paths::of_workspace(workspace_at.clone(), self.root.as_deref(), *is_script)
    }

    /// Whether `path`, which starts at the top but has no slash there, lies in a script's own folder.
    pub fn is_of_script(&self, path: &str) -> bool {
        let is_within = |top: &String| paths::overlap(top, &format!("/{path}"));
        self.mounts.is_script && self.mounts.fixed[0].at.iter().any(is_within)
    }

    pub fn overlay(&mut self, quota: Quota) -> &mut Overlay {
        let overlay = self.overlay.take().unwrap_or_else(|| Box::new(Overlay::new(self.all_mounts(), quota)));
        self.overlay.insert(overlay)
    }

    /// The workspace comes first.
    fn all_mounts(&self) -> Vec<Mount> {
        let mut mounts = self.mounts.fixed.clone();
        if let Some(workspace) = &self.workspace {
            mounts.insert(
                0,
                Mount { at: self.workspace_paths(), lower: Some(workspace.clone()), writable: true },
            );
            if self.mounts.is_script {
                let checkout = Checkout { own: Part::own(&self.mounts.module), workspace: workspace.clone() };
                mounts.push(mount(paths::CHECKOUT, Some(Arc::new(checkout)), true));
            }
        }
        mounts
    }

    pub fn read_workspace(&self) -> bool {
        let touched = |overlay: &Overlay| {
            overlay.touched(0) || (self.mounts.is_script && overlay.touched(self.mounts.fixed.len() + 1))
        };
        self.workspace.is_some() && self.overlay.as_deref().is_some_and(touched)
    }
}
