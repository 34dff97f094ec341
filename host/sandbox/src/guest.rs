//! A loaded module: its code, and what each run of it is given.

use std::sync::{Arc, OnceLock};

use sprag_model::{
    Blobs, Digest, Guest, HostError, LoadError, Manifest, Ran, Score, Stop, Verdict, View, Workspace,
};
use wasmtime::component::Lift;

use crate::context::Context;
use crate::engines::LaneLock;
use crate::failure::contained;
use crate::loaded::Loaded;
use crate::mounts::{Files, Mounts};
use crate::python::Program;
use crate::run::Export;
use crate::spare::Spare;
use crate::{Shared, answer, native_code};

pub(crate) enum Code {
    /// A component.
    Own { digest: Digest, blobs: Arc<dyn Blobs> },
    /// Bytecode for the interpreter, which all Python modules share.
    Python(Arc<Program>),
}

pub(crate) struct WasmGuest {
    shared: Arc<Shared>,
    code: Code,
    /// A copy for each lane, since every run changes its count of references.
    mounts: Box<[Arc<Mounts>]>,
    /// By lane.
    loaded: Box<[OnceLock<Loaded>]>,
    spare: OnceLock<Option<Arc<Spare>>>,
}

impl WasmGuest {
    pub fn new(shared: Arc<Shared>, code: Code, mounts: Mounts) -> Self {
        let loaded = (0..shared.engines.lanes()).map(|_| OnceLock::new()).collect();
        let mounts = (0..shared.engines.lanes()).map(|_| Arc::new(mounts.clone())).collect();
        Self { shared, code, mounts, loaded, spare: OnceLock::new() }
    }

    pub fn load(shared: Arc<Shared>, digest: Digest, blobs: Arc<dyn Blobs>) -> Result<Self, LoadError> {
        let guest =
            Self::new(shared, Code::Own { digest, blobs: blobs.clone() }, Mounts::standard(digest, blobs));
        contained(|| guest.loaded(guest.shared.engines.preferred_lane()))?;
        Ok(guest)
    }

    fn loaded(&self, lane: usize) -> Result<&Loaded, LoadError> {
        if let Some(loaded) = self.loaded[lane].get() {
            return Ok(loaded);
        }
        let Shared { engines, python, .. } = &*self.shared;
        let fresh = match &self.code {
            Code::Python(_) => python.loaded(&self.shared, lane)?.for_one_module(),
            Code::Own { digest, blobs } => {
                let wasm = || blobs.get(*digest);
                let (engine, limits) = (engines.engine(lane)?, self.shared.options.limits.compile);
                let component = native_code::component(&self.shared, engine, *digest, limits, wasm)?;
                Loaded::new(&component, *digest, false)
                    .map_err(|error| LoadError::Refused(format!("{error:#}")))?
            }
        };
        Ok(self.loaded[lane].get_or_init(|| fresh))
    }

    /// Calls `run` in a lane, with all that `export` is given.
    fn in_lane<T>(
        &self,
        export: Export,
        view: Option<View>,
        workspace: Option<Arc<dyn Workspace>>,
        run: impl FnOnce(&Loaded, &LaneLock, Context) -> Result<T, HostError>,
    ) -> Result<T, HostError> {
        let limits = &self.shared.options.limits;
        let (limits, python) = match (&self.code, export) {
            (Code::Own { .. }, _) => (limits.wasm, None),
            (Code::Python(program), Export::Judge) => (limits.python_rule, Some(program.clone())),
            (Code::Python(program), _) => (limits.python_checker, Some(program.clone())),
        };
        let lane = self.shared.engines.lock_lane();
        contained(|| {
            let root = view.as_ref().filter(|_| workspace.is_some()).map_or(Ok(None), View::root)?;
            let mut context =
                Context::new(limits, view, Files::new(self.mounts[lane.index].clone(), workspace, root));
            context.python = python;
            run(self.loaded(lane.index).map_err(HostError::other)?, &lane, context)
        })
    }

    fn run<W: Lift + Send + 'static, T>(
        &self,
        export: Export,
        view: View,
        workspace: Option<Arc<dyn Workspace>>,
        accept: fn(W) -> Result<T, Stop>,
    ) -> Result<Ran<T>, HostError> {
        let calls = view.calls();
        self.in_lane(export, Some(view), workspace, |loaded, lane, context| {
            match self.spare.get_or_init(|| self.shared.places.as_ref()?.take(&loaded.prepared)) {
                Some(spare) => spare.run(lane, context, (export, calls), accept),
                None => loaded.run(&self.shared.cache, lane, context, (export, calls), accept),
            }
        })
    }
}

impl Guest for WasmGuest {
    fn describe(&self) -> Result<Ran<Manifest>, HostError> {
        self.in_lane(Export::Describe, None, None, |Loaded { prepared, .. }, lane, context| {
            Ok(prepared.run(lane, context, prepared.index(Export::Describe), (), answer::manifest)?.0)
        })
    }

    fn judge(&self, view: View, workspace: Option<Arc<dyn Workspace>>) -> Result<Ran<Verdict>, HostError> {
        self.run(Export::Judge, view, workspace, answer::verdict)
    }

    fn check(&self, view: View, workspace: Option<Arc<dyn Workspace>>) -> Result<Ran<Score>, HostError> {
        self.run(Export::Check, view, workspace, answer::score)
    }
}
