//! Tests that go through the `sprag` binary or the real sandbox.

mod audit;
mod cli;
mod conformance;
mod guests;
mod heal;
mod live;
mod packages;
mod python;
mod rerun;
mod serve;
mod ship;
mod starters;
mod support;
