//! All that the host holds for one judgement. Making one allocates nothing.

use std::sync::Arc;

use sprag_model::{Digest, HostError, View};
use wasmtime::component::ResourceTable;

use crate::RunLimits;
use crate::logs::Logs;
use crate::meter::Meter;
use crate::mounts::Files;
use crate::python::Program;
use crate::wasi::Chance;

pub(crate) struct Context {
    /// None while a module describes itself.
    pub view: Option<View>,
    pub meter: Meter,
    pub handles: ResourceTable,
    pub files: Files,
    pub logs: Logs,
    /// What the interpreter runs, if the guest is that.
    pub python: Option<Arc<Program>>,
    /// Virtual nanoseconds since the run began.
    pub elapsed: u64,
    chance: Option<Chance>,
}

impl Context {
    pub fn new(limits: RunLimits, view: Option<View>, files: Files) -> Self {
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(limits.handles);
        let meter = Meter::new(limits, view.as_ref().map_or(0, View::size));
        Self { view, meter, handles, files, logs: Logs::default(), python: None, elapsed: 0, chance: None }
    }

    pub fn chance(&mut self) -> Result<&mut Chance, HostError> {
        Ok(match &mut self.chance {
            Some(chance) => chance,
            empty => empty.insert(Chance::new(self.view.as_ref().map_or(Ok(Digest::default()), View::seed)?)),
        })
    }
}
