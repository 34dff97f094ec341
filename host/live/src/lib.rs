//! Judges and records agents as they run.
