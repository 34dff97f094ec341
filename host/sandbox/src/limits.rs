//! Every limit, with its default.

use std::time::Duration;

use crate::Quota;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For a module that is a component of its own.
    pub wasm: RunLimits,
    /// As for `wasm`, but with 500 million fuel and 20,000 a byte, and 256 MiB of memory.
    pub python_rule: RunLimits,
    /// As for a rule, but with 5,000 million fuel and 50,000 a byte, and 1 Gi of host work.
    pub python_checker: RunLimits,
    pub compile: CompileLimits,
    /// Wall-clock time for one judgement. Passing it is a host error, never a fault. Default: 2 minutes.
    pub backstop: Duration,
}

/// A limit that grows with the guest's input: the events in its view and the files that it reads.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub base: u64,
    pub per_byte: u64,
}

impl Allowance {
    pub(crate) fn at(self, input_bytes: u64) -> u64 {
        self.base.saturating_add(self.per_byte.saturating_mul(input_bytes))
    }
}

/// The limits on one judgement. Passing one is a fault, and happens alike on every machine.
#[derive(Clone, Copy, Debug)]
pub struct RunLimits {
    /// About one for each wasm instruction. Default: 50 million, and 10,000 a byte.
    pub fuel: Allowance,
    /// Bytes of all memories and tables together, and never over 2 GiB. Default: 64 MiB, and 100 a byte.
    pub memory: Allowance,
    /// A host call costs 256, and one for each byte that it moves. Default: 64 Mi, and 1,024 a byte.
    pub host_work: Allowance,
    /// Open files, streams and timers. Default: 1,024.
    pub handles: usize,
    /// What it may write to its files. Default: 32 MiB, in 10,000 files and folders, 128 deep.
    pub files: Quota,
    /// How long the guest may sleep, on its virtual clock. Default: 30 days.
    pub virtual_time: Duration,
    /// The middle of longer logs is dropped, which is no fault. Default: 64 KiB.
    pub log_bytes: usize,
}

/// The limits on the child process that turns a component into native code.
#[derive(Clone, Copy, Debug)]
pub struct CompileLimits {
    /// Default: 64 MiB.
    pub component_bytes: u64,
    /// Default: 2 minutes.
    pub time: Duration,
    /// Default: 4 GiB.
    pub memory_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        let wasm = RunLimits {
            fuel: Allowance { base: 50_000_000, per_byte: 10_000 },
            memory: Allowance { base: 64 << 20, per_byte: 100 },
            host_work: Allowance { base: 64 << 20, per_byte: 1_024 },
            handles: 1_024,
            files: Quota::default(),
            virtual_time: Duration::from_hours(30 * 24),
            log_bytes: 64 << 10,
        };
        let python_rule = RunLimits {
            fuel: Allowance { base: 500_000_000, per_byte: 20_000 },
            memory: Allowance { base: 256 << 20, ..wasm.memory },
            ..wasm
        };
        let python_checker = RunLimits {
            fuel: Allowance { base: 5_000_000_000, per_byte: 50_000 },
            host_work: Allowance { base: 1 << 30, ..wasm.host_work },
            ..python_rule
        };
        Self {
            wasm,
            python_rule,
            python_checker,
            compile: CompileLimits {
                component_bytes: 64 << 20,
                time: Duration::from_mins(2),
                memory_bytes: 4 << 30,
            },
            backstop: Duration::from_mins(2),
        }
    }
}

// The shape of a component. These size the pool, and apply without one too, so that a module that
// loads in a hook also loads in replay.
pub(crate) const MAX_MEMORY_BYTES: u64 = 2 << 30;
pub(crate) const MAX_INSTANCES: u32 = 128;
pub(crate) const MAX_MEMORIES: u32 = 4;
pub(crate) const MAX_TABLES: u32 = 16;
pub(crate) const MAX_TABLE_ELEMENTS: usize = 200_000;

/// What one host call, or the answer, may copy out of the guest.
pub(crate) const MAX_COPY_BYTES: usize = 4 << 20;
pub(crate) const WASM_STACK_BYTES: usize = 1 << 20;
