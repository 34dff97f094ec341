//! Tests that go through the `sprag` binary or the real sandbox.

mod cli;
mod conformance;
mod python;
mod starters;
mod support;
