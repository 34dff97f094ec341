//! Python modules: one interpreter component, with each module's bytecode as its data.

mod program;
mod runner;

use std::sync::{Arc, OnceLock};

use sprag_model::{
    Blobs, Digest, Guest, HostError, LoadError, Manifest, Ran, Score, Stop, Verdict, View, Workspace,
};
use sprag_python::Interpreter;
use wasmtime::component::Component;

pub(crate) use self::program::Program;
pub(crate) use self::runner::define;
use crate::failure::contained;
use crate::guest::{Code, WasmGuest};
use crate::loaded::Loaded;
use crate::mounts::Mounts;
use crate::{Shared, native_code};

/// Picks the interpreter. That may look at files, so it waits until a Python module is loaded.
pub(crate) type Choice = Box<dyn Fn() -> Interpreter + Send + Sync>;

pub(crate) struct Python {
    choose: Choice,
    interpreter: OnceLock<Arc<Interpreter>>,
    /// By lane.
    loaded: Box<[OnceLock<Loaded>]>,
}

impl Python {
    pub fn new(choose: Choice, lanes: usize) -> Self {
        Self { choose, interpreter: OnceLock::new(), loaded: (0..lanes).map(|_| OnceLock::new()).collect() }
    }

    pub fn interpreter(&self) -> &Arc<Interpreter> {
        self.interpreter.get_or_init(|| Arc::new((self.choose)()))
    }

    /// No failure here is a module's fault.
    pub fn loaded(&self, shared: &Shared, lane: usize) -> Result<&Loaded, HostError> {
        if let Some(loaded) = self.loaded[lane].get() {
            return Ok(loaded);
        }
        let fresh = Loaded::new(&self.component(shared, lane)?, self.interpreter().id(), true)
            .map_err(HostError::other)?;
        Ok(self.loaded[lane].get_or_init(|| fresh))
    }

    fn component(&self, shared: &Shared, lane: usize) -> Result<Component, HostError> {
        let (engine, digest) = (shared.engines.engine(lane)?, self.interpreter().id());
        if let Some(component) = native_code::cached(&shared.cache, engine, digest)? {
            return Ok(component);
        }
        // This takes seconds, so other threads and processes wait for the result.
        let _lock = shared.cache.lock("python-native.lock")?;
        let wasm = || {
            let component = self.interpreter().component()?;
            tracing::info!("compiling the Python interpreter for this machine, once");
            Ok(component)
        };
        // The limit on time is meant for modules. The interpreter is far larger, and a slow machine needs it too.
        let mut limits = shared.options.limits.compile;
        limits.time = limits.time.saturating_mul(15);
        native_code::component(shared, engine, digest, limits, wasm).map_err(|error| match error {
            LoadError::Refused(cause) => HostError::caused("cannot compile the Python interpreter", cause),
            LoadError::Host(error) => error,
        })
    }
}

pub(crate) fn load(
    shared: Arc<Shared>,
    digest: Digest,
    blobs: Arc<dyn Blobs>,
) -> Result<Arc<dyn Guest>, LoadError> {
    contained(|| {
        shared.python.loaded(&shared, shared.engines.preferred_lane())?;
        let guest: Arc<dyn Guest> = match Program::of(&shared, digest, &blobs)? {
            Ok(program) => {
                let mounts = Mounts::standard(digest, blobs).for_scripts(&program.workspace);
                Arc::new(WasmGuest::new(shared, Code::Python(Arc::new(program)), mounts))
            }
            Err(stop) => Arc::new(Uncompiled(stop)),
        };
        Ok(guest)
    })
}

/// A module whose source is at fault. Every run says so.
struct Uncompiled(Stop);

impl Guest for Uncompiled {
    fn describe(&self) -> Result<Ran<Manifest>, HostError> {
        Ok(Err(self.0.clone()).into())
    }

    fn judge(&self, _: View, _: Option<Arc<dyn Workspace>>) -> Result<Ran<Verdict>, HostError> {
        Ok(Err(self.0.clone()).into())
    }

    fn check(&self, _: View, _: Option<Arc<dyn Workspace>>) -> Result<Ran<Score>, HostError> {
        Ok(Err(self.0.clone()).into())
    }
}
