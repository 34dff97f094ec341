//! Replay's shortcut to a fresh instance: a used one, put back as it was made. No guest can tell.
//!
//! An instance's state is its memory, its globals, its tables and segments, and its handles. The first
//! two are restored. A component is never rewound if it can change a table or a segment, or calls the
//! host as it starts. An instance is dropped once it traps, grows, or is given a handle, since the next
//! handle's number would show that. Each run is charged the fuel and memory that making a fresh one takes.

mod accessor;
mod instrument;
mod memory;

use sprag_model::{HostError, Ran, Stop};
use wasmtime::component::{Instance, Lift, TypedFunc, WasmList};

pub(crate) use self::accessor::GLOBALS;
pub(crate) use self::instrument::instrument;
use self::memory::{Initial, TrackedMemory};
use crate::context::Context;
use crate::limits::MAX_COPY_BYTES;
use crate::meter::Cost;
use crate::run::{Export, Prepared, call, finish, limit};

/// Making an instance that can be rewound takes about as long as this many runs in fresh ones. So one is
/// made only after this many runs in a row that would not have ended it.
const FIRST_THRESHOLD: u32 = 32;
/// How many rewinds pass between looks for pages that are no longer written.
const TIDY_EVERY: u32 = 256;

/// A component's instance to rewind in one lane, and the counts that decide when to make one.
pub(crate) struct Reuse {
    pub instance: Option<Rewound>,
    /// Runs in a row, in fresh instances, after which the instance could have been rewound.
    streak: u32,
    /// The streak at which an instance is made.
    threshold: u32,
    /// What the memory holds at first, which is the same in every instance.
    initial: Option<Initial>,
}

impl Default for Reuse {
    fn default() -> Self {
        Self { instance: None, streak: 0, threshold: FIRST_THRESHOLD, initial: None }
    }
}

impl Reuse {
    /// Notes a run in a fresh instance, which has a `cost` if it could have been rewound.
    pub fn note(
        &mut self,
        cost: Option<Cost>,
        make: impl FnOnce(Cost, &mut Option<Initial>) -> Option<Rewound>,
    ) {
        self.streak = cost.map_or(0, |_| self.streak + 1);
        if let Some(cost) = cost.filter(|_| self.streak >= self.threshold) {
            (self.instance, self.streak) = (make(cost, &mut self.initial), 0);
            // An instance that ends early was wasted work, so the next one needs twice the streak.
            // `put` undoes that once this one has served more runs than the threshold.
            self.threshold = self.threshold.saturating_mul(2);
        }
    }

    /// Takes an instance back after a run.
    pub fn put(&mut self, instance: Rewound) {
        if instance.runs > self.threshold {
            self.threshold = FIRST_THRESHOLD;
        }
        self.instance = Some(instance);
    }
}

/// An instance in the state in which it was made.
pub(crate) struct Rewound {
    memory: TrackedMemory<Context>,
    prepared: Prepared,
    instance: Instance,
    globals: TypedFunc<(bool,), ()>,
    cost: Cost,
    runs: u32,
}

impl Rewound {
    /// `prepared` is in an engine that has no pool.
    pub fn new(
        prepared: Prepared,
        context: Context,
        cost: Cost,
        initial: &mut Option<Initial>,
    ) -> wasmtime::Result<Self> {
        let mut store = prepared.store(context)?;
        let instance = prepared.instantiate(&mut store)?;
        let globals = instance.get_typed_func(&mut store, GLOBALS)?;
        globals.call(&mut store, (false,))?;
        // The list is the whole memory. It is not copied, so the limit on copies is lifted for this call.
        store.set_hostcall_fuel(usize::MAX);
        let locate = instance.get_typed_func::<(), (WasmList<u8>,)>(&mut store, accessor::MEMORY)?;
        let (memory,) = locate.call(&mut store, ())?;
        store.set_hostcall_fuel(MAX_COPY_BYTES);
        tracing::debug!("keeping an instance to rewind");
        Ok(Self {
            memory: TrackedMemory::new(store, &memory, initial)?,
            prepared,
            instance,
            globals,
            cost,
            runs: 0,
        })
    }

    /// Also returns the instance, if it could be rewound. It takes no parameter that lies in memory,
    /// since writes are followed only while the guest is running.
    pub fn run<W: Lift, T>(
        mut self,
        context: Context,
        export: Export,
        number: u32,
        accept: fn(W) -> Result<T, Stop>,
    ) -> (Result<Ran<T>, HostError>, Option<Self>) {
        let store = &mut self.memory.store;
        *store.data_mut() = context;
        let started = store
            .data_mut()
            .meter
            .take_memory(self.cost.memory as usize)
            .and_then(|_| limit(store, self.cost.fuel));
        let export = self.prepared.index(export);
        let ended = started.and_then(|()| call(self.instance, store, export, (number,), accept));
        if self.memory.was_refused() {
            return (Err(HostError::new("cannot give a module its memory")), None);
        }
        let fit = ended.is_ok() && self.memory.store.data().is_fit_to_rewind(self.cost);
        let ran = finish(&mut self.memory.store, ended);
        (ran, (fit && self.rewind()).then_some(self))
    }

    fn rewind(&mut self) -> bool {
        self.runs = self.runs.wrapping_add(1);
        // An idle instance must not keep an episode in memory.
        self.memory.store.data_mut().forget();
        self.memory.rewind(self.runs.is_multiple_of(TIDY_EVERY))
            && self.globals.call(&mut self.memory.store, (true,)).is_ok()
    }
}
