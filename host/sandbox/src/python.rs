//! Python modules: one interpreter component, with each module's bytecode as its data.

mod program;
mod runner;

use std::fs::File;
use std::path::Path;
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
use crate::{Shared, native};

pub(crate) struct Python {
    interpreter: Arc<Interpreter>,
    /// By lane.
    loaded: Box<[OnceLock<Loaded>]>,
}

impl Python {
    pub fn new(cache: &Path, lanes: usize) -> Self {
        let loaded = (0..lanes).map(|_| OnceLock::new()).collect();
        Self { interpreter: Arc::new(Interpreter::new(cache)), loaded }
    }

    /// No failure here is a module's fault.
    pub fn loaded(&self, shared: &Shared, lane: usize) -> Result<&Loaded, HostError> {
        if let Some(loaded) = self.loaded[lane].get() {
            return Ok(loaded);
        }
        let fresh = Loaded::new(&self.component(shared, lane)?, Interpreter::digest(), true)
            .map_err(HostError::other)?;
        Ok(self.loaded[lane].get_or_init(|| fresh))
    }

    fn component(
        &self,
        Shared { options, engines, .. }: &Shared,
        lane: usize,
    ) -> Result<Component, HostError> {
        let (engine, digest) = (engines.engine(lane)?, Interpreter::digest());
        if let Some(component) = native::cached(options, engine, digest) {
            return Ok(component);
        }
        // This takes seconds, so other threads and processes wait for the result.
        let _lock = native::make_cache(options)
            .and_then(|()| File::create(options.cache.join("python-native.lock")))
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(|error| native::unwritable(options, error))?;
        let wasm = || {
            let component = self.interpreter.component()?;
            tracing::info!("compiling the Python interpreter for this machine, once");
            Ok(component)
        };
        native::component(options, engine, digest, wasm).map_err(|error| match error {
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
        shared.python.loaded(&shared, shared.engines.home())?;
        let guest: Arc<dyn Guest> = match Program::of(&shared, digest, &blobs)? {
            Ok(program) => {
                let mounts = Arc::new(Mounts::standard(digest, blobs).for_scripts(&program.workspace));
                Arc::new(WasmGuest { shared, code: Code::Python(Arc::new(program)), mounts })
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
