//! Wasmtime's settings, and one engine for each working thread.
//!
//! Threads that shared an engine would contend for its pool and its reference counts in every
//! judgement. So each works in a *lane*, with an engine, a pool and loaded components of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use sprag_model::HostError;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails, WasmFeatures};

use crate::limits::{MAX_MEMORIES, MAX_MEMORY_BYTES, MAX_TABLE_ELEMENTS, MAX_TABLES, WASM_STACK_BYTES};
use crate::spare;

/// A slot keeps the image of the module that last used it, so each module in use wants its own.
const MEMORY_SLOTS: u32 = 64;
const _: () = assert!(spare::PLACES + MAX_MEMORIES <= MEMORY_SLOTS);

/// The backstop fires after this many ticks of the watchdog.
pub(crate) const BACKSTOP_TICKS: u32 = 8;

/// How much address space a memory takes. Native code is compiled for one or the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Over 4 GiB, so that no access needs a bounds check.
    Wide,
    Narrow,
}

impl Layout {
    /// The compile child inherits the limit, and so makes the same choice.
    pub fn of_this_process() -> Self {
        if getrlimit(Resource::As).current.is_some_and(|bytes| bytes < 1 << 40) {
            Self::Narrow
        } else {
            Self::Wide
        }
    }

    pub fn config(self) -> Config {
        let unwanted = WasmFeatures::RELAXED_SIMD
            | WasmFeatures::MEMORY64
            | WasmFeatures::THREADS
            | WasmFeatures::GC
            | WasmFeatures::GC_TYPES
            | WasmFeatures::EXCEPTIONS
            | WasmFeatures::CM_ASYNC;
        let mut config = Config::new();
        config
            .wasm_features(unwanted, false)
            .cranelift_nan_canonicalization(true)
            .consume_fuel(true)
            .epoch_interruption(true)
            .max_wasm_stack(WASM_STACK_BYTES)
            .wasm_backtrace_max_frames(None)
            .wasm_backtrace_details(WasmBacktraceDetails::Disable)
            .macos_use_mach_ports(false)
            .generate_address_map(false)
            .native_unwind_info(false);
        if self == Self::Narrow {
            config
                .memory_reservation(64 << 20)
                .memory_guard_size(64 << 10)
                .memory_reservation_for_growth(64 << 20);
        }
        config
    }
}

/// With room for one run, and for this many spare instances.
fn pool(spares: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_memories(MEMORY_SLOTS)
        .max_memories_per_module(MAX_MEMORIES)
        .max_memory_size(MAX_MEMORY_BYTES as usize)
        .total_core_instances((1 + spares) * 1_000)
        .total_tables(MAX_TABLES + spares * spare::TABLES)
        .max_tables_per_module(MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .total_stacks(0)
        // These two reserve nothing, and the limit on a component's size bounds both.
        .max_core_instance_size(1 << 30)
        .max_component_instance_size(1 << 30)
        .linear_memory_keep_resident(4 << 20)
        .table_keep_resident(1 << 20)
        .pagemap_scan(Enabled::Auto);
    pool
}

/// Aligned so that two lanes never share a cache line.
#[derive(Default)]
#[repr(align(128))]
struct Lane {
    engine: OnceLock<Result<Engine, HostError>>,
    unpooled: OnceLock<Option<Engine>>,
    in_use: Mutex<()>,
    watchdog: OnceLock<Result<(), HostError>>,
}

/// The right to run one guest in a lane.
pub(crate) struct LaneLock<'a> {
    pub index: usize,
    engines: &'a Engines,
    _held: Option<MutexGuard<'a, ()>>,
}

pub(crate) struct Engines {
    lanes: Box<[Lane]>,
    layout: Layout,
    pooled: bool,
    rewinds: bool,
    spares: u32,
    backstop: Duration,
}

impl Engines {
    pub fn new(threads: Option<usize>, rewinds: bool, backstop: Duration) -> Self {
        let layout = Layout::of_this_process();
        let threads = threads.filter(|_| layout == Layout::Wide);
        let lanes = (0..threads.unwrap_or(1).max(1)).map(|_| Lane::default()).collect();
        Self {
            lanes,
            layout,
            pooled: threads.is_some(),
            rewinds: rewinds && threads.is_some(),
            spares: 0,
            backstop,
        }
    }

    /// False unless there is one lane, with a pool. A module has one spare instance, which belongs to one engine.
    pub fn make_room_for_spares(&mut self) -> bool {
        self.spares = if self.pooled && self.lanes() == 1 { spare::PLACES } else { 0 };
        self.spares > 0
    }

    pub fn lanes(&self) -> usize {
        self.lanes.len()
    }

    /// The lane that this thread tries first.
    pub fn preferred_lane(&self) -> usize {
        PREFERRED_LANE.with(|preferred| preferred.get() % self.lanes.len())
    }

    /// Takes a free lane, or waits for one. Without a pool, any number of guests share one lane.
    pub fn lock_lane(&self) -> LaneLock<'_> {
        let preferred = self.preferred_lane();
        if !self.pooled {
            return LaneLock { index: preferred, engines: self, _held: None };
        }
        let free = (preferred..self.lanes.len()).chain(0..preferred).find_map(|lane| {
            match self.lanes[lane].in_use.try_lock() {
                Ok(held) => Some((lane, held)),
                Err(TryLockError::Poisoned(held)) => Some((lane, held.into_inner())),
                Err(TryLockError::WouldBlock) => None,
            }
        });
        let (lane, held) = free.unwrap_or_else(|| {
            (preferred, self.lanes[preferred].in_use.lock().unwrap_or_else(PoisonError::into_inner))
        });
        PREFERRED_LANE.set(lane);
        LaneLock { index: lane, engines: self, _held: Some(held) }
    }

    pub fn engine(&self, lane: usize) -> Result<&Engine, HostError> {
        let make = || {
            if self.layout == Layout::Narrow {
                tracing::warn!("address space is limited (`ulimit -v`), so modules run more slowly");
            }
            if self.pooled {
                match Engine::new(self.layout.config().allocation_strategy(pool(self.spares))) {
                    Ok(engine) => return Ok(engine),
                    Err(error) => {
                        tracing::warn!("no room for an instance pool, so modules run more slowly: {error:#}")
                    }
                }
            }
            Engine::new(&self.layout.config()).map_err(HostError::other)
        };
        self.lanes[lane].engine.get_or_init(make).as_ref().map_err(Clone::clone)
    }
}

impl LaneLock<'_> {
    /// The lane's second engine, for the instances that it rewinds. None where every instance is fresh.
    pub fn unpooled(&self) -> Option<&Engine> {
        let make = || self.engines.rewinds.then(|| Engine::new(&self.engines.layout.config()).ok())?;
        self.engines.lanes[self.index].unpooled.get_or_init(make).as_ref()
    }

    /// Starts the lane's watchdog thread, unless `fuel` runs out well before the backstop even at
    /// ten nanoseconds a unit. So a short-lived process seldom pays for a thread.
    pub fn watch(&self, fuel: u64) -> Result<(), HostError> {
        let &Self { index: lane, engines, .. } = self;
        if u128::from(fuel) * 10 < engines.backstop.as_nanos() {
            return Ok(());
        }
        let start = || {
            let (engine, tick) = (engines.engine(lane)?.weak(), engines.backstop / BACKSTOP_TICKS);
            let unpooled = self.unpooled().cloned();
            let watchdog = move || {
                while engine.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                    unpooled.iter().for_each(Engine::increment_epoch);
                    std::thread::sleep(tick);
                }
            };
            std::thread::Builder::new()
                .name("watchdog".into())
                .spawn(watchdog)
                .map(drop)
                .map_err(HostError::other)
        };
        engines.lanes[lane].watchdog.get_or_init(start).clone()
    }
}

static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static PREFERRED_LANE: std::cell::Cell<usize> = THREADS_SEEN.fetch_add(1, Ordering::Relaxed).into();
}
