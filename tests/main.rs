//! Tests that go through the `sprag` binary or the real sandbox.

mod audit;
mod authority;
mod cli;
mod conformance;
mod guests;
mod heal;
mod hosts;
mod import;
mod live;
mod packages;
mod python;
mod real;
mod rerun;
mod serve;
mod ship;
mod starters;
mod suites;
mod support;
mod track;
mod witness;
