//! A linked component, and one run of it in a fresh instance.

use sprag_model::{FaultKind, HostError, Ran, Stop};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Component, ComponentExportIndex, ComponentNamedList, Instance, InstancePre, Lift, Lower,
};
use wasmtime::{Result, Store, ensure};

use crate::bindings;
use crate::context::Context;
use crate::engines::{BACKSTOP_TICKS, LaneLock};
use crate::failure::{explain, stop};
use crate::limits::MAX_COPY_BYTES;
use crate::link::link;
use crate::meter::Cost;

/// What every export returns: its answer, or the cause of a fault.
pub(crate) type Returned<T> = (Result<T, String>,);

#[derive(Clone, Copy)]
pub(crate) enum Export {
    Describe,
    Judge,
    Check,
}

/// A component, linked and checked, in one engine.
#[derive(Clone)]
pub(crate) struct Prepared {
    instance: InstancePre<Context>,
    /// In the order of [`Export`].
    exports: [ComponentExportIndex; 3],
    /// The interpreter's export that comes before `judge` or `check`. That of an earlier release has none.
    load: Option<ComponentExportIndex>,
    /// Whether it has the exports through which its handles can be dropped.
    pub gives_handles_back: bool,
    /// Whether it can read files, and so earn more fuel as it runs.
    uses_files: bool,
}

impl Prepared {
    pub fn new(component: &Component, is_interpreter: bool) -> Result<Self> {
        let is_files = |(name, _): (&str, _)| name.starts_with("wasi:filesystem/");
        let of_interpreter = |name: &str| component.get_export_index(None, name).filter(|_| is_interpreter);
        Ok(Self {
            instance: link(component, is_interpreter)?,
            exports: [
                export::<(), bindings::Manifest>(component, "describe")?,
                export::<(u32,), bindings::Verdict>(component, "judge")?,
                export::<(u32,), bindings::Score>(component, "check")?,
            ],
            load: of_interpreter("load"),
            gives_handles_back: of_interpreter(sprag_python::handles::TAKE).is_some(),
            uses_files: component.component_type().imports(component.engine()).any(is_files),
        })
    }

    pub fn component(&self) -> &Component {
        self.instance.component()
    }

    pub fn index(&self, export: Export) -> &ComponentExportIndex {
        &self.exports[export as usize]
    }

    /// Sees to it that the backstop can end a run with this context.
    pub fn watch(&self, lane: &LaneLock, context: &Context) -> Result<(), HostError> {
        lane.watch(if self.uses_files { u64::MAX } else { context.meter.fuel() })
    }

    /// Start functions are guest code too, so every limit is set before an instance is made.
    pub fn store(&self, context: Context) -> Result<Store<Context>> {
        let handles = context.meter.limits.handles;
        let mut store = Store::new(self.instance.engine(), context);
        store.limiter(|context| &mut context.meter);
        store.set_hostcall_fuel(MAX_COPY_BYTES);
        store.set_max_component_handles(4 * handles);
        limit(&mut store, 0).map(|()| store)
    }

    pub fn instantiate(&self, store: &mut Store<Context>) -> Result<Instance> {
        self.instance.instantiate(store)
    }

    /// Has the interpreter load its module. Any other component has nothing to do.
    pub fn load(&self, instance: Instance, store: &mut Store<Context>) -> Result<()> {
        let Some(load) = &self.load else { return Ok(()) };
        instance.get_typed_func::<(), ()>(&mut *store, load)?.call(store, ())
    }

    /// Whether an instance that took `cost` to make has stayed its size, and has had no handle for good.
    pub fn is_fit_to_rewind(&self, context: &Context, cost: Cost) -> bool {
        (self.gives_handles_back || !context.had_handle) && context.meter.memory() == cost.memory
    }

    /// Calls `export` in a fresh instance. If that could then have been rewound, it also gives the cost of
    /// making it. `lane` is the one that the component was loaded in.
    pub fn run<P: ComponentNamedList + Lower, W: Lift, T>(
        &self,
        lane: &LaneLock,
        context: Context,
        export: &ComponentExportIndex,
        params: P,
        accept: fn(W) -> Result<T, Stop>,
    ) -> Result<(Ran<T>, Option<Cost>), HostError> {
        self.watch(lane, &context)?;
        let (mut store, mut cost) = (self.store(context).map_err(HostError::other)?, None);
        let ended = self.instantiate(&mut store).and_then(|instance| {
            cost = cost_so_far(&store, false)?;
            if store.data().view.is_some() && self.load.is_some() {
                self.load(instance, &mut store)?;
                cost = cost_so_far(&store, true)?.or(cost);
            }
            let function = instance.get_typed_func::<P, Returned<W>>(&mut store, export)?;
            Ok(answer(function.call(&mut store, params)?, accept))
        });
        let cost = cost.filter(|&cost| ended.is_ok() && self.is_fit_to_rewind(store.data(), cost));
        Ok((finish(&mut store, ended)?, cost))
    }
}

pub(crate) fn export<P: ComponentNamedList + Lower, T: Lift>(
    component: &Component,
    name: &str,
) -> Result<ComponentExportIndex> {
    let Some((ComponentItem::ComponentFunc(function), index)) = component.get_export(None, name) else {
        wasmtime::bail!("it does not export `{name}`; build it against the `sprag:guest` world");
    };
    let fits = function.typecheck::<P, Returned<T>>(&component.component_type().instance_type()).is_ok();
    ensure!(fits, "its `{name}` has the wrong type; build it against the `sprag:guest` world");
    Ok(index)
}

/// Gives a run its time, and its fuel less what is `spent`.
fn limit(store: &mut Store<Context>, spent: u64) -> Result<()> {
    store.set_epoch_deadline((BACKSTOP_TICKS + 1).into());
    store.set_fuel(store.data().meter.fuel().saturating_sub(spent))
}

/// Gives a run an instance that was got ready before it, and charges it the `cost` of that.
pub(crate) fn resume(store: &mut Store<Context>, context: Context, cost: Cost) -> Result<()> {
    *store.data_mut() = context;
    store.data_mut().meter.take_memory(cost.memory as usize)?;
    store.data_mut().meter.charge(cost.host_work as usize)?;
    limit(store, cost.fuel)
}

/// None once the instance's state could depend on the run.
pub(crate) fn cost_so_far(store: &Store<Context>, is_loaded: bool) -> Result<Option<Cost>> {
    let (context, fuel_left) = (store.data(), store.get_fuel()?);
    Ok((!context.knows_run).then(|| context.meter.cost(fuel_left, is_loaded)))
}

/// What an export that did not trap has said.
pub(crate) fn answer<W, T>((answer,): Returned<W>, accept: fn(W) -> Result<T, Stop>) -> Result<T, Stop> {
    answer.map_err(|cause| stop(FaultKind::Trap, cause)).and_then(accept)
}

pub(crate) fn finish<T>(
    store: &mut Store<Context>,
    ended: Result<Result<T, Stop>>,
) -> Result<Ran<T>, HostError> {
    // The count of fuel is stale after a trap, so a trap is charged all of it.
    let fuel_left = if ended.is_ok() { store.get_fuel().map_err(HostError::other)? } else { 0 };
    let Context { meter, files, logs, .. } = store.data_mut();
    let mut logs = std::mem::take(logs).into_text();
    let answer = ended.or_else(|error| explain(&error, &logs).map(Err))?;
    if matches!(&answer, Err(Stop::Fault(fault)) if fault.kind == FaultKind::Stack) {
        // How far it got depends on the machine.
        logs.clear();
    }
    Ok(Ran { answer, logs, fuel: meter.fuel() - fuel_left, read_workspace: files.read_workspace() })
}
