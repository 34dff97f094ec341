//! Bundles, registries, CI mode and store upkeep.

mod bundles;
mod ci;
pub mod fleet;
mod following;
mod formats;
mod recompute;
mod registry;
mod signed_only;
mod stand_in;
mod tampering;
mod upkeep;
