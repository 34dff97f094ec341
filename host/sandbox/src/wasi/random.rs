//! Randomness and the date, both derived from the view.

use rand_pcg::Pcg64;
use rand_pcg::rand_core::{Rng, SeedableRng};
use sprag_model::Digest;
use wasmtime::Result;

use crate::context::Context;
use crate::link::Import;

/// 2025-01-01, in Unix seconds. A run starts at some moment of the year that follows.
pub(super) const EARLIEST_SECONDS: u64 = 1_735_689_600;
const YEAR_SECONDS: u64 = 365 * 24 * 3_600;

pub(crate) struct Random {
    generator: Pcg64,
    pub start_seconds: u64,
}

impl Random {
    pub fn new(seed: Digest) -> Self {
        let mut generator = Pcg64::from_seed(seed.0);
        Self { start_seconds: EARLIEST_SECONDS + generator.next_u64() % YEAR_SECONDS, generator }
    }
}

fn number(context: &mut Context) -> Result<u64> {
    Ok(context.random()?.generator.next_u64())
}

pub(super) fn define(import: Import) -> Result<()> {
    match import.name {
        "get-random-u64" | "get-insecure-random-u64" => import.func(|context, ()| number(context)),
        "insecure-seed" => import.func(|context, ()| Ok((number(context)?, number(context)?))),
        "get-random-bytes" | "get-insecure-random-bytes" => import.func(|context, (length,): (u64,)| {
            context.meter.charge_for_new(length)?;
            let mut bytes = vec![0_u8; length as usize];
            context.random()?.generator.fill_bytes(&mut bytes);
            Ok(bytes)
        }),
        _ => import.unknown(),
    }
}
