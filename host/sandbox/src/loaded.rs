//! A component in one lane, and the choice between a fresh instance and a rewound one.

use std::sync::{Mutex, PoisonError};

use sprag_model::{Digest, HostError, Ran, Stop};
use sprag_python::cache::Cache;
use wasmtime::component::{Component, Lift};

use crate::context::Context;
use crate::engines::LaneLock;
use crate::native_code;
use crate::rewind::{GLOBALS, Reuse, Rewound};
use crate::run::{Export, Prepared};

pub(crate) struct Loaded {
    pub prepared: Prepared,
    digest: Digest,
    is_interpreter: bool,
    /// None for a component that cannot be rewound.
    reuse: Option<Mutex<Reuse>>,
}

impl Loaded {
    pub fn new(component: &Component, digest: Digest, is_interpreter: bool) -> wasmtime::Result<Self> {
        let reuse = component.get_export_index(None, GLOBALS).map(|_| Mutex::default());
        Ok(Self { prepared: Prepared::new(component, is_interpreter)?, digest, is_interpreter, reuse })
    }

    /// Calls `judge` or `check`. `lane` is the one that the component was loaded in.
    pub fn run<W: Lift, T>(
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
        // The instance is taken out for its run, so a panic leaves none behind.
        let mut reuse = reuse.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(instance) = reuse.instance.take() {
            self.prepared.watch(lane, &context)?;
            let (ran, instance) = instance.run(context, export, number, accept);
            instance.into_iter().for_each(|instance| reuse.put(instance));
            return ran;
        }
        let blank = context.blank();
        let (ran, cost) = fresh(context)?;
        reuse.note(cost, |cost, initial| {
            let component = native_code::cached(cache, engine, self.digest).ok()??;
            Rewound::new(Prepared::new(&component, self.is_interpreter).ok()?, blank, cost, initial).ok()
        });
        Ok(ran)
    }
}
