//! The statistics behind re-runs, trials and comparisons.
