//! A loaded component, and one run of it in a fresh instance.

use std::sync::{Arc, OnceLock};

use sprag_model::{
    Blobs, Digest, FaultKind, Guest, HostError, LoadError, Manifest, Ran, Score, Stop, Verdict, View,
    Workspace,
};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower};
use wasmtime::{Store, ensure};

use crate::context::Context;
use crate::engines::BACKSTOP_TICKS;
use crate::failure::{contained, explain, stop};
use crate::limits::MAX_COPY_BYTES;
use crate::link::link;
use crate::mounts::{Files, Mounts};
use crate::{Shared, answer, bindings, native};

/// What every export returns: its answer, or the cause of a fault.
type Returned<T> = (Result<T, String>,);

/// A component, linked and checked, in one lane's engine.
struct Prepared {
    instance: InstancePre<Context>,
    describe: ComponentExportIndex,
    judge: ComponentExportIndex,
    check: ComponentExportIndex,
    mounts: Arc<Mounts>,
    /// Whether it can read files, and so earn more fuel as it runs.
    uses_files: bool,
}

impl Prepared {
    fn new(component: &Component, mounts: Mounts) -> wasmtime::Result<Self> {
        let is_files = |(name, _): (&str, _)| name.starts_with("wasi:filesystem/");
        Ok(Self {
            instance: link(component)?,
            describe: export::<(), bindings::Manifest>(component, "describe")?,
            judge: export::<(u32,), bindings::Verdict>(component, "judge")?,
            check: export::<(u32,), bindings::Score>(component, "check")?,
            mounts: Arc::new(mounts),
            uses_files: component.component_type().imports(component.engine()).any(is_files),
        })
    }
}

fn export<P: ComponentNamedList + Lower, T: Lift>(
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

pub(crate) struct WasmGuest {
    shared: Arc<Shared>,
    digest: Digest,
    blobs: Arc<dyn Blobs>,
    /// By lane.
    prepared: Box<[OnceLock<Prepared>]>,
}

impl WasmGuest {
    pub fn load(shared: Arc<Shared>, digest: Digest, blobs: Arc<dyn Blobs>) -> Result<Self, LoadError> {
        let prepared = (0..shared.engines.lanes()).map(|_| OnceLock::new()).collect();
        let guest = Self { shared, digest, blobs, prepared };
        contained(|| guest.prepared(guest.shared.engines.home()))?;
        Ok(guest)
    }

    fn prepared(&self, lane: usize) -> Result<&Prepared, LoadError> {
        if let Some(prepared) = self.prepared[lane].get() {
            return Ok(prepared);
        }
        let Shared { options, engines } = &*self.shared;
        let component =
            native::component(options, engines.engine(lane)?, self.digest, || self.blobs.get(self.digest))?;
        let prepared = Prepared::new(&component, Mounts::standard(self.digest, self.blobs.clone()))
            .map_err(|error| LoadError::Refused(format!("{error:#}")))?;
        Ok(self.prepared[lane].get_or_init(|| prepared))
    }

    fn run<P: ComponentNamedList + Lower, W: Lift, T>(
        &self,
        export: fn(&Prepared) -> &ComponentExportIndex,
        params: P,
        view: Option<View>,
        workspace: Option<Arc<dyn Workspace>>,
        accept: fn(W) -> Result<T, Stop>,
    ) -> Result<Ran<T>, HostError> {
        let Shared { options, engines } = &*self.shared;
        let turn = engines.turn();
        contained(|| {
            let prepared = self.prepared(turn.lane).map_err(HostError::new)?;
            let context =
                Context::new(options.limits.wasm, view, Files::new(prepared.mounts.clone(), workspace));
            engines.watch(turn.lane, if prepared.uses_files { u64::MAX } else { context.meter.fuel() })?;
            let mut store = limited_store(prepared, context).map_err(HostError::new)?;
            let returned = prepared.instance.instantiate(&mut store).and_then(|instance| {
                instance
                    .get_typed_func::<P, Returned<W>>(&mut store, export(prepared))?
                    .call(&mut store, params)
            });
            finish(
                store,
                returned
                    .map(|(answer,)| answer.map_err(|cause| stop(FaultKind::Trap, cause)).and_then(accept)),
            )
        })
    }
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

impl Guest for WasmGuest {
    fn describe(&self) -> Result<Ran<Manifest>, HostError> {
        self.run(|prepared| &prepared.describe, (), None, None, answer::manifest)
    }

    fn judge(&self, view: View, workspace: Option<Arc<dyn Workspace>>) -> Result<Ran<Verdict>, HostError> {
        self.run(|prepared| &prepared.judge, (view.calls(),), Some(view), workspace, answer::verdict)
    }

    fn check(&self, view: View, workspace: Option<Arc<dyn Workspace>>) -> Result<Ran<Score>, HostError> {
        self.run(|prepared| &prepared.check, (view.calls(),), Some(view), workspace, answer::score)
    }
}
