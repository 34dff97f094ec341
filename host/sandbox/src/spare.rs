//! New instances that are made before they are needed, while no agent waits.
//!
//! Making an instance and dropping it take longer than most rules do. So a module that has run leaves its used
//! instance here, and [`Spares::make_all`] later drops that and makes the next. A spare has seen nothing of any run,
//! serves one judgement, and is charged what it took to make. So no guest can tell.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use sprag_model::{HostError, Ran, Stop};
use wasmtime::Store;
use wasmtime::component::{Instance, Lift};

use crate::context::Context;
use crate::engines::LaneLock;
use crate::meter::Cost;
use crate::run::{Export, Prepared, Returned, answer, cost_so_far, finish, resume};

/// How many modules of a sandbox may each hold an instance between runs. The pool has room for them, if each has
/// one memory and this many tables.
pub(crate) const PLACES: u32 = 48;
pub(crate) const TABLES: u32 = 4;
/// A larger instance is not held.
const MAX_BYTES: u64 = 64 << 20;

/// The modules that have used their spare instances.
#[derive(Clone, Debug, Default)]
pub struct Spares(Arc<Mutex<Vec<Weak<Spare>>>>);

impl Spares {
    /// Returns how many it made. It runs guests on the calling thread, and judgements may go on meanwhile.
    pub fn make_all(&self) -> usize {
        let due = std::mem::take(&mut *locked(&self.0));
        due.iter().filter_map(Weak::upgrade).filter(|spare| spare.renew()).count()
    }
}

/// Hands out a sandbox's places.
pub(crate) struct Places {
    spares: Spares,
    taken: AtomicU32,
}

impl Places {
    pub fn new(spares: Spares) -> Self {
        Self { spares, taken: AtomicU32::new(0) }
    }

    pub fn take(&self, prepared: &Prepared) -> Option<Arc<Spare>> {
        let needs = prepared.component().resources_required()?;
        let fits = needs.num_memories <= 1 && needs.num_tables <= TABLES;
        (fits && self.taken.fetch_add(1, Ordering::Relaxed) < PLACES).then(|| {
            let state = Mutex::new(State { held: Held::Nothing, may_load: true });
            Arc::new(Spare { prepared: prepared.clone(), spares: self.spares.clone(), state })
        })
    }
}

/// One module's place.
pub(crate) struct Spare {
    prepared: Prepared,
    spares: Spares,
    state: Mutex<State>,
}

struct State {
    held: Held,
    /// False once loading the Python module has turned out to depend on the run.
    may_load: bool,
}

#[derive(Default)]
enum Held {
    #[default]
    Nothing,
    /// Its context is blank again, and nothing in it is ever called.
    Used(Store<Context>),
    Ready(Store<Context>, Instance, Cost),
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Spare {
    /// Calls `judge` or `check` in the spare instance, or in one that is made now.
    pub fn run<W: Lift, T>(
        self: &Arc<Self>,
        lane: &LaneLock,
        context: Context,
        (export, number): (Export, u32),
        accept: fn(W) -> Result<T, Stop>,
    ) -> Result<Ran<T>, HostError> {
        let (prepared, blank, mut state) = (&self.prepared, context.blank(), locked(&self.state));
        prepared.watch(lane, &context)?;
        let (mut store, started) = match std::mem::take(&mut state.held) {
            Held::Ready(mut store, instance, cost) => {
                let resumed = resume(&mut store, context, cost);
                (store, resumed.map(|()| (instance, cost.is_loaded)))
            }
            used => {
                drop(used);
                let mut store = prepared.store(context).map_err(HostError::other)?;
                let made = prepared.instantiate(&mut store);
                (store, made.map(|instance| (instance, false)))
            }
        };
        let ended = started.and_then(|(instance, is_loaded)| {
            if !is_loaded {
                prepared.load(instance, &mut store)?;
            }
            let function =
                instance.get_typed_func::<(u32,), Returned<W>>(&mut store, prepared.index(export))?;
            Ok(answer(function.call(&mut store, (number,))?, accept))
        });
        let is_held = ended.is_ok() && store.data().meter.memory() <= MAX_BYTES;
        let ran = finish(&mut store, ended);
        if is_held {
            *store.data_mut() = blank;
            state.held = Held::Used(store);
            locked(&self.spares.0).push(Arc::downgrade(self));
        }
        ran
    }

    fn renew(&self) -> bool {
        let mut state = locked(&self.state);
        let Held::Used(used) = &state.held else { return false };
        let blank = used.data().blank();
        state.held = Held::Nothing;
        let loaded = state.may_load.then(|| self.ready(blank.blank(), true)).flatten();
        state.may_load = loaded.is_some();
        state.held = loaded.or_else(|| self.ready(blank, false)).unwrap_or_default();
        matches!(state.held, Held::Ready(..))
    }

    /// None if getting there fails, or depends on the run.
    fn ready(&self, blank: Context, is_loaded: bool) -> Option<Held> {
        let mut store = self.prepared.store(blank).ok()?;
        let instance = self.prepared.instantiate(&mut store).ok()?;
        if is_loaded {
            self.prepared.load(instance, &mut store).ok()?;
        }
        let cost = cost_so_far(&store, is_loaded).ok()??;
        (cost.memory <= MAX_BYTES).then(|| Held::Ready(store, instance, cost))
    }
}
