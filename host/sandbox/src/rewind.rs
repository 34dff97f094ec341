//! Replay's shortcut to a fresh instance: a used one, put back as it was made. No guest can tell.
//!
//! An instance's state is its memory, its globals, its tables and segments, and its handles. The first two
//! are restored, and so are the Python interpreter's handles. A component is never rewound if it can change a
//! table or a segment, or learns anything of the run as it starts. An instance is dropped once it traps, grows,
//! or is given a handle that cannot be taken back, since the next handle's number would show that.
//!
//! Each Python module has an instance of its own. If loading the module learns nothing of the run, the
//! instance is put back to the end of the loading. Every run is charged what a fresh instance takes to get there.

mod accessor;
mod handles;
mod instrument;
mod memory;

use std::any::Any;

use sprag_model::{HostError, Ran, Stop};
use wasmtime::component::{Instance, Lift, TypedFunc, WasmList};
use wasmtime::{Result, Store, ensure};

pub(crate) use self::accessor::GLOBALS;
use self::handles::Handles;
pub(crate) use self::instrument::instrument;
use self::memory::TrackedMemory;
use crate::context::Context;
use crate::limits::MAX_COPY_BYTES;
use crate::meter::Cost;
use crate::run::{Export, Prepared, Returned, answer, finish, resume};

/// How many rewinds pass between looks for pages that are no longer written. Copying a page back this often
/// takes about as long as the signal that it costs to write to it again.
const TIDY_EVERY: u32 = 64;
/// More than the accessor's functions ever need.
const FUEL_TO_REWIND: u64 = 1 << 20;

/// A module's instance to rewind in one lane, and the counts that decide when to make one.
pub(crate) struct Reuse {
    instance: Option<Rewound>,
    pristine: Option<Started>,
    /// Runs in a row, in fresh instances, after which the instance could have been rewound.
    streak: u32,
    /// The streak at which an instance is made, at first and now.
    first_threshold: u32,
    threshold: u32,
}

impl Reuse {
    /// Making an instance that can be rewound takes about as long as some runs in fresh ones. So one is made
    /// only after that many runs in a row that would not have ended it.
    pub fn new(is_interpreter: bool) -> Self {
        let threshold = if is_interpreter { 6 } else { 32 };
        Self { instance: None, pristine: None, streak: 0, first_threshold: threshold, threshold }
    }

    pub fn has_instance(&self) -> bool {
        self.instance.is_some()
    }

    /// Notes a run in a fresh instance, which has a `cost` if it could have been rewound. `unpooled` gives the
    /// component in an engine that has no pool, and `blank` is a context with nothing to see.
    pub fn note(&mut self, cost: Option<Cost>, blank: &Context, unpooled: impl FnOnce() -> Option<Prepared>) {
        self.streak = cost.map_or(0, |_| self.streak + 1);
        let Some(cost) = cost.filter(|_| self.streak >= self.threshold) else { return };
        // An instance that ends early was wasted work, so the next one needs twice the streak.
        // `run` undoes that once this one has served more runs than the threshold.
        (self.streak, self.threshold) = (0, self.threshold.saturating_mul(2));
        let Some(prepared) = unpooled() else { return };
        let start = || Started::new(&prepared, blank.blank(), cost);
        self.pristine = self.pristine.take().or_else(|| start().ok());
        let made = start().and_then(|started| Rewound::new(prepared.clone(), started, cost));
        self.instance = made.inspect_err(|error| tracing::debug!("cannot keep an instance: {error:#}")).ok();
    }

    /// Runs `export` in the kept instance. It is taken out for its run, so a panic leaves none behind.
    pub fn run<W: Lift + Send + 'static, T>(
        &mut self,
        context: Context,
        (export, number): (Export, u32),
        accept: fn(W) -> Result<T, Stop>,
    ) -> Result<Ran<T>, HostError> {
        let mut instance = self.instance.take().ok_or_else(|| HostError::new("no instance is kept"))?;
        let ended = instance.call(context, export, number).map(|returned| answer(returned, accept));
        if instance.memory.was_refused() {
            return Err(HostError::new("cannot give a module its memory"));
        }
        let store = &mut instance.memory.store;
        let fit = ended.is_ok() && instance.prepared.is_fit_to_rewind(store.data(), instance.cost);
        let ran = finish(store, ended);
        if fit && self.pristine.as_ref().is_some_and(|pristine| instance.rewind(pristine.content()).is_ok()) {
            if instance.runs > self.threshold {
                self.threshold = self.first_threshold;
            }
            self.instance = Some(instance);
        }
        ran
    }
}

/// An instance that has done all that comes out the same in every run.
///
/// Two are made. One runs, and the other is never called again: its memory is what rewinding copies from.
/// That costs less than a copy, since the system shares the pages that neither has written.
struct Started {
    store: Store<Context>,
    instance: Instance,
    memory: WasmList<u8>,
}

impl Started {
    fn new(prepared: &Prepared, context: Context, cost: Cost) -> Result<Self> {
        let mut store = prepared.store(context)?;
        let instance = prepared.instantiate(&mut store)?;
        if cost.is_loaded {
            prepared.load(instance, &mut store)?;
        }
        let context = store.data();
        ensure!(!context.knows_run && context.meter.memory() == cost.memory, "it started differently");
        // The list is the whole memory. It is not copied, so the limit on copies is lifted for this call.
        store.set_hostcall_fuel(usize::MAX);
        let locate = instance.get_typed_func::<(), (WasmList<u8>,)>(&mut store, accessor::MEMORY)?;
        let (memory,) = locate.call(&mut store, ())?;
        store.set_hostcall_fuel(MAX_COPY_BYTES);
        Ok(Self { store, instance, memory })
    }

    fn content(&self) -> &[u8] {
        self.memory.as_le_slice(&self.store)
    }
}

/// An instance that is put back after each run.
struct Rewound {
    memory: TrackedMemory<Context>,
    prepared: Prepared,
    instance: Instance,
    /// The export that was called last, since checking its type takes as long as a small judgement.
    function: Box<dyn Any + Send>,
    globals: TypedFunc<(bool,), ()>,
    handles: Option<Handles>,
    cost: Cost,
    runs: u32,
}

impl Rewound {
    fn new(prepared: Prepared, Started { mut store, instance, memory }: Started, cost: Cost) -> Result<Self> {
        let globals = instance.get_typed_func(&mut store, GLOBALS)?;
        globals.call(&mut store, (false,))?;
        let handles = prepared.gives_handles_back.then(|| Handles::new(instance, &mut store)).transpose()?;
        tracing::debug!("keeping an instance to rewind");
        let memory = TrackedMemory::new(store, &memory)?;
        Ok(Self { memory, prepared, instance, function: Box::new(()), globals, handles, cost, runs: 0 })
    }

    /// It takes no parameter that lies in memory, since writes are followed only while the guest is running.
    fn call<W: Lift + Send + 'static>(
        &mut self,
        context: Context,
        export: Export,
        number: u32,
    ) -> Result<Returned<W>> {
        let (store, cost) = (&mut self.memory.store, self.cost);
        resume(store, context, cost)?;
        if !cost.is_loaded {
            self.prepared.load(self.instance, store)?;
        }
        if let Some(function) = self.function.downcast_ref::<TypedFunc<(u32,), Returned<W>>>() {
            return function.call(store, (number,));
        }
        let function: TypedFunc<(u32,), Returned<W>> =
            self.instance.get_typed_func(&mut *store, self.prepared.index(export))?;
        self.function = Box::new(function);
        function.call(store, (number,))
    }

    fn rewind(&mut self, initial: &[u8]) -> Result<()> {
        self.runs = self.runs.wrapping_add(1);
        let store = &mut self.memory.store;
        store.set_fuel(FUEL_TO_REWIND)?;
        if let Some(handles) = self.handles.as_ref().filter(|_| store.data().had_handle) {
            handles.reset(store)?;
        }
        // An idle instance must not keep an episode in memory.
        store.data_mut().forget();
        ensure!(self.memory.rewind(initial, self.runs.is_multiple_of(TIDY_EVERY)), "it wrote too many pages");
        self.globals.call(&mut self.memory.store, (true,))
    }
}
