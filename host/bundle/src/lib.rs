//! Signed bundles of a generation.
