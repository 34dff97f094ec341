//! All that the host holds for one judgement. Making one allocates nothing.

use std::sync::Arc;
use std::time::Duration;

use sprag_model::{Digest, HostError, Stop, View};
use wasmtime::component::ResourceTable;

use crate::RunLimits;
use crate::logs::Logs;
use crate::meter::Meter;
use crate::mounts::Files;
use crate::python::Program;
use crate::wasi::{FIXED_DATE, Random};

pub(crate) struct Context {
    /// None while a module describes itself.
    pub view: Option<View>,
    pub meter: Meter,
    pub handles: ResourceTable,
    /// Whether the guest has ever been given a handle.
    pub had_handle: bool,
    /// Whether the guest has made a host call whose answer or effect may differ from run to run.
    pub knows_run: bool,
    pub files: Files,
    pub logs: Logs,
    /// What the interpreter runs, if the guest is that.
    pub python: Option<Arc<Program>>,
    /// Virtual nanoseconds since the run began.
    pub elapsed: u64,
    random: Option<Random>,
}

impl Context {
    pub fn new(limits: RunLimits, view: Option<View>, files: Files) -> Self {
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(limits.handles);
        let meter =
            Meter::new(limits, view.as_ref().map_or(0, View::size), view.as_ref().and_then(View::fuel_limit));
        let logs = Logs::default();
        Self {
            view,
            meter,
            handles,
            had_handle: false,
            knows_run: false,
            files,
            logs,
            python: None,
            elapsed: 0,
            random: None,
        }
    }

    /// One with the same limits and module, and nothing to see.
    pub fn blank(&self) -> Self {
        Self {
            python: self.python.clone(),
            ..Self::new(self.meter.limits, None, self.files.without_workspace())
        }
    }

    /// Lets go of the episode and its files.
    pub fn forget(&mut self) {
        (self.view, self.files) = (None, self.files.without_workspace());
    }

    /// What the wall clock reads as the run begins, counted from 1970.
    pub fn start_of_clock(&self) -> Result<Duration, Stop> {
        let Some(view) = &self.view else { return Ok(FIXED_DATE) };
        view.time().map(|time| Duration::from_millis(time.unix_millis().unsigned_abs())).ok_or(Stop::Untimed)
    }

    pub fn random(&mut self) -> Result<&mut Random, HostError> {
        Ok(match &mut self.random {
            Some(random) => random,
            empty => empty.insert(Random::new(self.view.as_ref().map_or(Ok(Digest::default()), View::seed)?)),
        })
    }
}
