//! Links a component to the host. Only what it imports is defined, which keeps start-up short.

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Component, ComponentNamedList, InstancePre, Lift, Linker, LinkerInstance, Lower, Resource, ResourceType,
};
use wasmtime::{Result, bail};

use crate::context::Context;
use crate::failure::fault;
use crate::meter::CALL_PRICE;
use crate::{episode, lookup, python, wasi};

/// The functions that change nothing, and whose answers are the same in every run of a module.
const CONSTANTS: [(&str, &str); 4] = [
    ("sprag:python/runner", "program"),
    ("sprag:python/runner", "library"),
    ("wasi:cli/environment", "get-environment"),
    ("wasi:cli/environment", "get-arguments"),
];

/// Only Sprag's own interpreter gets the interface that serves it.
pub(crate) fn link(component: &Component, is_interpreter: bool) -> Result<InstancePre<Context>> {
    let engine = component.engine();
    let mut linker = Linker::new(engine);
    for (full_name, import) in component.component_type().imports(engine) {
        let instance = match import.ty {
            ComponentItem::ComponentInstance(instance) => instance,
            ComponentItem::Type(_) => continue,
            _ => bail!("it imports `{full_name}`, which Sprag does not provide"),
        };
        let (interface, version) = full_name.split_once('@').unwrap_or_default();
        let define = match interface {
            "sprag:guest/episode" if version.starts_with("1.") => episode::define,
            "sprag:guest/lookup" if version.starts_with("1.") => lookup::define,
            "sprag:python/runner" if is_interpreter => python::define,
            _ if interface.starts_with("wasi:") && version.starts_with("0.2.") => wasi::define,
            _ => bail!("it imports `{full_name}`, which Sprag does not provide"),
        };
        let mut linker = linker.instance(full_name)?;
        for (name, export) in instance.exports(engine) {
            let is_function = matches!(export.ty, ComponentItem::ComponentFunc(_));
            define(Import { linker: &mut linker, interface, name, is_function })?;
        }
    }
    linker.instantiate_pre(component)
}

/// One function or type that a component imports.
pub(crate) struct Import<'a, 'l> {
    linker: &'a mut LinkerInstance<'l, Context>,
    /// Without its version, as in `wasi:io/poll`.
    pub interface: &'a str,
    pub name: &'a str,
    pub is_function: bool,
}

impl Import<'_, '_> {
    /// Defines a function that returns a value.
    pub fn func<P, R>(
        self,
        serve: impl Fn(&mut Context, P) -> Result<R> + Send + Sync + 'static,
    ) -> Result<()>
    where
        P: ComponentNamedList + Lift + 'static,
        (R,): ComponentNamedList + Lower + 'static,
    {
        self.metered(move |context, params| Ok((serve(context, params)?,)))
    }

    /// Defines a function by its tuple of results. Every host call passes through here.
    pub fn metered<P, R>(
        self,
        serve: impl Fn(&mut Context, P) -> Result<R> + Send + Sync + 'static,
    ) -> Result<()>
    where
        P: ComponentNamedList + Lift + 'static,
        R: ComponentNamedList + Lower + 'static,
    {
        let is_constant = CONSTANTS.contains(&(self.interface, self.name));
        self.linker.func_wrap(self.name, move |mut store, params| {
            let context = store.data_mut();
            context.knows_run |= !is_constant;
            context.meter.charge(CALL_PRICE)?;
            let granted = context.meter.fuel();
            let results = serve(context, params)?;
            context.had_handle = context.had_handle || !context.handles.is_empty();
            // A file that the guest has just read is more input, and earns it more fuel.
            let earned = context.meter.fuel() - granted;
            if earned > 0 {
                store.set_fuel(store.get_fuel()?.saturating_add(earned))?;
            }
            Ok(results)
        })
    }

    /// Defines a resource whose values live in [`Context::handles`].
    pub fn resource<T: 'static>(self) -> Result<()> {
        self.linker.resource(self.name, ResourceType::host::<T>(), |mut store, rep| {
            Ok(store.data_mut().handles.delete(Resource::<T>::new_own(rep)).map(drop)?)
        })
    }

    /// Defines a method, of whatever type, of a resource that no guest can obtain.
    pub fn unreachable(self) -> Result<()> {
        self.linker.func_new(self.name, |_, _, _, _| {
            Err(fault(sprag_model::FaultKind::Trap, "it has no such handle"))
        })
    }

    /// Refuses a function. A plain type, or a resource of another interface, needs no definition.
    pub fn unknown(self) -> Result<()> {
        let Self { interface, name, is_function, .. } = self;
        if is_function {
            bail!("it imports `{name}` from `{interface}`, which this version of Sprag does not provide");
        }
        Ok(())
    }
}
