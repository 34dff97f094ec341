//! A linked component, and one run of it in a fresh instance.

use sprag_model::{FaultKind, HostError, Ran, Stop};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower};
use wasmtime::{Store, ensure};

use crate::bindings;
use crate::context::Context;
use crate::engines::{BACKSTOP_TICKS, Turn};
use crate::failure::{explain, stop};
use crate::limits::MAX_COPY_BYTES;
use crate::link::link;

/// What every export returns: its answer, or the cause of a fault.
type Returned<T> = (Result<T, String>,);

/// A component, linked and checked, in one lane's engine.
pub(crate) struct Prepared {
    instance: InstancePre<Context>,
    pub describe: ComponentExportIndex,
    pub judge: ComponentExportIndex,
    pub check: ComponentExportIndex,
    /// Whether it can read files, and so earn more fuel as it runs.
    uses_files: bool,
}

impl Prepared {
    pub fn new(component: &Component, is_interpreter: bool) -> wasmtime::Result<Self> {
        let is_files = |(name, _): (&str, _)| name.starts_with("wasi:filesystem/");
        Ok(Self {
            instance: link(component, is_interpreter)?,
            describe: export::<(), bindings::Manifest>(component, "describe")?,
            judge: export::<(u32,), bindings::Verdict>(component, "judge")?,
            check: export::<(u32,), bindings::Score>(component, "check")?,
            uses_files: component.component_type().imports(component.engine()).any(is_files),
        })
    }

    pub fn component(&self) -> &Component {
        self.instance.component()
    }

    /// Calls `export` in a fresh instance. The caller has the turn of this component's lane.
    pub fn run<P: ComponentNamedList + Lower, W: Lift, T>(
        &self,
        turn: &Turn,
        context: Context,
        export: &ComponentExportIndex,
        params: P,
        accept: fn(W) -> Result<T, Stop>,
    ) -> Result<Ran<T>, HostError> {
        turn.watch(if self.uses_files { u64::MAX } else { context.meter.fuel() })?;
        let mut store = limited_store(self, context).map_err(HostError::new)?;
        let returned = self.instance.instantiate(&mut store).and_then(|instance| {
            instance.get_typed_func::<P, Returned<W>>(&mut store, export)?.call(&mut store, params)
        });
        let answer =
            |(answer,): Returned<W>| answer.map_err(|cause| stop(FaultKind::Trap, cause)).and_then(accept);
        finish(store, returned.map(answer))
    }
}

pub(crate) fn export<P: ComponentNamedList + Lower, T: Lift>(
    component: &Component,
    name: &str,
) -> wasmtime::Result<ComponentExportIndex> {
    let Some((ComponentItem::ComponentFunc(function), index)) = component.get_export(None, name) else {
        wasmtime::bail!("it does not export `{name}`; build it against the `sprag:guest` world");
    };
    let fits = function.typecheck::<P, Returned<T>>(&component.component_type().instance_type()).is_ok();
    ensure!(fits, "its `{name}` has the wrong type; build it against the `sprag:guest` world");
    Ok(index)
}

/// Start functions are guest code too, so every limit is set before an instance is made.
fn limited_store(prepared: &Prepared, context: Context) -> wasmtime::Result<Store<Context>> {
    let (fuel, handles) = (context.meter.fuel(), context.meter.limits.handles);
    let mut store = Store::new(prepared.instance.engine(), context);
    store.limiter(|context| &mut context.meter);
    store.set_fuel(fuel)?;
    store.set_epoch_deadline((BACKSTOP_TICKS + 1).into());
    store.set_hostcall_fuel(MAX_COPY_BYTES);
    store.set_max_component_handles(4 * handles);
    Ok(store)
}

fn finish<T>(store: Store<Context>, ended: wasmtime::Result<Result<T, Stop>>) -> Result<Ran<T>, HostError> {
    // The count of fuel is stale after a trap, so a trap is charged all of it.
    let fuel_left = if ended.is_ok() { store.get_fuel().map_err(HostError::new)? } else { 0 };
    let Context { meter, files, logs, .. } = store.into_data();
    let mut logs = logs.into_text();
    let answer = ended.or_else(|error| explain(&error, &logs).map(Err))?;
    if matches!(&answer, Err(Stop::Fault(fault)) if fault.kind == FaultKind::Stack) {
        // How far it got depends on the machine.
        logs.clear();
    }
    Ok(Ran { answer, logs, fuel: meter.fuel() - fuel_left, read_workspace: files.read_workspace() })
}
