//! Empties an instance's table of handles, so that it numbers them from 1 again as a new one does.
//!
//! Wasmtime hands out the slot that was freed last, so the order in which one run dropped its handles would
//! show in the numbers of the next. The table is therefore emptied, filled to its whole length, and emptied
//! again from its last slot to its first.

use sprag_python::handles::{RESOURCES, TAKE, dropper};
use wasmtime::component::{Instance, Resource, TypedFunc};
use wasmtime::{Result, Store, bail, ensure};

use crate::context::Context;
use crate::wasi::resource_name;

type Dropper = TypedFunc<(u32,), ()>;

/// The interpreter's exports that reach its table.
pub(super) struct Handles {
    take: TypedFunc<(), (u32,)>,
    /// In the order of [`RESOURCES`], whose first is the kind that `take` gives.
    droppers: Vec<Dropper>,
}

impl Handles {
    pub fn new(instance: Instance, store: &mut Store<Context>) -> Result<Self> {
        let mut droppers = Vec::new();
        for (_, name) in RESOURCES {
            droppers.push(instance.get_typed_func(&mut *store, dropper(name).as_str())?);
        }
        Ok(Self { take: instance.get_typed_func(store, TAKE)?, droppers })
    }

    /// After an error the instance is of no more use.
    pub fn reset(&self, store: &mut Store<Context>) -> Result<()> {
        let slots = slots(store.data_mut())?;
        // The host's table frees and fills its slots in step with the guest's, whose numbers start at 1.
        for slot in 0..slots {
            let Ok(value) = store.data_mut().handles.get_any_mut(slot) else { continue };
            let name = resource_name(value);
            let Some(kind) = RESOURCES.iter().position(|&(_, known)| Some(known) == name) else {
                bail!("a handle is of a kind that cannot be dropped");
            };
            self.droppers[kind].call(&mut *store, (slot + 1,))?;
        }
        // Dropping a handle deletes its value, and each handle has one. So none is left if no value is.
        ensure!(store.data().handles.is_empty(), "a handle is left");
        for _ in 0..slots {
            self.take.call(&mut *store, ())?;
        }
        // A number that `take` did not give would trap.
        (1..=slots).rev().try_for_each(|handle| self.droppers[0].call(&mut *store, (handle,)))
    }
}

/// The most handles that the run has held at once. A table that may not grow is filled to count them.
fn slots(context: &mut Context) -> Result<u32> {
    let table = &mut context.handles;
    table.set_max_capacity(0);
    let fillers: Vec<Resource<()>> = std::iter::from_fn(|| table.push(()).ok()).collect();
    let slots = table.iter_mut().count() as u32;
    fillers.into_iter().try_for_each(|filler| table.delete(filler))?;
    Ok(slots)
}
