//! A module in one lane, and the choice between a fresh instance and a rewound one.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use sprag_model::{Digest, HostError, Ran, Stop};
use sprag_python::cache::Cache;
use wasmtime::component::{Component, Lift};

use crate::context::Context;
use crate::engines::LaneLock;
use crate::native_code;
use crate::rewind::{GLOBALS, Reuse};
use crate::run::{Export, Prepared};

pub(crate) struct Loaded {
    pub prepared: Prepared,
    /// The same component in the engine that has no pool, once an instance is to be rewound.
    unpooled: Arc<OnceLock<Option<Prepared>>>,
    digest: Digest,
    is_interpreter: bool,
    /// None for a component that cannot be rewound.
    reuse: Option<Mutex<Reuse>>,
}

impl Loaded {
    pub fn new(component: &Component, digest: Digest, is_interpreter: bool) -> wasmtime::Result<Self> {
        let reuse = component.get_export_index(None, GLOBALS).map(|_| Mutex::new(Reuse::new(is_interpreter)));
        let prepared = Prepared::new(component, is_interpreter)?;
        Ok(Self { prepared, unpooled: Arc::default(), digest, is_interpreter, reuse })
    }

    /// The interpreter for one Python module. Modules share its code, and never an instance.
    pub fn for_one_module(&self) -> Self {
        let reuse = self.reuse.as_ref().map(|_| Mutex::new(Reuse::new(self.is_interpreter)));
        Self { prepared: self.prepared.clone(), unpooled: self.unpooled.clone(), reuse, ..*self }
    }

    /// Calls `judge` or `check`. `lane` is the one that the component was loaded in.
    pub fn run<W: Lift + Send + 'static, T>(
        &self,
        cache: &Cache,
        lane: &LaneLock,
        context: Context,
        (export, number): (Export, u32),
        accept: fn(W) -> Result<T, Stop>,
    ) -> Result<Ran<T>, HostError> {
        let fresh =
            |context| self.prepared.run(lane, context, self.prepared.index(export), (number,), accept);
        let Some((reuse, engine)) = self.reuse.as_ref().zip(lane.unpooled()) else {
            return Ok(fresh(context)?.0);
        };
        let mut reuse = reuse.lock().unwrap_or_else(PoisonError::into_inner);
        if reuse.has_instance() {
            self.prepared.watch(lane, &context)?;
            return reuse.run(context, (export, number), accept);
        }
        let blank = context.blank();
        let (ran, cost) = fresh(context)?;
        let prepare = || {
            let component = native_code::cached(cache, engine, self.digest).ok()??;
            Prepared::new(&component, self.is_interpreter).ok()
        };
        reuse.note(cost, &blank, || self.unpooled.get_or_init(prepare).clone());
        Ok(ran)
    }
}
