//! A loaded module: its code, and what each run of it is given.

use std::sync::{Arc, OnceLock};

use sprag_model::{
    Blobs, Digest, Guest, HostError, LoadError, Manifest, Ran, Score, Stop, Verdict, View, Workspace,
};
use wasmtime::component::{ComponentExportIndex, ComponentNamedList, Lift, Lower};

use crate::context::Context;
use crate::failure::contained;
use crate::mounts::{Files, Mounts};
use crate::python::Program;
use crate::run::Prepared;
use crate::{Shared, answer, native};

pub(crate) enum Code {
    /// A component, prepared once in each lane.
    Own { digest: Digest, blobs: Arc<dyn Blobs>, prepared: Box<[OnceLock<Prepared>]> },
    /// Bytecode for the interpreter, which all Python modules share.
    Python(Arc<Program>),
}

pub(crate) struct WasmGuest {
    pub shared: Arc<Shared>,
    pub code: Code,
    pub mounts: Arc<Mounts>,
}

#[derive(Clone, Copy)]
enum Export {
    Describe,
    Judge,
    Check,
}

impl WasmGuest {
    pub fn load(shared: Arc<Shared>, digest: Digest, blobs: Arc<dyn Blobs>) -> Result<Self, LoadError> {
        let mounts = Arc::new(Mounts::standard(digest, blobs.clone()));
        let prepared = (0..shared.engines.lanes()).map(|_| OnceLock::new()).collect();
        let guest = Self { shared, code: Code::Own { digest, blobs, prepared }, mounts };
        contained(|| guest.prepared(guest.shared.engines.home()))?;
        Ok(guest)
    }

    fn prepared(&self, lane: usize) -> Result<&Prepared, LoadError> {
        let Shared { options, engines, python } = &*self.shared;
        let Code::Own { digest, blobs, prepared } = &self.code else {
            return Ok(python.prepared(&self.shared, lane)?);
        };
        if let Some(prepared) = prepared[lane].get() {
            return Ok(prepared);
        }
        let component = native::component(options, engines.engine(lane)?, *digest, || blobs.get(*digest))?;
        let fresh =
            Prepared::new(&component, false).map_err(|error| LoadError::Refused(format!("{error:#}")))?;
        Ok(prepared[lane].get_or_init(|| fresh))
    }

    fn run<P: ComponentNamedList + Lower, W: Lift, T>(
        &self,
        export: Export,
        params: P,
        view: Option<View>,
        workspace: Option<Arc<dyn Workspace>>,
        accept: fn(W) -> Result<T, Stop>,
    ) -> Result<Ran<T>, HostError> {
        let limits = &self.shared.options.limits;
        let (limits, python) = match (&self.code, export) {
            (Code::Own { .. }, _) => (limits.wasm, None),
            (Code::Python(program), Export::Judge) => (limits.python_rule, Some(program.clone())),
            (Code::Python(program), _) => (limits.python_checker, Some(program.clone())),
        };
        let turn = self.shared.engines.turn();
        contained(|| {
            let prepared = self.prepared(turn.lane).map_err(HostError::new)?;
            let mut context = Context::new(limits, view, Files::new(self.mounts.clone(), workspace));
            context.python = python;
            prepared.run(&turn, context, export.of(prepared), params, accept)
        })
    }
}

impl Export {
    fn of(self, prepared: &Prepared) -> &ComponentExportIndex {
        match self {
            Self::Describe => &prepared.describe,
            Self::Judge => &prepared.judge,
            Self::Check => &prepared.check,
        }
    }
}

impl Guest for WasmGuest {
    fn describe(&self) -> Result<Ran<Manifest>, HostError> {
        self.run(Export::Describe, (), None, None, answer::manifest)
    }

    fn judge(&self, view: View, workspace: Option<Arc<dyn Workspace>>) -> Result<Ran<Verdict>, HostError> {
        self.run(Export::Judge, (view.calls(),), Some(view), workspace, answer::verdict)
    }

    fn check(&self, view: View, workspace: Option<Arc<dyn Workspace>>) -> Result<Ran<Score>, HostError> {
        self.run(Export::Check, (view.calls(),), Some(view), workspace, answer::score)
    }
}
