//! Counts what fuel does not: memory, and work done by the host.

use sprag_model::{FaultKind, HostError};
use wasmtime::{ResourceLimiter, Result};

use crate::RunLimits;
use crate::failure::fault;
use crate::limits::{MAX_COPY_BYTES, MAX_INSTANCES, MAX_MEMORY_BYTES, MAX_TABLE_ELEMENTS};

/// What a host call costs before it moves a byte.
pub(crate) const CALL_PRICE: usize = 256;

/// What it takes to make an instance, and to load a Python module in it if `is_loaded`.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub fuel: u64,
    pub memory: u64,
    pub host_work: u64,
    pub is_loaded: bool,
}

pub(crate) struct Meter {
    pub limits: RunLimits,
    /// The bytes of input, to which the limits are proportioned.
    pub input: u64,
    /// A limit on fuel that no input raises.
    fuel_cap: u64,
    memory: u64,
    host_work: u64,
}

impl Meter {
    pub fn new(limits: RunLimits, input: u64, fuel_cap: Option<u64>) -> Self {
        Self { limits, input, fuel_cap: fuel_cap.unwrap_or(u64::MAX), memory: 0, host_work: 0 }
    }

    /// All the fuel granted so far.
    pub fn fuel(&self) -> u64 {
        self.limits.fuel.at(self.input).min(self.fuel_cap)
    }

    /// The bytes of all memories and tables.
    pub fn memory(&self) -> u64 {
        self.memory
    }

    /// What the run has taken so far.
    pub fn cost(&self, fuel_left: u64, is_loaded: bool) -> Cost {
        Cost { fuel: self.fuel() - fuel_left, memory: self.memory, host_work: self.host_work, is_loaded }
    }

    pub fn charge(&mut self, work: usize) -> Result<()> {
        self.host_work = self.host_work.saturating_add(work as u64);
        if self.host_work > self.limits.host_work.at(self.input) {
            return Err(fault(
                FaultKind::HostCalls,
                "it made too many host calls, or moved too much data in them",
            ));
        }
        Ok(())
    }

    /// Charges for a buffer that the host is about to make, of a length that the guest chose.
    pub fn charge_for_new(&mut self, length: u64) -> Result<()> {
        self.charge(if length > MAX_COPY_BYTES as u64 { usize::MAX } else { length as usize })
    }

    pub fn take_memory(&mut self, bytes: usize) -> Result<bool> {
        let limit = self.limits.memory.at(self.input).min(MAX_MEMORY_BYTES);
        self.memory = self.memory.saturating_add(bytes as u64);
        if self.memory > limit {
            return Err(fault(FaultKind::Memory, format!("it needs over {} MiB of memory", limit >> 20)));
        }
        Ok(true)
    }
}

// Growth past the guest's own declared maximum fails as wasm says. No other failure is shown to the
// guest, which could otherwise answer differently on a machine that is short of memory.
impl ResourceLimiter for Meter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        // A pool reports the size of its slots as the maximum, so that much is always charged.
        if desired as u64 <= MAX_MEMORY_BYTES && maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.take_memory(desired - current)
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        if desired > MAX_TABLE_ELEMENTS {
            return Err(fault(
                FaultKind::Memory,
                format!("it needs a table of over {MAX_TABLE_ELEMENTS} elements"),
            ));
        }
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.take_memory((desired - current) * 8)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> Result<()> {
        Err(HostError::caused("cannot give a module its memory", error).into())
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES as usize
    }
}
