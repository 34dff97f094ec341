//! Trials, notices and repairs.
