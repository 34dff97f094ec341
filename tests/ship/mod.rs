//! Bundles, registries, CI mode and store upkeep.
