//! Joins Sprag's store, sandbox and gate.
