//! Randomness, which derives from the view.

use rand_pcg::Pcg64;
use rand_pcg::rand_core::{Rng, SeedableRng};
use sprag_model::Digest;
use wasmtime::Result;

use crate::context::Context;
use crate::link::Import;

pub(crate) struct Random(Pcg64);

impl Random {
    pub fn new(seed: Digest) -> Self {
        let mut generator = Pcg64::from_seed(seed.0);
        // Logged decisions are made again from the same numbers, which begin with the generator's second.
        generator.next_u64();
        Self(generator)
    }
}

fn number(context: &mut Context) -> Result<u64> {
    Ok(context.random()?.0.next_u64())
}

pub(super) fn define(import: Import) -> Result<()> {
    match import.name {
        "get-random-u64" | "get-insecure-random-u64" => import.func(|context, ()| number(context)),
        "insecure-seed" => import.func(|context, ()| Ok((number(context)?, number(context)?))),
        "get-random-bytes" | "get-insecure-random-bytes" => import.func(|context, (length,): (u64,)| {
            context.meter.charge_for_new(length)?;
            let mut bytes = vec![0_u8; length as usize];
            context.random()?.0.fill_bytes(&mut bytes);
            Ok(bytes)
        }),
        _ => import.unknown(),
    }
}
