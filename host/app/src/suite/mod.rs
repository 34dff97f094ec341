//! Test suites: whether the old tests still pass on the new code.
